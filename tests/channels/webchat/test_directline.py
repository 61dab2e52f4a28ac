"""The Direct Line subset, as a client sees it."""

import asyncio
import time

import aiohttp
import pytest

from askdesk.channels.webchat import sessions, transcripts
from askdesk.errors import ConfigError
from tests.channels.webchat.client import HOST_SECRET, Client, vouch
from tests.fakes.entra import DIRECT_LINE_SECRET
from tests.fakes.model import Say
from tests.office import NOTES

EMBEDDED = f"""
{NOTES}
[experts.shop]
kind = "notes"
audience = "public"
pages = {{ hours = "We open at nine." }}
[experts.pay]
kind = "notes"
groups = ["Finance"]
pages = {{ bonus = "The bonus is 4%." }}
[webchat]
user_token_secret = "{HOST_SECRET}"
"""


async def frames_until_message(socket):
    activities = []
    while not activities or activities[-1]["type"] != "message" or activities[-1]["from"]["role"] != "bot":
        activities += (await socket.receive_json(timeout=60))["activities"]
    return activities


async def test_the_socket_carries_the_welcome_the_echo_typing_the_stream_and_the_answer(office):
    await office.open()
    client, go_on = await Client(office).start(), asyncio.Event()
    office.model.will(Say(["You get ", go_on, "27 days [1]."]))
    async with office.http.ws_connect(client.grant["streamUrl"]) as socket:
        assert (await frames_until_message(socket))[0]["text"].startswith("Hello")
        _, posted = await client.post("How much leave?", channelData={"clientActivityID": "mine"})
        echo, typing, chunk = [(await socket.receive_json(timeout=60))["activities"][0] for _ in range(3)]
        go_on.set()
        answer = (await frames_until_message(socket))[-1]
    assert (echo["id"], echo["channelData"]) == (posted["id"], {"clientActivityID": "mine"})
    assert (typing["type"], "text" in typing) == ("typing", False)
    assert (chunk["text"], chunk["channelData"]["streamType"]) == ("You get", "streaming")
    assert answer["channelData"] == {"streamType": "final", "streamId": chunk["id"]}
    assert answer["text"] == 'You get 27 days [1].\n\n[1]: cite:1 "leave"'


async def test_a_reconnect_replays_only_what_came_after_the_watermark(office):
    await office.open(model=None)
    client = await Client(office).start()
    watermark = (await client.history())["watermark"]
    await client.ask("How much leave?")
    _, again = await client.call("GET", f"{client.path}?watermark={watermark}")
    async with office.http.ws_connect(again["streamUrl"]) as socket:
        question, answer = await frames_until_message(socket)
    assert question["text"] == "How much leave?" and "27 days" in answer["text"]


async def test_the_same_browser_finds_its_history_after_a_restart_and_is_not_greeted_again(office):
    await office.open(model=None)
    first = await Client(office).start()
    await first.ask("How much leave?")
    await office.restart()
    again = await Client(office).start(browser=first.session["browser"])
    assert await again.texts() == await first.texts() and len(await again.texts()) == 3
    afresh = await Client(office).start(browser=first.session["browser"], afresh=True)
    assert len(await afresh.texts()) == 1 and not await first.texts()
    assert (await Client(office).start(browser=first.session["browser"])).path == afresh.path


async def test_a_transcript_keeps_its_newest_messages_and_counts_on(office, monkeypatch):
    monkeypatch.setattr(transcripts, "_MOST_ACTIVITIES", 4)
    await office.open(model=None)
    client = await Client(office).start()
    for number in range(3):
        await client.ask(f"leave {number}")
    assert (await client.texts())[::2] == ["leave 1", "leave 2"]
    assert (await client.history())["watermark"] == "7"
    assert len((await client.history(6))["activities"]) == 1


async def test_a_message_that_the_client_posts_twice_is_answered_once(office):
    await office.open(model=None)
    client = await Client(office).start()
    for _ in range(2):
        await client.ask("How much leave?", channelData={"clientActivityID": "same"})
    assert len(await client.texts()) == 3


async def test_a_token_is_refreshed_only_until_it_expires(office, monkeypatch):
    await office.open(model=None)
    client = await Client(office).start()
    status, fresh = await client.call("POST", "/v3/directline/tokens/refresh")
    assert (status, fresh["conversationId"]) == (200, client.grant["conversationId"])
    assert (await client.call("GET", client.path, fresh["token"]))[0] == 200
    monkeypatch.setattr(sessions, "TOKEN_SECONDS", -1)
    _, stale = await client.call("POST", "/v3/directline/tokens/refresh")
    status, refusal = await client.call("POST", "/v3/directline/tokens/refresh", stale["token"])
    assert (status, refusal["error"]["code"]) == (403, "TokenExpired")


