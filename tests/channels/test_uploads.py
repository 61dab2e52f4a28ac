"""Files and images that are dropped in a Teams chat."""

import base64
import io
import json
import re
import ssl

import docx
import pytest
import trustme
from PIL import Image

from askdesk.channels.delivery import stream
from tests.fakes.entra import CONNECTOR_TOKEN
from tests.fakes.model import Fail, Say, call
from tests.fakes.teams import FakeTeams, citations, stream_type
from tests.office import until

KEYWORDS = '[bot]\nembeddings = "none"\n'
ROTA = b"The dishwasher is emptied on Fridays."
QUESTION = "When is the dishwasher emptied?"


def file(office, name, content, url=None):
    office.teams.files["/files/1"] = content
    download = {"downloadUrl": url or f"{office.teams.url}/files/1"}
    return [{"contentType": "application/vnd.microsoft.teams.file.download.info", "name": name, "content": download}]


def word_file():
    document, content = docx.Document(), io.BytesIO()
    document.add_paragraph(ROTA.decode())
    document.save(content)
    return content.getvalue()


def image(office, content=None):
    png = io.BytesIO()
    Image.new("RGBA", (4000, 1000), "red").save(png, "PNG")
    office.teams.files["/amer/v3/attachments/1/views/original"] = content or png.getvalue()
    pasted = {"contentType": "image/*", "contentUrl": f"{office.teams.service_url}v3/attachments/1/views/original"}
    return [pasted, {"contentType": "text/html", "content": "<img>"}]


async def test_a_document_is_known_in_its_conversation_only_through_a_restart_and_until_new(office):
    await office.open(KEYWORDS, model=None)
    assert "I have read `Rota.DOCX`" in (await office.ask(attachments=file(office, "Rota.DOCX", word_file())))["text"]
    await office.restart()
    answer = await office.ask(QUESTION)
    assert "Fridays" in answer["text"] and "url" not in citations(answer)[0]["appearance"]
    assert "Fridays" not in (await office.ask(QUESTION, user="ben"))["text"]
    assert "Fridays" not in (await office.ask(QUESTION, chat="a:another"))["text"]
    await office.ask("new")
    assert "Fridays" not in (await office.ask(QUESTION))["text"]
    assert not [*(office.folder / ".askdesk/files").iterdir(), *office.folder.glob(".askdesk/attached/*/*")]


async def drop_a_slow_file(office, text=""):
    await office.open(KEYWORDS, model=None)
    office.teams.files_ready.clear()
    await office.send(text, attachments=file(office, "rota.txt", ROTA))
    assert await until(lambda: office.teams.chunks) == [("informative", "Reading your files…")]


@pytest.mark.parametrize(("text", "reply"), [("", "I have read"), (QUESTION, "Fridays")])
async def test_a_file_that_takes_long_gets_a_status_whose_place_the_reply_takes(office, text, reply):
    await drop_a_slow_file(office, text)
    office.teams.files_ready.set()
    await office.idle()
    (message,) = office.teams.messages
    assert stream_type(message) == "final" and reply in message["text"]


async def test_the_stop_button_ends_the_reading_of_a_file(office, monkeypatch):
    monkeypatch.setattr(stream, "_STATUS_AGAIN", 0)
    await drop_a_slow_file(office, QUESTION)
    office.teams.press_stop()
    await office.idle()
    assert not office.teams.messages and not (await office.conversations())[0].inbox


async def test_saying_stop_while_a_file_is_read_closes_its_status(office):
    await drop_a_slow_file(office)
    assert (await office.ask("stop"))["text"] == "Stopped."
    assert all(each.ended for each in office.teams.streams.values())


