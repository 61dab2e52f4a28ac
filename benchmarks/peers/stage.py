"""What every bot is run against: a scripted model, a connector, and an authority. Each is as lean as it can be."""

import asyncio
import itertools
import json
import time
from dataclasses import dataclass, field

from aiohttp import web

from benchmarks.peers.questions import Question
from tests.fakes.entra import TENANT, FakeEntra
from tests.fakes.model import Request, Say, _chat, _responses, call
from tests.fakes.server import FakeServer

FIRST_TOKEN_SECONDS, TOKENS_A_SECOND = 0.4, 80
_SENTENCE = "the policy covers this case and your manager can approve it within a few working days"
_WORDS = _SENTENCE.split()
_DOCUMENT_ANSWER = " ".join(_WORDS[at % len(_WORDS)] + ("." if at % 25 == 24 else "") for at in range(149)) + " [1]"


@dataclass
class Turn:
    question: Question
    asked: float = field(default_factory=time.perf_counter)
    acknowledged: float = 0
    first_text: float = 0
    whole: float = 0
    """These three are seconds since it was asked."""
    calls: int = 0
    input_characters: int = 0
    text: str = ""
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def hear(self, activity):
        seconds = time.perf_counter() - self.asked
        if activity.get("text") and activity.get("channelData", {}).get("streamType") != "informative":
            self.first_text = self.first_text or seconds
        if activity["type"] == "message":
            self.whole, self.text = seconds, activity["text"]
            self.ended.set()


class Stage(FakeServer):
    def __init__(self, ssl=None):
        super().__init__(ssl)
        self.paced, self._numbers = True, itertools.count()
        self.by_question, self.by_conversation = {}, {}
        self.app.router.add_post("/v1/{protocol:.*}", self._model)
        self.app.router.add_post("/v3/conversations/{conversation}/{rest:.*}", self._hear)
        self.app.router.add_get("/v3/conversations/{conversation}/members/{user}", self._member)

    async def _hear(self, request):
        if turn := self.by_conversation.get(request.match_info["conversation"]):
            turn.hear(await request.json())
        return web.json_response({"id": "1"}, status=201)

    async def _member(self, request):
        user = request.match_info["user"]
        entry = {"aadObjectId": user, "userPrincipalName": f"{user}@example.com", "userRole": "user"}
        return web.json_response(entry | {"tenantId": TENANT})

    async def _model(self, http):
        due, body = time.perf_counter() + FIRST_TOKEN_SECONDS, await http.text()
        say = self._reply(Request(http.path, {}, json.loads(body)), len(body))
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        unsent = []
        async for event in (_responses if http.path.endswith("responses") else _chat)(say, next(self._numbers)):
            if self.paced and (tokens := _tokens_in(event)):
                await asyncio.sleep(due - time.perf_counter())
                due += tokens / TOKENS_A_SECOND
            unsent.append(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n")
            if self.paced and tokens:
                await response.write("".join(unsent).encode())
                unsent.clear()
        await asyncio.sleep(due - time.perf_counter() if self.paced else 0)
        await response.write_eof("".join(unsent).encode())
        return response

    def _reply(self, request, characters):
        """It answers as soon as it has the evidence, and otherwise takes the next step towards it."""
        at = max(at for at, (role, _) in enumerate(request.messages) if role == "user")
        asked, tools = request.messages[at][1], request.tools
        results = [text for role, text in request.messages[at:] if role == "tool"]
        if not (turn := self.by_question.get(asked.rpartition("\n")[2].removeprefix("Question: "))):
            return Say("They talked about the company's policies.")  # A summary.
        turn.calls, turn.input_characters = turn.calls + 1, turn.input_characters + characters
        question = turn.question
        if question.kind == "document":
            if results or question.evidence in " ".join(asked.split()):
                return Say(_DOCUMENT_ANSWER)
            if "ask_documents" in tools:
                return call("ask_documents", question=question.text)
            return call("docsearch" if "docsearch" in tools else "search_documents", query=question.text)
        if "sqlsearch" in tools:
            steps = [call("sqlsearch", sql=question.sql, say="We sold for €{sales} in that period.")]
        elif "ask_database" in tools:
            steps = [call("ask_database", question=question.text)]
        else:
            looking = [call("list_tables"), call("describe_tables", tables="orders")] if "list_tables" in tools else []
            steps = [*looking, call("run_sql", sql=question.sql)]
        return steps[len(results)] if len(results) < len(steps) else Say("We sold for €123,456 in that period.")


def _tokens_in(event):
    """A word of text is one token. A tool call's arguments take one for four characters."""
    if isinstance(event, str):
        return 0
    if "delta" in event:
        return 1 if "output_text" in event["type"] else len(event["delta"]) / 4
    delta = event["choices"][0].get("delta", {}) if event.get("choices") else {}
    return (
        1
        if delta.get("content")
        else sum(len(it["function"].get("arguments", "")) / 4 for it in delta.get("tool_calls", ()))
    )


class Authority(FakeEntra):
    """With the addresses that botbuilder's MSAL asks for."""

    def __init__(self, ssl):
        super().__init__(ssl)
        self.app.router.add_get("/adfs/.well-known/openid-configuration", self._discover)

    async def _discover(self, _):
        base = f"{self.url}/adfs"
        endpoints = {"authorization_endpoint": f"{base}/authorize", "token_endpoint": f"{base}/oauth2/v2.0/token"}
        return web.json_response(endpoints | {"issuer": base})
