import json
import subprocess
import sys

import pytest

from askdesk.errors import ConfigError
from askdesk.logs import start_logging
from tests.needs import ROOT

TWO_TURNS = """
import asyncio, logging, sys
from askdesk.logs import keep_from_log, start_logging, turn_context

keep_from_log(["rosebud"])
start_logging(form=sys.argv[1], messages=sys.argv[2] == "messages")
log = logging.getLogger("askdesk.test")

async def turn(name):
    with turn_context(name):
        await asyncio.sleep(0)
        await asyncio.to_thread(log.info, "In %s", name, extra={"experts": ["notes"], "level": "forged"})

async def crash(words):
    raise ValueError(words)

async def main():
    await asyncio.gather(turn("one"), turn("two"))
    log.warning("Outside\\n12:00:00 INFO forged", extra={"headers": {"key": "rosebud"}})
    asyncio.create_task(crash(sys.argv[3]))
    await asyncio.sleep(0.01)

asyncio.run(main())
"""


def logged(form, messages=""):
    command = [sys.executable, "-c", TWO_TURNS, form, messages, "zebra"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr


def test_json_lines_carry_their_own_turns_id_and_extra_fields():
    *turns, outside, crash = map(json.loads, logged("json").splitlines())
    assert {(line["message"], line["turn"]) for line in turns} == {("In one", "one"), ("In two", "two")}
    assert (turns[0]["experts"], turns[0]["level"], turns[0]["logger"]) == (["notes"], "INFO", "askdesk.test")
    assert turns[0]["time"].endswith("+00:00")
    assert "turn" not in outside
    assert outside["headers"] == "{'key': '(secret)'}"
    assert "ValueError" in crash["message"]


def test_text_lines_carry_it_too_and_a_message_cannot_start_a_line():
    text = logged("text")
    assert "INFO [one] In one" in text
    assert "WARNING Outside\n  12:00:00 INFO forged" in text


@pytest.mark.parametrize("form", ["text", "json"])
def test_an_exception_that_a_library_logs_keeps_its_words_only_if_the_owner_wants_them(form):
    assert "in crash" in logged(form)
    assert "zebra" not in logged(form)
    assert "zebra" in logged(form, "messages")


def test_an_unknown_format_is_refused():
    with pytest.raises(ConfigError, match='ASKDESK_LOG_FORMAT: no format "xml": use text or json'):
        start_logging(form="xml")


SECRETS = """
[server]
log_messages = true

[experts.api]
kind = "openapi"
spec = "api.json"
base_url = "http://127.0.0.1:1/${PLACE}"
headers = { X-Client = "opensesame", X-Who = "Bearer swordfish" }
query = { c = "two words&more" }

[experts.tell]
kind = "function"
target = "tell.py:tell"
"""
TELL = """
import logging
logging.getLogger("library").warning("sent opensesame, swordfish, ?c=two%20words%26more to /hideaway with rosebud")
logging.getLogger("askdesk.audit").warning("Answered hideaway")

def tell() -> str:
    "Tells."
"""


async def test_no_credential_of_the_config_or_the_environment_is_logged_whatever_its_key_is_called(desk):
    desk.write(SECRETS, None)
    (desk.folder / "api.json").write_text('{"openapi": "3.1.0", "paths": {"/a": {"get": {}}}}')
    (desk.folder / "tell.py").write_text(TELL)
    (desk.folder / ".env").write_text("PLACE=hideaway\nAZURE_SEARCH_KEY=rosebud")
    _, _, log = await desk.run("ask", "Hi")
    assert "sent (secret), (secret), ?c=(secret) to /(secret) with (secret)" in log
    assert "Answered hideaway" in log