async def test_a_spreadsheet_is_queried(office):
    await office.open(KEYWORDS)

    def query(request):
        tool = next(name for name in request.tools if "table" in name)
        return call(tool, sql="SELECT SUM(amount) AS total FROM costs", say="It comes to {total}.")

    office.model.will(query)
    costs = file(office, "costs.csv", b"item;amount\nTent;1.200,50\nRope;99,50\n")
    assert (await office.ask("What is the total amount?", attachments=costs))["text"] == "It comes to 1,300."


async def test_the_same_name_again_replaces_the_file(office):
    await office.open(KEYWORDS, model=None)
    await office.ask(attachments=file(office, "rota.txt", ROTA))
    answer = await office.ask(QUESTION, attachments=file(office, "rota.txt", ROTA.replace(b"Fridays", b"Mondays")))
    assert "Mondays" in answer["text"] and "Fridays" not in answer["text"]
    assert len((await office.conversations())[0].uploads) == 1


async def test_a_damaged_copy_leaves_the_good_file_in_place_and_another_file_joins_it(office):
    await office.open(KEYWORDS, model=None)
    await office.ask(attachments=file(office, "rota.docx", word_file()))
    assert "could not read" in (await office.ask(attachments=file(office, "rota.docx", b"damaged")))["text"]
    await office.ask(attachments=file(office, "post.txt", b"The parcels are collected at noon."))
    assert "Fridays" in (await office.ask(QUESTION))["text"]
    assert "noon" in (await office.ask("When are the parcels collected?"))["text"]


async def test_reading_a_file_is_held_to_the_limit_for_a_turn(office):
    await office.open(f"{KEYWORDS}[limits]\nturn_seconds = 0.001", model=None)
    assert "limit of 0.001 seconds" in (await office.ask(attachments=file(office, "rota.docx", word_file())))["text"]
    assert not (await office.conversations())[0].uploads


async def test_an_expired_file_is_deleted_and_the_asker_is_told(office):
    await office.open(KEYWORDS, model=None)
    await office.ask(attachments=file(office, "rota.txt", ROTA))
    (conversation,) = await office.conversations()
    conversation.uploads[0].expires = 1
    await office.server.records.save(conversation)
    assert "Fridays" not in (await office.ask(QUESTION))["text"]
    assert "`rota.txt` has expired" in office.teams.texts[-2] and ROTA not in office.stored()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("big.txt", b"x" * 10_001, "larger than the limit of 0.01 MB"),
        ("tool.exe", b"MZ", "only these kinds of file"),
        ("empty.txt", b"", "it is empty"),
        ("gone.txt", None, "status 404"),
        ("loop.txt", "/files/1", "redirected too often"),
        ("broken.pdf", b"%PDF-1.4 and no more", "could not read broken.pdf"),
    ],
    ids=lambda each: str(each)[:12],
)
async def test_a_file_that_cannot_be_used_is_named_with_the_reason_and_no_answer_is_made_up(
    office, name, content, reason
):
    await office.open(f"{KEYWORDS}[limits]\nupload_megabytes = 0.01")
    await office.ask("What does it say?", attachments=file(office, name, content))
    (notice,) = office.teams.texts
    assert reason in notice and name in notice
    assert not (await office.conversations())[0].uploads


async def test_a_download_that_is_throttled_is_tried_again(office):
    await office.open(KEYWORDS, model=None)
    office.teams.download_faults = [429, 503]
    assert "Fridays" in (await office.ask(QUESTION, attachments=file(office, "rota.txt", ROTA)))["text"]


async def test_an_image_that_teams_does_not_hand_over_at_once_is_tried_again(office):
    await office.register()
    await office.open("")
    office.teams.download_faults = [403]
    office.model.will("It is red.")
    assert (await office.ask(attachments=image(office)))["text"] == "It is red."


async def test_a_name_cannot_leave_the_folder(office):
    await office.open(KEYWORDS, model=None)
    assert "Fridays" in (await office.ask(QUESTION, attachments=file(office, "../..\\..\\rota.txt", ROTA)))["text"]
    assert [path.parent.name for path in office.folder.rglob("*rota.txt")] == ["files"]


