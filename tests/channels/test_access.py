"""Who gets in, with real RS256 tokens and azure-identity against an authority on loopback."""

import asyncio
import logging
import time
import uuid

import jwt
import pytest

from askdesk.channels.access.registration import Registration
from askdesk.errors import ConfigError
from tests.fakes.entra import APP_ID, ISSUER, PASSWORD, TENANT, FakeEntra
from tests.office import GROUP, NOTES, object_id, until

PAYROLL = "33333333-3333-4333-8333-333333333333"
LIMITED = f"""{NOTES}
[experts.faq]
kind = "notes"
audience = "public"
pages = {{ opening = "We open at nine." }}
[experts.payroll]
kind = "notes"
groups = ["{PAYROLL.upper()}", "a host site's group", "payroll-clerks-northern-europe-group"]
pages = {{ salary = "The director earns 99." }}
[experts.board]
kind = "notes"
users = ["{object_id("ben")}"]
pages = {{ merger = "The merger is in May." }}
"""


async def experts_of(office, user="ada", **fields):
    text = (await office.ask("help", user=user, **fields))["text"]
    return [name for name in ("notes", "faq", "payroll", "board") if f"**{name}**" in text]


GUESSED = jwt.Key.from_secret("k" * 32, "HS256")


@pytest.fixture
async def registered(office):
    await office.register()
    await office.open(LIMITED, model=None)
    return office


@pytest.mark.parametrize(
    ("environment", "signs_in"),
    [
        ({}, (TENANT, f"{ISSUER}/.default")),
        ({"Type": "multitenant"}, ("botframework.com", f"{ISSUER}/.default")),
        ({"Type": "UserAssignedMSI", "Password": ""}, ("managed", ISSUER)),
    ],
    ids=["SingleTenant", "MultiTenant", "UserAssignedMSI"],
)
async def test_each_kind_of_registration_signs_in_once_for_many_turns(office, monkeypatch, environment, signs_in):
    async with FakeEntra() as host:
        monkeypatch.setenv("IDENTITY_ENDPOINT", f"{host.url}/identity")
        monkeypatch.setenv("IDENTITY_HEADER", "identity-header")
        await office.register(**environment)
        await office.open(model=None)
        await asyncio.gather(*(office.send("How much leave?", chat=f"a:{number}") for number in range(10)))
        await office.idle()
        assert ["27 days" in text for text in office.teams.texts] == [True] * 10
        assert (office.entra.token_requests + host.token_requests, office.entra.key_fetches) == ([signs_in], 1)


async def test_a_bad_token_gives_401_and_no_turn(registered):
    office, url = registered, registered.teams.service_url
    sign = office.entra.sign
    claims = jwt.decode(sign(url), options={"verify_signature": False})
    head, body, _ = sign(url).split(".")
    tokens = {
        "none": "",
        "junk": "junk",
        "three parts of junk": "a.b.c",
        "expired": sign(url, exp=time.time() - 600),
        "never expiring": sign(url, exp=None),
        "not yet valid": sign(url, nbf=time.time() + 600),
        "wrong audience": sign(url, aud="another-bot"),
        "wrong issuer": sign(url, iss="https://issuer.invalid"),
        "wrong service URL": sign("https://service.invalid/"),
        "no service URL": sign(None),
        "unknown key": sign(url, kid="unknown"),
        "another key's signature": f"{head}.{body}.{sign(url, kid='unknown').split('.')[2]}",
        "unsigned": jwt.encode(claims, None, "none", headers={"kid": "first"}),
        "symmetric": jwt.encode(claims, GUESSED, "HS256", headers={"kid": "first"}),
    }
    statuses = {name: (await office.post(office.activity("hi"), token))[0] for name, token in tokens.items()}
    assert statuses == dict.fromkeys(tokens, 401)
    assert await office.conversations() == []


async def test_a_key_counts_only_for_the_channels_that_endorse_it(registered):
    registered.entra.published["second"] = ["directline"]
    token = registered.entra.sign(registered.teams.service_url, kid="second")
    assert (await registered.post(registered.activity("hi"), token))[0] == 401


async def test_a_rotated_key_works_at_once_even_after_a_flood_of_unknown_ones(registered):
    office, url = registered, registered.teams.service_url
    await until(lambda: office.entra.key_fetches)
    junk = [jwt.encode({}, GUESSED, "HS256", headers={"kid": str(number)}) for number in range(30)]
    await asyncio.gather(*(office.post(office.activity("hi"), token) for token in junk))
    assert office.entra.key_fetches < 10
    office.entra.published = {"second": ["msteams"]}
    assert (await office.post(office.activity("hi"), office.entra.sign(url, kid="second")))[0] == 200
    assert (await office.post(office.activity("hi"), office.entra.sign(url, kid="first")))[0] == 401


async def test_while_the_keys_cannot_be_fetched_known_ones_work_and_others_are_told_to_retry(registered):
    await registered.ask("hi")
    registered.entra.down.add("keys")
    token = registered.entra.sign(registered.teams.service_url, kid="second")
    assert (await registered.post(registered.activity("hi"), token))[0] == 503
    assert "27 days" in (await registered.ask("How much leave?"))["text"]


