import asyncio
import json
from urllib.parse import parse_qs

import pytest
from aiohttp import web

from askdesk.brain.history import estimate_tokens
from askdesk.errors import ConfigError
from tests.desk import ADA, BEN, VISITOR
from tests.fakes.api import SECRET
from tests.manual import example
from tests.needs import shared_data

KEYWORDS = '[bot]\nembeddings = "none"\n'
TICKET = {"operation": "createTicket", "body": {"subject": "My screen flickers"}}
LIST = {"operation": "listTickets"}


@pytest.fixture
def helpdesk(desk, api):
    swap = {"https://helpdesk.example.com": api.url, "${HELPDESK_KEY}": "helpdesk-key"}
    return KEYWORDS + example("apis.md", "An example", desk.folder, swap)


async def open_spec(desk, api, spec, keys=""):
    if isinstance(spec, dict):
        (desk.folder / "spec.json").write_text(json.dumps({"openapi": "3.0.3"} | spec))
        spec = "spec.json"
    await desk.open(f"{KEYWORDS}[experts.api]\nkind = 'openapi'\nspec = '{spec}'\nbase_url = '{api.url}/v1'\n{keys}")


async def send(desk, api, operation, parameters=None, body=None):
    """The request that reaches the server, once it is confirmed if that is asked for."""
    arguments = {"operation": operation, "parameters": parameters or {}, "body": body}
    if desk.expert("api").operations[operation].method == "GET":
        told = await desk.use("api", arguments)
    else:
        told = await desk.confirm(await desk.propose("api", arguments))
    assert told.startswith("HTTP 200"), told
    return api.received.pop()


def one(method, path="/x", **operation):
    return {"paths": {path: {method: {"operationId": "op"} | operation}}}


def respond(**response):
    return lambda _: asyncio.sleep(0, web.Response(**response))


async def test_a_get_runs_at_once_with_what_code_adds_and_the_model_never_sees(desk, model, api, helpdesk):
    await desk.open(helpdesk)
    model.will("Looking.")
    await desk.ask("Which of my tickets are open?")
    assert 'listTickets (GET /tickets) List tickets\n  parameters: {status?: "open"|"closed"}' in model.requests[0].last
    api.answer = {"tickets": [7], "echo": "helpdesk-key"}
    told = await desk.use("helpdesk", LIST | {"parameters": {"status": "open"}})
    assert told == 'HTTP 200\n{"tickets": [7], "echo": "(secret)"}'
    assert api.received[0].target == "/api/tickets?status=open&requester=ada%40example.com"
    assert api.received[0].headers["X-Api-Key"] == "helpdesk-key"
    everything = str([each.body for each in model.requests])
    assert not [word for word in ("helpdesk-key", "requester", "deleteTicket") if word in everything]


async def test_an_unrelated_question_is_not_briefed(desk, model, helpdesk):
    await desk.open(helpdesk)
    model.will("Hello.")
    await desk.ask("Good morning")
    assert "<briefing" not in model.requests[0].last


async def test_a_post_shows_all_waits_for_the_asker_survives_a_restart_and_runs_once(desk, api, helpdesk):
    await desk.open(helpdesk)
    question = await desk.propose("helpdesk", TICKET)
    assert question.text == (
        f"**Please confirm:** Open a ticket, in helpdesk\n\n`POST {api.url}/api/tickets`\n\n"
        "- subject: `My screen flickers`\n- requester: `ada@example.com`\n\nShall I go ahead?"
    )
    await desk.ask(question.choices[0], BEN)
    assert not api.received
    await desk.restart()
    await desk.confirm(question)
    for _ in range(2):
        await desk.ask(question.choices[0])
    assert [each.json for each in api.received] == [{"subject": "My screen flickers", "requester": ADA.email}]


async def test_nothing_is_sent_if_cancelled_or_if_the_request_would_now_differ(desk, api, helpdesk):
    await desk.open(helpdesk)
    await desk.ask((await desk.propose("helpdesk", TICKET)).choices[1])
    question = await desk.propose("helpdesk", TICKET)
    await desk.open(helpdesk.replace("/api", "/other"))
    assert "nothing was sent" in await desk.confirm(question)
    assert not api.received


