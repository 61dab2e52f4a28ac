"""What /api/messages takes and refuses, and the rules of a bot with no app id."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askdesk.channels.wire import Malformed, read_activity
from askdesk.errors import ConfigError
from tests.fakes.teams import stream_type
from tests.needs import shared_data
from tests.office import NOTES

JSON = {"Content-Type": "application/json"}


async def test_malformed_activities_get_4xx_that_names_the_fault(office):
    await office.open()
    good = office.activity("hi")
    bodies = {
        b"": "The body",
        b"{": "The body",
        b"[]": "The body",
        b"null": "The body",
        b"\xff\xfe{}": "The body",
        b"[" * 5000: "The body",
        b"{}": "type",
        json.dumps(good).replace("hi", "\\ud800").encode(): "The body",
    }
    for field, wrong in [("conversation", None), ("conversation", {}), ("from", "me"), ("from", {}), ("text", ["hi"])]:
        bodies[json.dumps(good | {field: wrong}).encode()] = field
    for field, wrong in [("entities", [1]), ("attachments", {}), ("serviceUrl", None), ("id", "x" * 2000)]:
        bodies[json.dumps(good | {field: wrong}).encode()] = field
    for body, named in bodies.items():
        async with office.http.post(f"{office.url}/api/messages", data=body, headers=JSON) as response:
            assert (response.status, (await response.text()).startswith(named)) == (400, True), body[:80]
    for status, body, headers in [
        (415, json.dumps(good), {"Content-Type": "text/plain"}),
        (413, json.dumps(good | {"text": "x" * 1_000_001}), JSON),
        (400, "not gzip", JSON | {"Content-Encoding": "gzip"}),
    ]:
        async with office.http.post(f"{office.url}/api/messages", data=body, headers=headers) as response:
            assert response.status == status
    assert await office.conversations() == []


KEYS = "id type text name mentioned content contentType contentUrl tenant team quotedReply preview actionValue"
ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=5)
    | st.sampled_from(["mention", "clientInfo", "text/html"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
    max_leaves=6,
)
FIELDS = "type text from recipient conversation entities attachments channelData value membersAdded locale name"


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(FIELDS.split()), ANY_JSON, max_size=2))
def test_any_json_is_an_activity_that_can_be_stored_or_is_malformed(changes):
    good = {"type": "message", "channelId": "msteams", "conversation": {"id": "c"}, "from": {"id": "u"}}
    try:
        incoming = read_activity(json.dumps(good | changes).encode(), "local")
    except Malformed as error:
        assert str(error).split(":")[0].split(".")[0] in changes
    else:
        assert incoming == type(incoming).model_validate_json(incoming.model_dump_json(exclude_defaults=True))


@pytest.mark.parametrize("name", ["activities.jsonl", "playground.jsonl"])
async def test_each_recorded_activity_is_handled_without_an_error(office, caplog, name):
    lines = shared_data(f"botframework/{name}").read_text(encoding="utf-8").splitlines()
    await office.open(model=None)
    for number, line in enumerate(lines):
        activity = json.loads(line).get("activity") or json.loads(line)
        activity |= {"serviceUrl": office.teams.service_url, "id": str(number)}
        for attachment in activity.get("attachments", []):
            attachment |= {"contentUrl": f"{office.teams.url}/picture"} if "contentUrl" in attachment else {}
        before = len(office.teams.messages)
        assert (await office.post(activity))[0] == 200, line
        await office.idle()
        assert activity["type"] != "message" or len(office.teams.messages) > before, line
    assert [each.message for each in caplog.records if each.levelname in ("WARNING", "ERROR")] == []


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "bot.example.com"},
        {"Host": "localhost.example.com"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"X-Forwarded-Host": "tunnel.example.com"},
        {"Forwarded": "for=192.0.2.1"},
    ],
    ids=str,
)
async def test_with_no_app_id_other_hosts_origins_and_tunnels_are_refused(office, headers):
    await office.open()
    status, text = await office.post(office.activity("hi"), **headers)
    assert (status, "MicrosoftAppId" in text) == (403, True)
    assert (await office.get(office.url, **headers)).status == 403


@pytest.mark.parametrize(
    "url",
    ["https://bot.invalid/", "http://127.0.0.1@bot.invalid/", "http://127.0.0.1.invalid/", "file:///x", "http://["],
)
async def test_with_no_app_id_it_replies_only_to_this_machine(office, url):
    await office.open()
    assert (await office.post(office.activity("hi", serviceUrl=url)))[0] == 403
    assert await office.conversations() == []


async def test_another_host_is_refused_unless_the_endpoint_is_authenticated_or_off(office):
    office.host = "0.0.0.0"
    with pytest.raises(ConfigError, match=r"--host 0\.0\.0\.0: .* set MicrosoftAppId, or set messages = false"):
        await office.open()


async def test_the_endpoint_can_be_turned_off(office):
    await office.open(NOTES + "[server]\nmessages = false")
    assert (await office.post(office.activity("hi")))[0] == 404


async def test_the_emulator_needs_no_app_id_and_gets_the_steps_as_traces_and_no_stream(office):
    await office.open()
    office.model.will("27 days [1].")
    answer = await office.ask("How much leave?", channelId="emulator", chat="c|livechat")
    traces = [each for each in office.teams.requests if each["type"] == "trace"]
    assert [each["label"] for each in traces] == ["notes: brief", "model: model call"]
    assert traces[0]["value"]["detail"] == "leave"
    assert answer["text"] == "27 days [1].\n\n**Sources**\n\n- \\[1\\] leave: “Everyone gets 27 days.”"
    assert not any(map(stream_type, office.teams.requests))


async def test_no_other_channel_gets_traces(office):
    await office.open(model=None)
    await office.ask("How much leave?")
    assert {each["type"] for each in office.teams.requests} == {"typing", "message"}


async def test_expect_replies_gets_them_in_the_response(office):
    await office.open(model=None)
    status, body = await office.post(office.activity("How much leave?", deliveryMode="expectReplies"))
    assert (status, ["27 days" in each["text"] for each in json.loads(body)["activities"]]) == (200, [True])
    assert office.teams.requests == []


async def test_it_is_alive_at_once_and_ready_when_the_indexes_are(office):
    await office.open()
    assert [(await office.get(f"{office.url}/{probe}")).status for probe in ("healthz", "readyz")] == [200, 200]
    office.server.brain.panel._refreshed.clear()
    assert [(await office.get(f"{office.url}/{probe}")).status for probe in ("healthz", "readyz")] == [200, 503]