async def test_wrong_credentials_are_logged_at_the_start_with_what_to_fix(office, caplog):
    await office.register(Password="a-wrong-secret")
    await office.open(model=None)
    await until(lambda: "AADSTS7000215): check MicrosoftAppId" in caplog.text)
    assert "a-wrong-secret" not in caplog.text


async def test_an_answer_waits_out_an_outage_of_entra_id_which_is_not_blamed_on_the_secret(office, caplog):
    await office.register()
    office.entra.faults["token"] = [400] * 6
    await office.open(model=None)
    assert "27 days" in (await office.ask("How much leave?"))["text"]
    assert "gave no token (400)" in caplog.text and "MicrosoftAppPassword" not in caplog.text


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"TYPE": "SingleTennant"}, 'MicrosoftAppType: no type "SingleTennant" (did you mean "SingleTenant"?)'),
        ({"TYPE": "SingleTenant", "TENANTID": ""}, "MicrosoftAppTenantId: is not set"),
        ({"TENANTID": "example.com"}, "MicrosoftAppTenantId: should be"),
        ({"PASSWORD": ""}, "MicrosoftAppPassword: is not set"),
    ],
)
def test_a_mistake_in_the_registration_is_named(environment, message):
    names = {"ID": APP_ID, "TENANTID": TENANT, "PASSWORD": PASSWORD} | environment
    with pytest.raises(ConfigError) as error:
        Registration.read({f"MICROSOFTAPP{name}": value for name, value in names.items()})
    assert str(error.value).startswith(message)


async def test_staff_get_what_their_id_and_groups_allow_and_it_is_looked_up_once(registered):
    registered.entra.groups[object_id("ada")] = [PAYROLL]
    assert await experts_of(registered) == ["notes", "faq", "payroll"]
    assert "earns 99" in (await registered.ask("What salary?"))["text"]
    assert (registered.teams.roster_calls, registered.entra.graph_calls) == (1, 1)
    assert await experts_of(registered, "ben") == ["notes", "faq", "board"]
    assert "99" not in (await registered.ask("payroll, what salary?", user="ben"))["text"]


async def test_a_shared_chat_uses_nothing_limited(registered):
    assert await experts_of(registered, "ben", chat=GROUP) == ["notes", "faq"]


@pytest.mark.parametrize(
    "entry",
    [
        {"userRole": "guest"},
        {"userRole": "anonymous"},
        {"userPrincipalName": "gus_example.org#EXT#@example.onmicrosoft.com"},
        {"tenantId": str(uuid.UUID(int=9))},
    ],
    ids=str,
)
async def test_a_guest_is_a_visitor(registered, entry):
    registered.enrol("gus", **entry)
    assert await experts_of(registered, "gus") == ["faq"]
    assert "nine" in (await registered.ask("What are the opening hours?", user="gus"))["text"]
    assert "27" not in (await registered.ask("notes, how much leave?", user="gus"))["text"]


async def test_another_tenant_is_all_visitors(registered):
    elsewhere = {"id": "a:1", "conversationType": "personal", "tenantId": str(uuid.UUID(int=9))}
    assert await experts_of(registered, conversation=elsewhere) == ["faq"]


async def test_a_direct_line_client_gains_nothing_by_claiming_a_members_ids(registered):
    await registered.ask("remember that I work in Oslo", user="ben")
    assert await experts_of(registered, "ben", channelId="directline") == ["faq"]
    assert "Oslo." not in (await registered.ask("preferences", user="ben", channelId="directline"))["text"]


async def test_with_no_app_id_everyone_is_a_member_but_no_claimed_id_counts(office):
    await office.open(LIMITED, model=None)
    assert await experts_of(office, "ben") == ["notes", "faq"]


async def test_when_graph_fails_groups_are_closed_the_asker_is_told_and_it_is_not_remembered(registered):
    registered.entra.groups[object_id("ada")] = [PAYROLL]
    registered.entra.down.add("graph")
    assert await experts_of(registered) == ["notes", "faq"]
    assert "could not check which groups" in registered.teams.texts[0]
    registered.entra.down.clear()
    assert await experts_of(registered) == ["notes", "faq", "payroll"]


@pytest.mark.parametrize("status", [429, 503])
async def test_when_graph_is_busy_it_is_asked_again(registered, status):
    registered.entra.groups[object_id("ada")] = [PAYROLL]
    registered.entra.faults["graph"] = [status] * 2
    assert await experts_of(registered) == ["notes", "faq", "payroll"]
    assert len(registered.teams.messages) == 1


async def test_when_the_roster_fails_the_asker_is_a_visitor_and_is_told(registered):
    assert await experts_of(registered, "unlisted") == ["faq"]
    assert "could not check with Teams" in registered.teams.texts[0]


async def test_more_groups_than_graph_takes_in_one_call(office):
    groups = [str(uuid.UUID(int=number)) for number in range(45)]
    await office.register()
    await office.open(f'[experts.payroll]\nkind = "notes"\ngroups = {groups}', model=None)
    office.entra.groups[object_id("ada")] = groups[-1:]
    assert await experts_of(office) == ["payroll"]


async def test_the_log_says_who_used_which_expert_and_not_what_was_said(registered, caplog):
    caplog.set_level(logging.INFO, "askdesk")
    await registered.ask("When is the merger?", user="ben")
    assert f"Answered '{object_id('ben')}' on 'msteams' with board" in caplog.text
    assert "merger" not in caplog.text
