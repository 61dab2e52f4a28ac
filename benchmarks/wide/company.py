"""A company with an expert of every kind, at any size, and a question for each with the call that answers it."""

import json
import random
import re
import sqlite3
import sys
from contextlib import closing

from tests.experts.company import write_company
from tests.fakes.model import call
from tests.needs import ROOT

DOCUMENTS, TABLES, ROWS, TOOLS, EARLIER_TURNS = 100, 20, 20_000, 20, 10
"""The usual size."""
ANSWER = "Here it is."

_SERVER = """
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("stock")
for name, description in {tools}.items():
    def tool(item: str) -> int:
        return 12
    server.tool(name, description=description, annotations=ToolAnnotations(read_only_hint=True))(tool)
server.run()
"""


def questions(n):
    """For each kind: the message, and the model's call or else None. `n` keeps them from repeating."""
    return {
        "documents": (f"What is the hotel limit when I travel for {n} nights?", None),
        "sql": (
            f"How many orders had a total above {n}00 euros?",
            call("sqlsearch", sql=f"SELECT COUNT(*) AS n FROM orders WHERE total > {n}00", say="There were {n}."),
        ),
        "sql, saved, with a chart": (f"What were the top {n} products in 2025?", None),
        "table": (
            f"How much of the budget is in amounts above {n}?",
            call("budget", sql=f"SELECT SUM(amount) AS n FROM budget WHERE amount > {n}", say="It is {n}."),
        ),
        "calculator": (f"What is {n}% of 400?", None),
        "web": (f"Search the web for an Italian restaurant for {n}", call("bing", query=f"italian for {n}")),
        "wikipedia": (f"What does Wikipedia say on Nobel prize {n}?", call("wikipedia", query="Nobel Prize")),
        "openapi": (
            f"What are the exchange rates for {n} euros?",
            call("rates", operation="getRates", parameters={"base": "EUR"}),
        ),
        "python": (f"Run Python code to sort {n} numbers", call("python", code=f"sorted(range({n}))")),
        "function": (f"Get the list price of product {n}", call("get_price", product="Varde 2")),
        "mcp": (f"How many tents are in stock in warehouse {n}?", call("stock_count", item="tent")),
        "agent": (f"@chatgpt name {n} colours", None),
        "program": ("purchase", None),
    }


def write(folder, times, services):
    """Gives the config, which lacks only its model."""
    config, chance = write_company(folder, **services), random.Random(1)
    words = re.findall("[a-z]{3,}", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"))

    def phrase(count, between=" "):
        return between.join(chance.sample(words, count))

    for number in range(DOCUMENTS * times):
        sections = (f"## {phrase(3)}\n\n{' '.join(f'{phrase(12).capitalize()}.' for _ in range(6))}" for _ in range(3))
        (folder / "docs" / f"note-{number}.md").write_text("\n\n".join(sections), encoding="utf-8")
    with closing(sqlite3.connect(folder / "sales.db")) as database, database:
        for number in range(TABLES * times):
            name = f"{phrase(2, '_')}_{number}"
            database.execute(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, {phrase(2, '_')} TEXT, figure REAL)")
            database.executemany(f"INSERT INTO {name} VALUES (?, ?, ?)", [(at, phrase(2), at) for at in range(50)])
    rows = (f"{phrase(1)},{chance.randrange(1000)}\n" for _ in range(ROWS * times))
    (folder / "budget.csv").write_text("item,amount\n" + "".join(rows), encoding="utf-8")
    tools = {f"{phrase(2, '_')}_{number}": phrase(10) for number in range(TOOLS * times - 1)}
    tools["count"] = "How many of an item are in stock in a warehouse."
    (folder / "stock.py").write_text(_SERVER.format(tools=tools), encoding="utf-8")
    return f"""{config}
[experts.budget]
kind = "table"
path = "budget.csv"
[experts.stock]
kind = "mcp"
command = [{json.dumps(sys.executable)}, "stock.py"]
[limits]
messages_per_minute = 100_000
"""