async def test_a_call_that_the_owner_or_the_description_rules_out_is_not_sent(desk, api, helpdesk):
    await desk.open(helpdesk + 'audience = "public"')
    for arguments, told in [
        ({"operation": "deleteTicket", "parameters": {"id": 1}}, "there is no operation"),
        (LIST | {"parameters": {"status": "lost"}}, "'lost' is not one of"),
        (LIST | {"parameters": {"colour": "red"}}, "'colour' was unexpected"),
        (LIST | {"parameters": {"Requester": BEN.email}}, "filled in for you"),
        (LIST | {"url": api.url}, "bad arguments"),
        (LIST | {"body": {"a": 1}}, "'body' was unexpected"),
        (TICKET | {"body": {"subject": "x", "requester": BEN.email}}, "filled in for you"),
        (TICKET | {"body": "subject=x&requester=ben"}, "should be an object"),
        (TICKET | {"body": ["x"]}, "should be an object"),
        (TICKET | {"body": {}}, "'subject' is a required property"),
        (TICKET | {"body": {"subject": "x" * 20_000}}, "too long for the asker to check"),
    ]:
        assert told in await desk.use("helpdesk", arguments), arguments
    assert "needs the asker's email" in await desk.use("helpdesk", LIST, VISITOR)
    assert not api.received


async def test_a_binding_holds_in_nested_fields_and_the_card_shows_each_leaf(desk, api):
    line = {"properties": {"owner": {"type": "string"}, "n": {}}}
    schema = {"allOf": [{"properties": {"lines": {"type": "array", "items": line}}}]}
    spec = one("put", requestBody={"content": {"application/json": {"schema": schema}}})
    await open_spec(desk, api, spec, 'bind.owner = "asker.id"')
    question = await desk.propose("api", {"operation": "op", "body": {"lines": [{"n": 1}, {"n": "a\u202eb"}]}})
    assert "- lines › 1 › owner: `ada-id`\n- lines › 2 › n: `a\\u202eb`" in question.text
    await desk.confirm(question)
    assert api.received[0].json == {"lines": [{"n": 1, "owner": "ada-id"}, {"n": "a\u202eb", "owner": "ada-id"}]}


async def test_parameters_are_encoded_as_the_specification_says(desk, api):
    colours, rgb = ["blue", "black"], {"R": 100, "G": 200}
    cases = [
        ({"in": "query"}, "a&b=ø #+", "/x?c=a%26b%3D%C3%B8%20%23%2B"),
        ({"in": "query"}, True, "/x?c=true"),
        ({"in": "query"}, colours, "/x?c=blue&c=black"),
        ({"in": "query"}, rgb, "/x?R=100&G=200"),
        ({"in": "query"}, {"sort": ["a", "b"], "page": None}, "/x?sort=a&sort=b"),
        ({"in": "query", "explode": False}, ["a,b", "c"], "/x?c=a%2Cb,c"),
        ({"in": "query", "explode": False}, rgb, "/x?c=R,100,G,200"),
        ({"in": "query", "style": "pipeDelimited"}, colours, "/x?c=blue%7Cblack"),
        ({"in": "query", "style": "spaceDelimited"}, colours, "/x?c=blue%20black"),
        ({"in": "query", "style": "deepObject"}, rgb, "/x?c%5BR%5D=100&c%5BG%5D=200"),
        ({"in": "query", "style": "deepObject"}, {"a": {"gt": 1}}, "/x?c%5Ba%5D%5Bgt%5D=1"),
        ({"in": "path", "schema": {"type": "integer"}}, 42.0, "/x/42"),
        ({"in": "query", "content": {"application/json": {"schema": {}}}}, {"a": 1}, "/x?c=%7B%22a%22%3A%201%7D"),
        ({"in": "path"}, "a/b?c#d %41", "/x/a%2Fb%3Fc%23d%20%2541"),
        ({"in": "path"}, colours, "/x/blue,black"),
        ({"in": "path", "explode": True}, rgb, "/x/R=100,G=200"),
        ({"in": "path", "style": "label", "explode": True}, colours, "/x/.blue.black"),
        ({"in": "path", "style": "matrix"}, colours, "/x/;c=blue,black"),
        ({"in": "path", "style": "matrix", "explode": True}, colours, "/x/;c=blue;c=black"),
    ]
    paths = {
        f"/{n}/x" + "/{c}" * (how["in"] == "path"): {"get": {"operationId": f"op{n}", "parameters": [given]}}
        for n, (how, _, _) in enumerate(cases)
        for given in [{"name": "c", "schema": {}} | how]
    }
    await open_spec(desk, api, {"paths": paths})
    for n, (_, value, target) in enumerate(cases):
        assert (await send(desk, api, f"op{n}", {"c": value})).target == f"/v1/{n}{target}"


