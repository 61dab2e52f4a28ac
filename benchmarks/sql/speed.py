"""Time and memory, counting the worker processes too.

python -m benchmarks.sql.speed turn               CPU for a small SQL turn
python -m benchmarks.sql.speed file [MEGABYTES]   a generated CSV file, 1,000 MB unless told
python -m benchmarks.sql.speed saved [MEGABYTES]  the same, as a German Excel saves it, under a title
python -m benchmarks.sql.speed tables [COUNT]     a database of many tables, 1,000 unless told
"""

import asyncio
import sqlite3
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
import psutil

from askdesk.expert import Turn
from askdesk.sample import sales
from benchmarks.datasets import MEMBER
from benchmarks.sql.sources import bench_on
from tests.fakes.model import FakeModel, call

ROWS = """SELECT i AS order_id, DATE '2018-01-01' + (i // 5000)::INT AS day, 'Region ' || hash(i, 1) % 12 AS region,
'Customer ' || hash(i, 2) % 200000 AS customer, 'Product ' || hash(i, 3) % 3000 AS product,
lpad((hash(i, 4) % 99999)::TEXT, 5, '0') AS zip, hash(i, 5) % 50 + 1 AS units,
(hash(i, 6) % 1000000 / 100)::DECIMAL(9, 2) AS amount, ['web', 'shop', 'phone'][1 + (hash(i, 7) % 3)::INT] AS channel,
md5(i::TEXT)[:16] AS reference FROM range({}) AS _(i)"""
ROW_BYTES = 95
GERMAN = "SELECT * REPLACE (strftime(day, '%d.%m.%Y') AS day, replace(amount::TEXT, '.', ',') AS amount) FROM ({})"
AGGREGATES = [
    "SELECT SUM(amount) FROM sales",
    "SELECT region, year(day), SUM(amount), AVG(units) FROM sales WHERE channel = 'web' GROUP BY ALL",
    "SELECT customer, SUM(amount) FROM sales GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
]
SMALL = """SELECT SUM(o.total) AS sales FROM orders o JOIN customers c ON c.id = o.customer_id
WHERE c.country = 'Norway' AND o.ordered_on >= '2025-01-01' AND o.id > {}"""


def processes():
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def cpu():
    """Of this process, its workers, and those that have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in processes())


@contextmanager
def measured(label):
    peak, done, started, used = 0, threading.Event(), time.perf_counter(), cpu()

    def watch():
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in processes()))

    threading.Thread(target=watch).start()
    try:
        yield
    finally:
        done.set()
    print(f"{label}: {time.perf_counter() - started:.1f} s, {cpu() - used:.1f} s of CPU, {peak / 1e6:,.0f} MB at most")


def write_file(path, megabytes, as_saved):
    rows = ROWS.format(megabytes * 10**6 // ROW_BYTES)
    with closing(duckdb.connect()) as database:
        if not as_saved:
            return database.sql(rows).to_csv(str(path))
        database.sql(GERMAN.format(rows)).to_csv(str(path.with_suffix(".part")), sep=";")
    with path.with_suffix(".part").open("rb") as body, path.open("wb") as out:
        out.write("Umsätze;;;;;;;;;\n;;;;;;;;;\n".encode("cp1252"))
        out.writelines(body)
    return None


async def file(folder, megabytes=1000, *, as_saved=False):
    path = folder / "sales.csv"
    write_file(path, megabytes, as_saved)
    with measured(f"{path.stat().st_size / 1e6:,.0f} MB, with the queries"):
        started, used = time.perf_counter(), cpu()
        async with bench_on(path) as bench:
            print(f"Ready after {time.perf_counter() - started:.1f} s, {cpu() - used:.1f} s of CPU")
            for sql in AGGREGATES:
                before = cpu()
                answers = [(await bench.ask(sql))[-1] for _ in range(4)]
                assert all(each.tables for each in answers), answers[0].text
                first, *later = (each.elapsed_ms for each in answers)
                print(f"{first} ms at first, then {median(later)} ms, {(cpu() - before) / 4:.2f} s of CPU: {sql}")


async def saved(folder, megabytes=1000):
    await file(folder, megabytes, as_saved=True)


async def tables(folder, count=1000):
    with closing(sqlite3.connect(folder / "many.sqlite")) as database:
        for number in range(count):
            database.execute(f"CREATE TABLE ledger_{number} (id INTEGER PRIMARY KEY, day, shop_{number}, amount)")
            rows = ((row, f"2024-01-{row % 28 + 1:02}", f"Shop {row % 9}", row * 37 % 101) for row in range(100))
            database.executemany(f"INSERT INTO ledger_{number} VALUES (?, ?, ?, ?)", rows)
        database.commit()
    with measured(f"{count:,} tables of 100 rows"):
        async with bench_on(folder / "many.sqlite") as bench:
            started = time.process_time()
            briefing = await bench.expert.brief(Turn("What did Shop 3 sell in ledger 512?", MEMBER))
            print(
                f"A briefing: {(time.process_time() - started) * 1000:.1f} ms of CPU, {len(briefing.text):,} characters"
            )


async def per_turn(label, act, count, others=lambda: 0):
    for number in range(20):
        await act(number)
    before = cpu() - others()
    for number in range(count):
        await act(number)
    print(f"{label}: {(cpu() - others() - before) / count * 1000:.1f} ms of CPU")


async def turn(folder, count=300):
    from langchain_core.messages import convert_to_messages  # Its memory must not count in the other benchmarks.

    sales.create(folder / "sales.sqlite")
    question, say = "How much did we sell in Norway in 2025?", "We sold for €{sales}."
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def elsewhere(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    async def thread_time():
        return time.thread_time()

    model = elsewhere(FakeModel().__aenter__())
    model.always = lambda _: call("data", sql=SMALL.format(len(model.requests) % 9), say=say)
    async with bench_on(folder / "sales.sqlite", {"name": "openai:scripted", "base_url": f"{model.url}/v1"}) as bench:

        async def expert_alone(number):
            asked = Turn(question, MEMBER)
            await bench.expert.brief(asked)
            [reply] = [
                each async for each in bench.expert.call(asked, "data", {"sql": SMALL.format(number), "say": say})
            ]
            assert reply.tables

        async def whole_turn(_):
            assert (await bench.ask(question))[-1].tables

        await per_turn("The briefing, the checks, the query and the sentence", expert_alone, count)
        label = "The whole turn, with the brain, LangChain and the OpenAI client"
        await per_turn(label, whole_turn, count, lambda: elsewhere(thread_time()))
        sent = model.requests[-1]

        async def model_call(_):
            async for _ in bench.brain.model.stream(
                convert_to_messages(sent.messages), sent.body["tools"], may_call=True
            ):
                pass

        await per_turn("Of that, the model call alone", model_call, count, lambda: elsewhere(thread_time()))


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (turn, file, saved, tables)}
    if len(sys.argv) < 2 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        asyncio.run(benchmarks[sys.argv[1]](Path(scratch), *map(int, sys.argv[2:])))