async def test_no_token_opens_another_conversation(office):
    await office.open(model=None)
    ada, ben = await Client(office).start(), await Client(office).start(browser="made-up")
    ticket = ada.grant["streamUrl"].partition("?t=")[2]
    for token in (ben.session["token"], ada.session["browser"], ticket, "junk", ada.session["token"][:-4] + "AAAA"):
        for method, tail in [("GET", ""), ("GET", "/activities"), ("POST", "/activities"), ("POST", "/upload")]:
            assert (await ben.call(method, ada.path + tail, token))[0] == 403
    assert (await office.get(f"{office.url}{ada.path}/activities")).status == 401
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await office.http.ws_connect(ben.grant["streamUrl"].replace(ben.path, ada.path))


async def test_what_a_browser_says_of_itself_counts_for_nothing(office):
    await office.register()
    await office.open(EMBEDDED, model=None)
    client = await Client(office).start()
    claims = office.activity("How much leave?") | {"attachments": [{"contentUrl": f"{office.teams.url}/a.txt"}]}
    answer = await client.ask(**claims)
    echo = (await client.history())["activities"][-2]
    assert "27 days" not in answer["text"] and "nine" in (await client.ask("Opening hours?"))["text"]
    assert (echo["from"]["id"], echo["channelId"], echo["attachments"]) == (client.session["userId"], "webchat", [])
    assert not office.teams.requests and not office.teams.downloads


@pytest.mark.parametrize("body", ["[]", "{", '{"text": "no type"}', '{"type": "message", "text": {}}'])
async def test_a_malformed_activity_gets_400(office, body):
    await office.open(model=None)
    client = await Client(office).start()
    data = aiohttp.BytesPayload(body.encode(), content_type="application/json")
    assert (await client.call("POST", f"{client.path}/activities", data=data))[0] == 400


async def test_a_user_whom_the_host_vouches_for_is_a_member_with_their_groups_on_any_browser(office):
    await office.register()
    await office.open(EMBEDDED, model=None)
    ada = await Client(office).start(user_token=vouch("ada", groups=["finance", "choir"]))
    ben = await Client(office).start(user_token=vouch("ben"), browser=ada.session["browser"])
    assert "4%" in (await ada.ask("What is the bonus?"))["text"]
    assert "27 days" in (await ben.ask("How much leave?"))["text"]
    assert "4%" not in (await ben.ask("What is the bonus?"))["text"]
    assert await (await Client(office).start(user_token=vouch("ada", groups=["finance"]))).texts() == await ada.texts()
    signed_out = await Client(office).start(browser=ada.session["browser"])
    assert not signed_out.session["member"] and len(await signed_out.texts()) == 1


@pytest.mark.parametrize(
    "claims",
    [{"secret": "another-secret-of-more-than-32-letters"}, {"exp": 1}, {"exp": None}, {"aud": "other"}, {"sub": None}],
)
async def test_a_bad_host_token_starts_no_session(office, claims):
    await office.open(EMBEDDED, model=None)
    status, why = await Client(office).call("POST", "/chat/session", json={"user_token": vouch(**claims)})
    assert status == 401 and "user token" in why


async def test_refreshing_does_not_outlast_the_hosts_word(office, monkeypatch):
    await office.open(EMBEDDED, model=None)
    monkeypatch.setattr(sessions, "_VOUCHED_SECONDS", -1)
    client = await Client(office).begin(user_token=vouch(exp=time.time() + 86_400))
    assert (await client.call("POST", "/v3/directline/tokens/refresh"))[0] == 403


async def test_an_upload_can_be_asked_about_and_one_past_the_limit_is_refused_with_the_limit(office):
    await office.open('[bot]\nembeddings = "none"\n[limits]\nupload_megabytes = 0.01', model=None)
    client = await Client(office).start()
    assert await client.upload("big.txt", b"x" * 10_001) == 413
    assert "0.01 MB" in (await client.texts())[-1] and b"x" * 100 not in office.stored()
    assert (
        await client.upload("Küche.txt", b"The dishwasher is emptied on Fridays.", "When is the dishwasher emptied?")
        == 200
    )
    assert "Fridays" in (await client.texts())[-1] and "Küche" in (await client.texts())[-1]


async def test_a_file_with_a_refused_message_is_not_kept(office):
    await office.open("[limits]\nmessages_per_minute = 1", model=None)
    client = await Client(office).start()
    await client.upload("a.txt", b"some words")
    assert "1 messages a minute" in (await client.texts())[-1] and b"some words" not in office.stored()


async def test_visitors_share_a_rate_however_many_browsers_they_claim_to_be(office):
    await office.register()
    await office.open(f"{EMBEDDED}[limits]\nvisitor_messages_per_minute = 2", model=None)
    answers = [await (await Client(office).start()).ask("Opening hours?") for _ in range(3)]
    assert ["nine" in each["text"] for each in answers] == [True, True, False]
    assert "nine" in (await (await Client(office).start(user_token=vouch())).ask("Opening hours?"))["text"]