async def test_lists_in_forms_paths_and_headers_are_joined_as_the_description_says(desk, api):
    def listed(name, place, **how):
        return {"name": name, "in": place, "type": "array", "items": {}} | how

    fields = [listed("a", "formData"), listed("b", "formData", collectionFormat="multi")]
    others = [listed("p", "path", collectionFormat="pipes"), listed("h", "header", collectionFormat="ssv")]
    await open_spec(desk, api, one("post", "/{p}", parameters=fields + others))
    sent = await send(desk, api, "op", {"p": [1, 2], "h": [3, 4]}, {"a": [5, 6], "b": [7, 8]})
    assert (sent.target, sent.headers["h"]) == ("/v1/1%7C2", "3 4")
    assert parse_qs(sent.body.decode()) == {"a": ["5,6"], "b": ["7", "8"]}
    encoding = {"a": {"explode": False}, "b": {"style": "pipeDelimited"}, "c": {"style": "form"}}
    content = {"application/x-www-form-urlencoded": {"encoding": encoding}}
    await open_spec(desk, api, one("post", requestBody={"content": content}))
    sent = await send(desk, api, "op", body={"a": [1, 2], "b": [3, 4], "c": {"R": 5}, "d": [6, 7], "e": {"G": 8}})
    assert parse_qs(sent.body.decode()) == {"a": ["1,2"], "b": ["3|4"], "R": ["5"], "d": ["6", "7"], "e": ['{"G": 8}']}


async def test_what_the_owner_adds_neither_hides_a_parameter_nor_can_be_overridden(desk, api):
    parameters = [{"name": name, "in": place, "schema": {}} for name, place in [("user", "cookie"), ("f", "query")]]
    keys = 'headers = { cookie = "s=1", accept = "text/csv" }\nquery.tenant = "ours"\nbind.user = "asker.id"'
    await open_spec(desk, api, one("get", parameters=parameters), keys)
    api.answer = lambda it: asyncio.sleep(0, web.json_response([it.headers.getall(n) for n in ("Cookie", "Accept")]))
    assert (await desk.use("api", {"operation": "op"})).endswith('[["s=1; user=ada-id"], ["text/csv"]]')
    assert "tenant is filled in for you" in await desk.use(
        "api", {"operation": "op", "parameters": {"f": {"tenant": "x"}}}
    )
    assert [each.target for each in api.received] == ["/v1/x?tenant=ours"]


async def test_a_binding_holds_in_a_filter_that_the_model_leaves_out(desk, api):
    where = {"type": "object", "properties": {"requester": {"type": "string"}, "status": {}}}
    in_query = {"parameters": [{"name": "f", "in": "query", "style": "deepObject", "schema": where}]}
    in_body = {"requestBody": {"content": {"application/json": {"schema": {"properties": {"f": where}}}}}}
    paths = {"/x": {"get": in_query, "post": in_body, "patch": in_body}}
    await open_spec(desk, api, {"paths": paths}, 'bind.requester = "asker.email"')
    own = "f%5Brequester%5D=ada%40example.com"
    assert (await send(desk, api, "GET /x")).target == f"/v1/x?{own}"
    assert (await send(desk, api, "GET /x", {"f": {"status": "open"}})).target == f"/v1/x?f%5Bstatus%5D=open&{own}"
    assert (await send(desk, api, "POST /x")).json == {"f": {"requester": ADA.email}}
    assert (await send(desk, api, "PATCH /x", body={"a": 1})).json == {"a": 1}


