import json
from textwrap import dedent

import pytest

from askdesk.errors import ConfigError
from tests.desk import ADA, BEN, VISITOR
from tests.fakes.model import Say
from tests.manual import example

ANYONE = 'audience = "public"'


async def open_function(desk, source, keys="", target="mine.py:it"):
    (desk.folder / "mine.py").write_text(dedent(source), encoding="utf-8")
    await desk.open(f'[bot]\nembeddings = "none"\n[experts.mine]\nkind = "function"\ntarget = "{target}"\n{keys}')


async def test_the_manuals_functions_sync_and_async(desk, model, api):
    await desk.open(example("functions.md", "A function", desk.folder, {"https://api.coingecko.com": api.url}))
    split = await desk.use("address", {"address": "ada@example.com"})
    assert json.loads(split) == {"user": "ada", "domain": "example.com"}
    assert model.requests[0].body["tools"][0]["function"] == {
        "name": "address",
        "description": "Split a mail address into its user and its domain.",
        "parameters": {
            "type": "object",
            "properties": {"address": {"type": "string"}},
            "required": ["address"],
            "additionalProperties": False,
        },
    }
    assert await desk.use("address", {"address": "ada"}) == "Error: that is not a mail address"
    api.answer = {"bitcoin": {"usd": 61234.5}}
    assert json.loads(await desk.use("price", {"coin": "bitcoin"})) == api.answer
    assert api.received[0].target == "/api/v3/simple/price?ids=bitcoin&vs_currencies=usd"


async def test_the_manuals_booking_is_bound_to_the_asker_and_waits_for_them_over_a_restart(desk, model):
    await desk.open(example("functions.md", "Acting for the asker", desk.folder))
    question = await desk.propose("leave", {"first_day": "2027-07-05", "days": 3})
    assert "employee" not in json.dumps(model.requests[0].body["tools"])
    assert all(part in question.text for part in ("book_leave", "2027-07-05", "`3`", ADA.email))
    await desk.restart()
    assert await desk.confirm(question) == "Booked 3 days from 05 July for ada@example.com."
    forged = await desk.use("leave", {"first_day": "2027-07-05", "days": 3, "employee": BEN.email})
    assert forged.startswith("Error: bad arguments. employee")


async def test_a_confirmed_function_runs_once_and_a_cancelled_one_never(desk):
    source = """
    from pathlib import Path
    def it(word: str):
        "Writes."
        with open(Path(__file__).with_name("log"), "a") as log:
            log.write(word)
    """
    await open_function(desk, source, "confirm = true")
    await desk.ask((await desk.propose("mine", {"word": "no"})).choices[1])
    question = await desk.propose("mine", {"word": "yes"})
    assert await desk.confirm(question) == "Done."
    await desk.ask(question.choices[0])
    assert (desk.folder / "log").read_text() == "yes"


async def test_the_asker_parameter_cannot_be_forged(desk):
    await open_function(desk, 'def it(asker, **more):\n "Who."\n return asker.verified_id')
    assert await desk.use("mine", {}, BEN) == "ben-id"
    assert "bad arguments. asker" in await desk.use("mine", {"asker": {"verified_id": "ada-id"}}, BEN)


async def test_a_binding_that_is_not_known_stops_the_call(desk):
    await open_function(desk, 'def it(who: str):\n "Who."\n return "ran"', f'bind.who = "asker.email"\n{ANYONE}')
    assert "needs the asker's email" in await desk.use("mine", {}, VISITOR)


async def test_arguments_arrive_as_the_types_say(desk):
    source = """
    from __future__ import annotations
    import enum, functools
    from typing import Annotated
    from pydantic import BaseModel, Field
    class Size(enum.Enum):
        S = "small"
    class Line(BaseModel):
        count: int
    @functools.cache
    def cached(n: int):
        "Doubles."
        return n * 2
    def order(size: Size, /, lines: list[Line], json: Annotated[int, Field(description="Copies", gt=0)] = 1):
        "Orders."
        return [size.name, lines[0].count, json]
    it = [order, cached]
    """
    await open_function(desk, source)
    assert await desk.use("mine_order", {"size": "small", "lines": [{"count": "2"}]}) == '["S", 2, 1]'
    assert "json: Input should be greater" in await desk.use("mine_order", {"size": "small", "lines": [], "json": 0})
    assert await desk.use("mine_cached", {"n": 4}) == "8"


async def test_sync_functions_leave_the_loop_free(desk, model):
    source = """
    import threading
    both = threading.Barrier(2, timeout=30)
    def it(n: int):
        "Returns only when another call is running too."
        both.wait()
        return "met"
    """
    await open_function(desk, source)
    model.will(Say(calls=[("mine", {"n": 1}), ("mine", {"n": 2})]), "Both.")
    await desk.ask("Go")
    assert model.requests[1].messages[-2:] == [("tool", "met")] * 2


