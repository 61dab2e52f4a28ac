import sys

import pytest

from tests.desk import BEN
from tests.fakes.embeddings import FakeEmbeddings
from tests.fakes.model import call
from tests.process import serving

THINGS = ["stove", "boot", "rope", "lamp"] + [f"part{n}" for n in range(36)]
VERBS = ["weigh", "price", "repair", "order", "locate"]
SOURCE = "".join(f'def {v}_{t}():\n "Will {v} a {t}."\n return "{v} {t} done"\n' for t in THINGS for v in VERBS)
CONFIG = """
[experts.shop]
kind = "function"
target = "shop.py:every"

[experts.docs]
kind = "notes"
pages = { hotel = "Hotels cost 180." }

[experts.vault]
kind = "function"
target = "shop.py:price_stove"
users = ["ada-id"]
"""


@pytest.fixture(autouse=True)
def shop(desk):
    (desk.folder / "shop.py").write_text(f"{SOURCE}every = [f for f in globals().values() if callable(f)]")


async def test_of_200_tools_those_that_fit_are_offered_and_others_can_be_found(desk, model):
    await desk.open(f'[bot]\nembeddings = "none"\n{CONFIG}')
    model.will(call("find_tools", need="weigh a lamp"), call("shop_weigh_lamp"), "Done.", "Again.")
    await desk.ask("What is the price of a stove at the hotel?", BEN)
    first, second, third = model.requests
    assert len(first.all_tools) == 10 and {"shop_price_stove", "docs", "find_tools"} <= set(first.tools)
    assert "shop_weigh_lamp" in set(second.tools) - set(first.tools)
    assert third.last == "weigh lamp done"
    assert "vault" not in str([each.body for each in model.requests])
    await desk.ask("Once more, please", BEN)
    assert "shop_weigh_lamp" in model.requests[3].tools


async def test_a_database_whose_tables_fit_is_offered_among_200_tools(desk, model):
    (desk.folder / "returns.csv").write_text("customer,refund\nAda,12\nBen,30\n")
    await desk.open(f'[bot]\nembeddings = "none"\n{CONFIG}[experts.ledger]\nkind = "table"\npath = "returns.csv"')
    model.always = "Yes."
    await desk.ask("Which customer got the largest refund on an order?")
    assert "ledger" in model.requests[-1].tools
    await desk.ask("Can you repair my rope?")
    assert "ledger" not in model.requests[-1].tools


@pytest.mark.parametrize("status", [200, 400])
async def test_tools_are_embedded_once_and_keywords_do_while_that_model_is_out(desk, model, monkeypatch, status):
    async with FakeEmbeddings() as embeddings:
        embeddings.status = status
        monkeypatch.setenv("OPENAI_BASE_URL", f"{embeddings.url}/v1")
        await desk.open(f'[bot]\nembeddings = "openai:small"\n{CONFIG}')
        await desk.brain.warm_up()
        assert len(embeddings.embedded) == (202 if status == 200 else 0)
        model.always = "Yes."
        for thing in ("rope", "boot"):
            await desk.ask(f"Can you repair my {thing}?")
            assert f"shop_repair_{thing}" in model.requests[-1].tools
        assert len(embeddings.embedded) == (202 + 2 if status == 200 else 0)


async def test_a_server_has_embedded_its_tools_by_the_time_it_is_ready(desk):
    desk.write('[bot]\nembeddings = "openai:small"\n[experts.shop]\nkind = "function"\ntarget = "shop.py:every"')
    async with (
        FakeEmbeddings() as embeddings,
        serving(sys.executable, "-m", "cli", "serve", folder=desk.folder, OPENAI_BASE_URL=f"{embeddings.url}/v1"),
    ):
        assert len(embeddings.embedded) == 200