async def test_the_habits_of_real_descriptions(desk, api):
    fields = {
        "price": {"type": "number", "multipleOf": 0.01},
        "state": {"type": "string", "enum": ["open"], "nullable": True},
        "owner": {"allOf": [{"type": "object"}], "nullable": True},
        "count": {"type": "int", "description": 5},
        "pair": {"items": [{"type": "string"}]},
    }
    content = {"application/json": {"schema": {"properties": fields}}}
    form = {"application/x-www-form-urlencoded": {"encoding": {"items": {"style": "deepObject"}}}}
    paths = {
        "/json": {"post": {"operationId": 1, "requestBody": {"content": content}}},
        "/form": {"post": {"operationId": "form", "requestBody": {"content": form}}},
        "/x?kind=user&q={q}#List": {"get": {"operationId": "list"}},
    }
    await open_spec(desk, api, {"paths": paths})
    body = {"price": 19.99, "state": None, "owner": None, "count": 1, "pair": ["a"]}
    assert (await send(desk, api, "1", body=body)).json == body
    refused = await desk.use("api", {"operation": "1", "body": {"price": 19.995}})
    assert "19.995 is not a multiple of 0.01" in refused
    sent = await send(desk, api, "form", body={"items": [{"price": "p1"}], "note": "a"})
    assert parse_qs(sent.body.decode()) == {"items[0][price]": ["p1"], "note": ["a"]}
    assert (await send(desk, api, "list", {"q": "a&b"}, body={})).target == "/v1/x?kind=user&q=a%26b"


async def test_a_value_cannot_leave_its_place(desk, api):
    parameters = [{"name": name, "in": place, "schema": {}} for name, place in [("h", "header"), ("k", "cookie")]]
    await open_spec(desk, api, one("get", "/x/{id}", parameters=parameters))
    for wrong in [{"id": ".."}, {"id": "../admin"}, {"id": "..;"}, {"id": ""}, {"id": 1, "h": "a\r\nX-Admin: 1"}]:
        assert (await desk.use("api", {"operation": "op", "parameters": wrong})).startswith("Error: ")
    assert not api.received
    headers = (await send(desk, api, "op", {"id": 1, "h": [1, 2], "k": "a; admin=1"})).headers
    assert (headers["h"], headers["Cookie"]) == ("1,2", "k=a%3B%20admin%3D1")


async def test_every_real_description_loads_and_each_operation_has_a_signature(desk, api):
    folder = shared_data("openapi")
    for entry in map(json.loads, (folder / "index.jsonl").read_text().splitlines()):
        await open_spec(desk, api, folder / entry["file"])
        expert = desk.expert("api")
        assert (len(expert.operations), list(desk.refreshed["api"].problems)) == (entry["operations"], [])
        assert all(name in expert._signatures.of(operation, 1000) for name, operation in expert.operations.items())


@pytest.mark.parametrize(
    ("file", "statuses"),
    [
        ("petstore-swagger-2.0.json", "status=sold&status=pending"),
        ("petstore-3.0.json", "status=sold&status=pending"),
        ("petstore-3.0.yaml", "status=sold"),
    ],
)
async def test_the_petstore_in_each_version(desk, api, file, statuses):
    await open_spec(desk, api, shared_data(f"openapi/{file}"))
    status = ["sold", "pending"] if "&" in statuses else "sold"
    assert (await send(desk, api, "findPetsByStatus", {"status": status})).target == f"/v1/pet/findByStatus?{statuses}"
    pet = {"name": "Bjørn", "photoUrls": []}
    added = await send(desk, api, "addPet", body=pet)
    assert (added.method, added.json, added.headers["Content-Type"]) == ("POST", pet, "application/json")
    assert "'photoUrls' is a required" in await desk.use("api", {"operation": "addPet", "body": {"name": "x"}})
    if file.endswith(".json"):
        assert (await send(desk, api, "updatePetWithForm", {"petId": 7}, {"name": "a&b"})).body == b"name=a%26b"
        upload = await send(desk, api, "uploadFile", {"petId": 7}, {"additionalMetadata": "ø"})
        assert upload.headers["Content-Type"].startswith("multipart/form-data; boundary=")
        assert 'name="additionalMetadata"\r\n\r\nø\r\n' in upload.body.decode()


