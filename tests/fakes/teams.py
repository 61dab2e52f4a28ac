"""Teams' connector service. It refuses what Teams refuses, and notes each refusal that is the bot's own fault."""

import asyncio
import json
import re
import time
from dataclasses import dataclass, field
from functools import cache

from aiohttp import web
from jsonschema import Draft6Validator

from tests.fakes.server import FakeServer
from tests.needs import ROOT

STOPPED = "Content stream was cancelled by user."  # As the service spells it, and not its documentation.
TIMED_OUT = "Content stream finished due to exceeded streaming time."
NOT_ALLOWED = "Content stream is not allowed"
COMPLETED = "Content stream is not allowed on an already completed streamed message"


@dataclass
class Refusal:
    status: int
    code: str = "Scripted"
    message: str = ""
    headers: dict = field(default_factory=dict)

    def response(self):
        body = {"error": {"code": self.code, "message": self.message}}
        return web.json_response(body, status=self.status, headers=self.headers)


def stream_refusal(message):
    return Refusal(403, "ContentStreamNotAllowed", message)


@dataclass
class Stream:
    conversation: str
    opened: float
    last: float
    sequence: int = 1
    text: str = ""
    ended: str = ""
    """Why no more is taken."""


def entity(activity, kind):
    return next((each for each in activity.get("entities", []) if each["type"].endswith(kind)), {})


def stream_type(activity):
    return entity(activity, "streaminfo").get("streamType")


def citations(activity):
    return entity(activity, "/Message").get("citation", [])


def cards(activity):
    return [each["content"] for each in activity.get("attachments", [])]


def buttons(activity):
    suggested = [each["title"] for each in activity.get("suggestedActions", {}).get("actions", [])]
    actions = [each for card in cards(activity) for each in card.get("actions", [])]
    return suggested + [each["title"] for each in actions if each["type"] == "Action.Submit"]


def card_texts(node):
    if isinstance(node, dict):
        return [node["text"]] if node.get("type") == "TextRun" else card_texts(list(node.values()))
    return [text for each in node for text in card_texts(each)] if isinstance(node, list) else []