async def test_functions_that_print_and_hang_spoil_neither_the_json_nor_the_exit(desk, model):
    source = """
    import threading
    from langchain_core.tools import tool
    def wait():
        "Never returns."
        print("waiting")
        threading.Event().wait()
    it = [wait, tool("as_tool")(wait)]
    """
    await open_function(desk, source, "timeout = 0.2")
    model.will(Say(calls=[("mine_wait", {}), ("mine_as_tool", {})]), "Too slow.")
    status, out, error = await desk.run("ask", "--json", "Go")
    assert (status, json.loads(out)["text"], error.count("waiting")) == (0, "Too slow.", 2)


async def test_langchain_tools_of_each_style(desk, model):
    source = '''
    from typing import Annotated
    from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, Tool, ToolException, tool
    @tool
    def greet(word: str, who: Annotated[str, InjectedToolArg]) -> str:
        """Greets."""
        if not word:
            raise ToolException("say something")
        return f"{word} {who}"
    class Shout(BaseTool):
        name: str = "shout"
        description: str = "Shouts."
        def _run(self, text: str) -> str:
            return text.upper()
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    double = StructuredTool(name="double", description="Doubles.", args_schema=schema, func=lambda n: n * 2)
    @tool
    async def later(n: int) -> int:
        "Adds one."
        return n + 1
    it = [greet, Shout(), Tool("Back words", lambda text: text[::-1], "Reverses."), double, later]
    '''
    await open_function(desk, source, 'bind.who = "asker.name"')
    assert await desk.use("mine_greet", {"word": "Hei"}) == "Hei Ada"
    assert await desk.use("mine_greet", {"word": ""}) == "Error: say something"
    assert "bad arguments" in await desk.use("mine_greet", {"word": "Hei", "who": "Ben"})
    assert await desk.use("mine_shout", {"text": "hei"}) == "HEI"
    assert await desk.use("mine_double", {"n": 2}) == "4"
    assert await desk.use("mine_later", {"n": 2}) == "3"
    (only,) = model.requests[0].body["tools"][2]["function"]["parameters"]["required"]
    assert await desk.use("mine_Back_words", {only: "abc"}) == "cba"


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("raise KeyError('key=hunter2')", "Error: mine failed: it raised KeyError"),
        ("raise SystemExit('hunter2')", "Error: mine failed: it raised SystemExit"),
        ("raise TimeoutError", "Error: mine failed: it raised TimeoutError"),
        ("return None", "It ran, and returned None."),
        ("yield 7", "[7]"),
        ("await __import__('asyncio').Event().wait()", "did not finish in 0.5 s"),
        ("return list(range(100_000))", "(Cut: only 200 of 100,000 items are shown.)"),
        ("return 'x' * 1_000_000", "(Cut: only 12,000 of 1,000,000 characters are shown.)"),
    ],
)
async def test_a_function_that_misbehaves(desk, caplog, body, told):
    await open_function(desk, f'async def it():\n "Does."\n {body}', "timeout = 0.5" if "wait" in body else "")
    result = await desk.use("mine", {})
    assert told in result
    assert "hunter2" not in result


@pytest.mark.parametrize(
    ("source", "target", "keys", "message"),
    [
        ("", "mine.py", "", "target: should name a file or module and a function"),
        ("", "mien.py:it", "", 'target: no file "mien.py" (did you mean "mine.py"?)'),
        ("def price(): 'P.'", "mine.py:prise", "", 'has no "prise" (did you mean "price"?)'),
        ("import nothing_such", "mine.py:it", "", "cannot be loaded: ModuleNotFoundError"),
        ("def it(): pass", "mine.py:it", "", "it has no docstring"),
        ("it = 3", "mine.py:it", "", "name a function"),
        ("def a(): 'A.'\nit = [a, a]", "mine.py:it", "", "two are called a"),
        ("it = []", "mine.py:it", "", "is an empty list"),
        ("import io\ndef it(f: io.StringIO): 'D.'", "mine.py:it", "", "a parameter that JSON cannot carry"),
        ("def it(email): 'D.'", "mine.py:it", "bind.emial = 'asker.email'", '(did you mean "email"?)'),
        ("", "langchain_core.tools:Tool", "", "make an instance"),
    ],
)
async def test_a_mistake_names_its_key_and_fix(desk, source, target, keys, message):
    with pytest.raises(ConfigError, match=r"^askdesk\.toml: experts\.mine\.") as raised:
        await open_function(desk, source, keys, target)
    assert message in str(raised.value)


async def test_a_tuple_is_offered_with_the_items_that_providers_insist_on(desk, model):
    await open_function(desk, 'def it(at: tuple[float, float]):\n "Adds."\n return sum(at)')
    assert await desk.use("mine", {"at": [1, 2]}) == "3.0"
    assert "items" in model.requests[0].body["tools"][0]["function"]["parameters"]["properties"]["at"]


async def test_a_default_may_be_a_pydantic_field(desk, model):
    source = """
    from pydantic import Field
    def it(item: str = Field(description="What to count"), shelf: int = Field(3, gt=0)):
        "Counts."
        return [item, shelf]
    """
    await open_function(desk, source)
    assert await desk.use("mine", {"item": "tent"}) == '["tent", 3]'
    assert "What to count" in str(model.requests[0].body["tools"])
    assert "item: Field required" in await desk.use("mine", {})