async def test_calls_to_the_other_real_descriptions(desk, model, api):
    await open_spec(desk, api, shared_data("openapi/kraken.json"))
    candles = await send(desk, api, "getOHLCData", {"pair": "XBT/USD", "interval": 60})
    assert candles.target == "/v1/public/OHLC?pair=XBT%2FUSD&interval=60"
    assert parse_qs((await send(desk, api, "getLedgers", body={"nonce": 1, "asset": "a,b"})).body.decode()) == {
        "nonce": ["1"],
        "asset": ["a,b"],
    }
    await open_spec(desk, api, shared_data("openapi/museum-3.1.yaml"))
    hours = await send(desk, api, "getMuseumHours", {"startDate": "2027-02-01"})
    assert hours.target == "/v1/museum-hours?startDate=2027-02-01"
    await open_spec(desk, api, shared_data("openapi/discord-3.1.json"))
    reaction = await send(
        desk, api, "add_my_message_reaction", {"channel_id": "1", "message_id": "2", "emoji_name": "👍"}
    )
    assert (reaction.method, reaction.target) == ("PUT", "/v1/channels/1/messages/2/reactions/%F0%9F%91%8D/@me")
    assert (await send(desk, api, "create_message", {"channel_id": "1"}, {"content": "Hi"})).json == {"content": "Hi"}
    assert "- list_guild_bans (" in await desk.use("api_find", {"query": "who is banned"})
    assert "answers: [" in await desk.use("api_find", {"query": "create_message"})
    model.will("Looking.")
    await desk.ask("Create a message with a poll in the channel")
    briefing = model.requests[-1].last
    assert "- create_message " in briefing and estimate_tokens(briefing) < 4000


async def test_circular_references_are_checked_to_any_depth(desk, api):
    node = {"type": "object", "properties": {"name": {"type": "string"}, "children": {"$ref": "#/components/all"}}}
    components = {"node": node, "all": {"type": "array", "items": {"$ref": "#/components/node"}}}
    components["self"] = {"$ref": "#/components/self"}
    components["kin"] = {"allOf": [{"$ref": "#/components/kin"}, {"$ref": "#/components/node"}]}
    node["properties"] |= {"odd": {"$ref": "#/components/self"}, "kin": {"$ref": "#/components/kin"}}
    node["properties"]["far"] = {"$ref": f"{api.url}/other.json"}
    spec = one("post", requestBody={"content": {"application/json": {"schema": {"$ref": "#/components/node"}}}})
    await open_spec(desk, api, spec | {"components": components})
    assert "bundle it into one file" in desk.refreshed["api"].problems[0]
    wrong = {"operation": "op", "body": {"children": [{"children": [{"name": 1}]}]}}
    assert "body.children.0.children.0.name: 1 is not of type 'string'" in await desk.use("api", wrong)
    tree = {"children": [{"children": [{"name": "leaf"}]}], "far": 1, "odd": 1, "kin": {"name": "x"}}
    assert (await send(desk, api, "op", body=tree)).json == tree
    assert not api.received


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_yaml_as_windows_saves_it_and_words_that_yaml_once_took_for_other_things(desk, api, encoding):
    spec = "swagger: 2.0\npaths:\n /x:\n  get:\n   parameters:\n   - {name: on, in: query, enum: [NO, 2024-01-01, 012]}"
    (desk.folder / "spec.yaml").write_text(spec, encoding=encoding, newline="\r\n")
    await open_spec(desk, api, "spec.yaml")
    for value in ("NO", "2024-01-01", "012"):
        assert (await send(desk, api, "GET /x", {"on": value})).target == f"/v1/x?on={value}"