@cache
def card_schema():
    path = ROOT.parent / "shared/data/schemas/adaptive-card-1.5.0.schema.json"
    return Draft6Validator(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else None


def utf16(text):
    return len(text.encode("utf-16-le", errors="replace")) // 2


class FakeTeams(FakeServer):
    def __init__(self, ssl=None):
        super().__init__(ssl)
        self.requests = []
        """Every activity that was posted, taken or not."""
        self.messages = []
        """What people see in the end, in order."""
        self.chunks = []
        self.streams = {}
        self.roster = {}
        self.roster_calls = 0
        self.files = {}
        self.downloads = []
        self.files_ready = asyncio.Event()
        self.files_ready.set()
        self.download_faults = []
        """Statuses for the next downloads."""
        self.token = None
        self.refuse = lambda activity: None
        """Return a `Refusal` to play a fault."""
        self.stream_seconds = 120
        self.streams_in_groups = False
        base = "/amer/v3/conversations/{conversation}"
        self.app.router.add_post(f"{base}/activities", self._post)
        self.app.router.add_post(f"{base}/activities/{{id}}", self._post)
        self.app.router.add_put(f"{base}/activities/{{id}}", self._put)
        self.app.router.add_get(f"{base}/members/{{user}}", self._member)
        self.app.router.add_get("/{path:.*}", self._file)

    @property
    def service_url(self):
        return f"{self.url}/amer/"

    @property
    def texts(self):
        return [each["text"] for each in self.messages]

    @property
    def typing(self):
        return [each for each in self.requests if each["type"] == "typing" and not stream_type(each)]

    def press_stop(self):
        for stream in self.streams.values():
            stream.ended = stream.ended or STOPPED

    def refuse_first(self, times, refusal, when=lambda activity: activity["type"] == "message"):
        left = [refusal] * times
        self.refuse = lambda activity: left.pop() if left and when(activity) else None

    def _fault(self, refusal):
        self.violations.append(refusal.message)
        return refusal

    def _authorize(self, request):
        if request.headers.get("Authorization") != (self.token and f"Bearer {self.token}"):
            self.violations.append("the wrong token")
            raise web.HTTPUnauthorized

    async def _read(self, request):
        self._authorize(request)
        activity = await request.json()
        self.requests.append(activity)
        if activity["conversation"]["id"] != request.match_info["conversation"]:
            self.violations.append("the path and the body name different conversations")
        return activity, (activity["channelId"] == "msteams" and self._check(activity)) or self.refuse(activity)

    async def _post(self, request):
        activity, refusal = await self._read(request)
        activity_id = f"m{len(self.requests)}"
        if not refusal and stream_type(activity):
            activity_id = entity(activity, "streaminfo").get("streamId", activity_id)
            refusal = self._stream(activity, activity_id)
        elif refusal and (stream := self.streams.get(entity(activity, "streaminfo").get("streamId"))):
            stream.ended = refusal.message if refusal.message in (TIMED_OUT, NOT_ALLOWED) else stream.ended
        if refusal:
            return refusal.response()
        if activity["type"] == "message":
            self.messages.append(activity | {"id": activity_id})
        if "streamId" in entity(activity, "streaminfo"):
            return web.json_response({}, status=202)
        return web.json_response({"id": activity_id}, status=201)

    async def _put(self, request):
        activity, refusal = await self._read(request)
        stream = self.streams.get(request.match_info["id"])
        if stream_type(activity) or not stream or not stream.ended:
            refusal = self._fault(
                Refusal(400, "BadRequest", "only a stream that has ended is edited, with no streaminfo")
            )
        if refusal:
            return refusal.response()
        self.messages = [each for each in self.messages if each["id"] != activity["id"]] + [activity]
        return web.json_response({"id": activity["id"]})

    def _check(self, activity):
        size = 2 * utf16(re.sub(r"base64,[^\"]*", "", json.dumps(activity, ensure_ascii=False)))
        if size > 100_000:
            return self._fault(Refusal(413, "MessageSizeTooBig", "Message size too large"))
        shown = [each["appearance"] for each in citations(activity)]
        all_cards = cards(activity) + [json.loads(each["text"]) for each in shown if "encodingFormat" in each]
        suggested = activity.get("suggestedActions", {}).get("actions", [])
        problems = {
            "more than one Message entity": sum(e["type"].endswith("/Message") for e in activity.get("entities", []))
            > 1,
            "more than 20 citations": len(shown) > 20,
            "a citation is too long": any(utf16(e["name"]) > 80 or utf16(e["abstract"]) > 160 for e in shown),
            "suggested actions would not show": len(suggested) > 3 or (suggested and cards(activity)),
            "an empty message": activity["type"] == "message" and not activity.get("text") and not cards(activity),
            "a chunk with a card or a label": activity["type"] == "typing" and (cards(activity) or shown),
            "a card is not valid": card_schema() and not all(map(card_schema().is_valid, all_cards)),
        }
        problem = next((problem for problem, broken in problems.items() if broken), None)
        return problem and self._fault(Refusal(400, "BadRequest", problem))

    def _stream(self, activity, stream_id):
        info, now, conversation = entity(activity, "streaminfo"), time.monotonic(), activity["conversation"]["id"]
        kind, text, stream = info["streamType"], activity.get("text", ""), self.streams.get(stream_id)
        personal = activity["conversation"].get("conversationType") == "personal"
        if (
            activity["channelId"] == "msteams"
            and not personal
            and not (self.streams_in_groups and activity.get("replyToId"))
        ):
            return self._fault(Refusal(405, "MethodNotAllowed", "streaming in a group"))
        if stream and not stream.ended and now - stream.opened > self.stream_seconds:
            stream.ended = TIMED_OUT
        if stream and stream.ended:
            return stream_refusal(stream.ended)
        busy = any(each.conversation == conversation and not each.ended for each in self.streams.values())
        expected = None if kind == "final" else stream.sequence + 1 if stream else 1
        problems = {
            "a stream starts with text, and not with its end": not stream and (not text or kind == "final"),
            "one open stream a conversation": not stream and busy,
            "the sequence starts at 1, steps by 1, and is absent at the end": info.get("streamSequence") != expected,
            "one request a second": stream and now - stream.last < 0.999,
            "a status comes before the text": kind == "informative" and (len(text) > 1000 or (stream and stream.text)),
            "streamed text is append-only": stream and not text.startswith(stream.text),
            "only the end is a message": (kind == "final") != (activity["type"] == "message"),
        }
        if problem := next((problem for problem, broken in problems.items() if broken), None):
            return self._fault(Refusal(400, "BadRequest", problem))
        stream = self.streams.setdefault(stream_id, Stream(conversation, now, now))
        stream.last, stream.sequence = now, expected
        stream.text, stream.ended = text if kind != "informative" else "", COMPLETED if kind == "final" else ""
        self.chunks += [(kind, text)] if kind != "final" else []
        return None

    async def _member(self, request):
        self._authorize(request)
        self.roster_calls += 1
        entry = self.roster.get(request.match_info["user"])
        return web.json_response(entry) if entry else Refusal(403, "BotNotInConversationRoster").response()

    async def _file(self, request):
        self.downloads.append((request.path, request.headers.get("Authorization")))
        await self.files_ready.wait()
        if self.download_faults:
            return web.Response(status=self.download_faults.pop(0))
        content = self.files.get(request.path)
        if isinstance(content, str):
            raise web.HTTPFound(content)
        response = web.StreamResponse(status=200 if content is not None else 404)  # With no length given.
        await response.prepare(request)
        await response.write(content or b"")
        await asyncio.sleep(0)
        return response