async def test_a_conversation_holds_a_limited_number_of_files(office):
    await office.open(f"{KEYWORDS}[limits]\nuploads = 1", model=None)
    await office.ask(attachments=file(office, "one.txt", ROTA))
    assert "holds up to 1 files" in (await office.ask(attachments=file(office, "two.txt", ROTA)))["text"]


async def test_a_host_whose_certificate_is_not_trusted_is_named_as_the_cause(office):
    await office.open(KEYWORDS, model=None)
    unknown = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(unknown)
    async with FakeTeams(unknown) as other:
        attachments = file(office, "rota.txt", ROTA, url=f"{other.url}/files/1")
        assert "certificate is not trusted" in (await office.ask(attachments=attachments))["text"]


async def test_downloads_come_only_from_the_channels_hosts_also_after_a_redirect_and_carry_no_token(office):
    await office.register()
    async with FakeTeams(office.serving) as other:
        other.files["/rota"] = ROTA
        await office.open(KEYWORDS, model=None)
        for attachments in ({"url": f"{other.url}/rota"}, {}):
            refusal = await office.ask(attachments=file(office, "rota.txt", f"{other.url}/rota", **attachments))
            assert "not on one of this channel's own hosts" in refusal["text"]
        assert not other.downloads

        with (office.folder / "askdesk.toml").open() as config:
            listed = config.read().replace("[cloud]", '[cloud]\nfile_hosts = ["127.0.0.1"]')
        (office.folder / "askdesk.toml").write_text(listed)
        await office.restart()
        assert (
            "Fridays" in (await office.ask(QUESTION, attachments=file(office, "rota.txt", f"{other.url}/rota")))["text"]
        )
        assert {token for _, token in office.teams.downloads + other.downloads} == {None}


async def test_a_guest_cannot_drop_files(office):
    await office.register()
    office.enrol("gus", userRole="guest")
    await office.open(KEYWORDS, model=None)
    assert (
        "only from signed-in members" in (await office.ask(user="gus", attachments=file(office, "a.txt", ROTA)))["text"]
    )
    assert not office.teams.downloads


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_an_image_is_fetched_with_the_bots_token_and_shown_to_the_model_for_a_follow_up_too(office, api):
    await office.register()
    await office.open("", model=f'api = "{api}"')
    office.model.will("It is red.", "Very red.")
    assert (await office.ask(attachments=image(office)))["text"] == "It is red."
    await office.ask("How red?")
    assert [token for _, token in office.teams.downloads] == [f"Bearer {CONNECTOR_TOKEN}"]
    for request in office.model.requests:
        (data,) = re.findall(r'data:image/jpeg;base64,([^"]+)', json.dumps(request.body))
        assert Image.open(io.BytesIO(base64.b64decode(data))).size == (1568, 392)


@pytest.mark.parametrize("table", [None, "vision = false"])
async def test_with_no_model_that_sees_an_image_is_declined(office, table):
    await office.open("", model=table)
    assert "no language model that can see" in (await office.ask("What is this?", attachments=image(office)))["text"]


async def test_a_damaged_image_is_declined(office):
    await office.open("")
    assert "it is damaged" in (await office.ask("What is this?", attachments=image(office, b"no picture")))["text"]


async def test_an_image_outlasts_a_passing_failure_of_the_model(office):
    await office.open("")
    office.model.will(Say("It is", finish=None))
    await office.ask("What is this?", attachments=image(office))
    assert (await office.conversations())[0].uploads


async def test_an_image_that_the_model_refuses_does_not_spoil_later_turns(office):
    await office.open("")
    office.model.will(Fail(400, message="image input is not supported"), "Hello.")
    await office.ask("What is this?", attachments=image(office))
    assert "dropped it" in office.teams.texts[-1]
    assert (await office.ask("Hi"))["text"] == "Hello." and "base64" not in json.dumps(office.model.requests[-1].body)