async def test_a_description_at_an_address_cannot_send_calls_elsewhere(desk, api):
    api.answer = {"openapi": "3.1.0", "servers": [{"url": f"{api.url}/elsewhere"}]} | one("get")
    await open_spec(desk, api, f"{api.url}/openapi.json", 'query.key = "a key/1"')
    assert (await send(desk, api, "op")).target == "/v1/x?key=a%20key%2F1"


@pytest.mark.parametrize("send_as", ["form", "basic"])
async def test_an_oauth_token_is_kept_and_renewed_when_refused(desk, model, api, helpdesk, send_as):
    swap = {"https://login.example.com": api.url, "${HELPDESK_SECRET}": SECRET}
    config = f'{helpdesk}{example("apis.md", "OAuth client credentials", swap=swap)}send_as = "{send_as}"'
    await desk.open(config)
    revoked = []

    async def guarded(request):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        return web.json_response({"you": token}, status=401 if token in revoked else 200)

    api.answer = guarded
    assert [await desk.use("helpdesk", LIST) for _ in range(2)] == ['HTTP 200\n{"you": "(secret)"}'] * 2
    revoked += api.tokens
    assert (await desk.use("helpdesk", LIST)).startswith("HTTP 200")
    assert len(api.tokens) == 2
    await desk.open(config.replace(SECRET, "wrong"))
    assert "sign-in service refused this bot's credentials" in await desk.use("helpdesk", LIST)
    await desk.open(config.replace('"tickets"', '"payroll"'))
    assert (await desk.use("helpdesk", LIST)).endswith("sign-in service answered HTTP 400 (invalid_scope)")


async def test_replies_are_cut_with_a_notice_and_failures_are_named(desk, api, helpdesk):
    await desk.open(helpdesk)
    for answer, told in [
        ({"items": [{"id": n} for n in range(9000)], "total": 9000}, '200 of 9,000 items are shown.)"], "total": 9000'),
        ({"value": [], "@odata.nextLink": "/2"}, "there are more pages"),
        ({"items": [], "paging": {"has_more": True}}, "there are more pages"),
        ({"issues": [1], "startAt": 0, "total": 500}, "there are more pages"),
        ({"data": [1], "meta": {"total_count": 2}}, "there are more pages"),
        (respond(status=403, text="needs the scope tickets.read"), "needs the scope tickets.read"),
        (respond(text="[]", headers={"Link": '</2>; rel="next"'}), "there are more pages"),
        (respond(text="x" * 6_000_000), "(Cut: only 12,000"),
        (respond(text='{"total": 12345678901234567.89}'), "12345678901234567.89"),
        (respond(body=b"png", content_type="image/png"), "a file (image/png) that cannot be shown"),
        (respond(status=422, text="status is wrong"), "Error: HTTP 422\nstatus is wrong"),
        (respond(status=412, text="the ticket has changed"), "Error: HTTP 412\nthe ticket has changed"),
        (respond(text="[1, 2]", headers={"X-Total-Count": "90"}), "there are more pages"),
        (respond(status=202, headers={"Location": "/jobs/7"}), "HTTP 202\nLocation: /jobs/7"),
        ({"article": "word " * 3000}, "(Cut: only 10,000 of 15,000 characters"),
        (respond(status=429), "rate limit"),
        (respond(status=503), "the API answered HTTP 503"),
        (respond(status=302, headers={"Location": "/elsewhere"}), "redirects elsewhere"),
    ]:
        api.answer = answer
        result = await desk.use("helpdesk", LIST)
        assert told in result and len(result) < 12_500
    assert not [each for each in api.received if "elsewhere" in each.target]
    for api.answer in ({"items": [1], "total": 500}, {"items": [1], "total": 1, "page": 1}):
        assert "more pages" not in await desk.use("helpdesk", LIST)