async def test_with_a_public_url_the_page_still_works_at_another_address(office):
    await office.register()
    await office.open('[server]\npublic_url = "https://bot.example.com"', model=None)
    for origin in (office.url, "https://bot.example.com"):
        session = await office.http.post(f"{office.url}/chat/session", json={}, headers={"Origin": origin})
        assert (await session.json())["domain"] == f"{origin}/v3/directline"


async def test_a_visitor_cannot_upload(office):
    await office.register()
    await office.open(EMBEDDED, model=None)
    client = await Client(office).start()
    assert await client.upload("a.txt", b"some words") == 403
    assert "signed-in members" in (await client.texts())[-1] and b"some words" not in office.stored()


async def test_the_page_escapes_the_bots_name_and_only_listed_origins_may_frame_it(office):
    await office.open('[bot]\nname = "<b>\\"J\\"</b>"', model=None)
    page = await office.get(office.url)
    assert "<b>" not in await page.text()
    policy = page.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy and "unsafe" not in policy and "default-src 'none'" in policy
    await office.open('[webchat]\norigins = ["https://Intranet.example.com/"]', model=None)
    assert (await office.get(office.url)).headers["Content-Security-Policy"].endswith(" https://intranet.example.com")


async def test_with_no_bundle_the_page_takes_the_pinned_release_from_the_cdn(office, monkeypatch, tmp_path):
    from askdesk.channels.webchat import bundle, page

    (tmp_path / "index.html").write_bytes((page.STATIC / "index.html").read_bytes())
    monkeypatch.setattr(page, "STATIC", tmp_path)
    await office.open(model=None)
    assert f'src="{bundle.CDN}" integrity="{bundle.INTEGRITY}"' in await (await office.get(office.url)).text()


async def open_on_azure(office, secret=DIRECT_LINE_SECRET):
    await office.register()
    line = f'direct_line_secret = "{secret}"\ndirect_line_url = "{office.entra.url}/v3/directline"'
    await office.open(EMBEDDED + line, model=None)


async def test_with_a_direct_line_secret_the_page_gets_azures_token_and_never_the_secret(office):
    await open_on_azure(office)
    ada = await Client(office).begin(user_token=vouch())
    assert ada.session["domain"] == f"{office.entra.url}/v3/directline"
    assert office.entra.direct_line[ada.session["conversation"]]["user"]["id"] == ada.session["userId"]
    assert DIRECT_LINE_SECRET not in str(ada.session) + await (await office.get(office.url)).text()
    assert (await ada.call("POST", "/v3/directline/conversations"))[0] == 404
    again = await Client(office).begin(user_token=vouch())
    stranger = await Client(office).begin(browser=ada.session["browser"])
    assert again.session["resume"] == ada.session["conversation"] != stranger.session["conversation"]


async def test_on_azures_direct_line_the_conversation_says_who_is_asking_and_not_the_activity(office):
    await open_on_azure(office)
    ada, stranger = await Client(office).begin(user_token=vouch()), await Client(office).begin()
    sender = {"channelId": "directline", "from": {"id": ada.session["userId"]}}
    assert "27 days" in (await office.ask("Leave?", chat=ada.session["conversation"], **sender))["text"]
    assert "27 days" not in (await office.ask("Leave?", chat=stranger.session["conversation"], **sender))["text"]


async def test_on_azures_direct_line_whoever_is_forgotten_is_told_to_reload_and_then_starts_afresh(office):
    await open_on_azure(office)
    ada = await Client(office).begin(user_token=vouch())
    place = {"chat": ada.session["conversation"], "channelId": "directline"}
    await office.ask("forget me", **place)
    assert (await office.ask("yes", **place))["text"].endswith("Reload this page to go on.")
    assert (await Client(office).begin(user_token=vouch())).session["resume"] is None


async def test_with_enhanced_authentication_a_reload_starts_afresh_and_the_log_says_why(office, caplog):
    await open_on_azure(office)
    office.entra.enhanced_authentication = True
    await Client(office).begin(user_token=vouch())
    assert (await Client(office).begin(user_token=vouch())).session["resume"] is None
    assert "enhanced authentication" in caplog.text


async def test_a_wrong_direct_line_secret_is_named_in_the_log(office, caplog):
    await open_on_azure(office, "wrong")
    assert (await Client(office).call("POST", "/chat/session", json={}))[0] == 502
    assert "webchat.direct_line_secret" in caplog.text


async def test_a_direct_line_secret_needs_an_app_id(office):
    with pytest.raises(ConfigError, match="MicrosoftAppId"):
        await office.open('[webchat]\ndirect_line_secret = "secret"', model=None)