async def test_only_credentials_are_blanked_out_of_a_reply(desk, api, monkeypatch):
    monkeypatch.setenv("WORD", "from-outside")
    plain = {"Api-Version": "2022-06-28", "X-Tenant": "contoso"}
    secret = {"X-Api-Key": "sesame", "X-Word": "${WORD}", "X-Access": "c2VzYW1l9f8e7d"}
    await open_spec(desk, api, one("get"), "".join(f"headers.{k} = '{v}'\n" for k, v in (plain | secret).items()))
    api.answer = ["2022-06-28", "ada@contoso.com", "sesame", "from-outside", "c2VzYW1l9f8e7d"]
    told = await desk.use("api", {"operation": "op"})
    assert json.loads(told.removeprefix("HTTP 200")) == [*api.answer[:2], *["(secret)"] * 3]


async def test_a_credential_is_blanked_out_however_the_reply_escapes_it(desk, api):
    await open_spec(desk, api, one("get"), "headers.X-Api-Key = 'ab+cd/ef12=='")
    for echo in (r"ab\u002Bcd/ef12==", r"ab+cd\/ef12\u003d\u003d", "ab%2bcd%2Fef12%3D%3D"):
        api.answer = respond(text=f'["{echo}"]', content_type="application/json")
        assert await desk.use("api", {"operation": "op"}) == 'HTTP 200\n["(secret)"]'


async def test_a_credential_of_several_words_is_blanked_out_whole(desk, api):
    await open_spec(desk, api, one("get"), "query.api_key = 'open sesame 42'")
    api.answer = ["open sesame 42", "open%20sesame%2042", "open+sesame+42"]
    assert json.loads((await desk.use("api", {"operation": "op"})).removeprefix("HTTP 200")) == ["(secret)"] * 3


async def test_a_change_whose_outcome_is_not_known_says_so_and_is_not_sent_again(desk, api):
    async def drop(request):
        request.transport.close()
        return web.Response()

    await open_spec(desk, api, one("put"))
    for answer, told in [
        ({}, "HTTP 200"),
        (drop, "not known whether this was carried out"),
        (respond(status=504), "not known whether this was carried out"),
        (respond(status=303, headers={"Location": "/x/1"}), "took the request"),
    ]:
        api.answer, api.received = answer, []
        assert told in await desk.confirm(await desk.propose("api", {"operation": "op"}))
        assert len(api.received) == 1


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"helpdesk.yaml"', '"helpdesk.yml"', 'spec: no file "helpdesk.yml" (did you mean "helpdesk.yaml"?)'),
        ('"helpdesk.yaml"', '"askdesk.toml"', "spec: is n"),
        ('"listTickets"', '"listTicket"', 'operations: none is "listTicket" (did you mean "listTickets"?)'),
        ("requester =", "requestor =", 'bind.requestor: no operation takes it (did you mean "requester"?)'),
        ("asker.email", "asker.mail", "bind.requester: should be 'asker.email'"),
        ("/api", "/api?key=1", "base_url: should hold no query"),
    ],
)
async def test_a_mistake_names_its_key_and_fix(desk, helpdesk, right, wrong, message):
    with pytest.raises(ConfigError) as raised:
        await desk.open(helpdesk.replace(right, wrong))
    assert f"askdesk.toml: experts.helpdesk.{message}" in str(raised.value)


async def test_schemas_that_all_refer_to_each_other_still_give_a_short_briefing(desk, model, api):
    every = {f"s{n}": {"$ref": f"#/components/s{n}"} for n in range(60)}
    components = {name: {"properties": every, "allOf": [{"$ref": "#/components/any"}]} for name in every}
    components["any"] = {"anyOf": list(every.values())[:3]}
    spec = one("post", summary="Order tents", requestBody={"content": {"application/json": {"schema": every["s0"]}}})
    await open_spec(desk, api, spec | {"components": components})
    model.will("Looking.")
    await desk.ask("Order tents")
    assert "s59?: object" in model.requests[0].last and len(model.requests[0].last) < 8000
