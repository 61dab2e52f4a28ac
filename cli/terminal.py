"""The brain in a terminal: opening it, and showing its events."""

import sys
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.table import Table as Grid
from rich.text import Text as Plain

from askdesk.asker import Asker
from askdesk.brain.brain import Brain
from askdesk.brain.message import Message
from askdesk.events import Done, Passage, Status, Step, Table, Text
from askdesk.figures import format_column
from askdesk.markdown import clip
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from cli.options import start_with
from cli.plain import harmless, one_line
from cli.progress import refresh_with_bars
from experts.opening import open_brain

_MOST_ROWS = 30


class Terminal:
    """A conversation that is kept in memory only."""

    def __init__(self, brain: Brain, records: Records, *, verbose: bool = False) -> None:
        self.brain = brain
        self.records = records
        self.verbose = verbose
        self.conversation = OpenConversation(records, Conversation(key="terminal"))
        self.console = Console(highlight=False, markup=False, emoji=False)
        self.choices: tuple[str, ...] = ()
        """Those of the question that waits for a reply."""

    def start_afresh(self) -> None:
        self.choices = ()
        self.conversation.edit(Conversation.start_afresh)

    def show(self, markdown: str) -> None:
        self.console.print(Markdown(harmless(markdown))) if self.console.is_terminal else print(harmless(markdown))

    async def answer(self, question: str, asker: Asker, *, quietly: bool = False) -> Done:
        styled = self.console.is_terminal and not quietly
        text, steps = "", []
        live = Live(console=self.console, transient=True)
        with live if styled else nullcontext():
            async with aclosing(self.brain.answer(Message(question), asker, self.conversation)) as events:
                async for event in events:
                    if isinstance(event, Status) and not text:
                        live.update(Plain(event.text, style="dim"))
                    elif isinstance(event, Step):
                        steps.append(event)
                    elif isinstance(event, Text) and not quietly:
                        piece = harmless(event.text)
                        text = piece if event.anew else text + piece
                        plain = "\n\n(That answer is withdrawn.)\n\n" if event.anew else piece
                        live.update(Markdown(text)) if styled else print(plain, end="", flush=True)
        assert isinstance(event, Done)
        self.choices = event.question.choices if event.question else ()
        await self.conversation.save()
        if not quietly:
            self.show(text) if styled else print()
            self._show_the_rest(event, asker.locale)
        if self.verbose:
            print(*map(_describe, [*steps, _total(event)]), sep="\n", file=sys.stderr)
        return event

    def _show_the_rest(self, done: Done, locale: str) -> None:
        for table in done.tables:
            self.console.print(_grid(table, locale))
            self.console.print(harmless(table.query), style="dim", soft_wrap=True)
        if done.citations:
            self.console.print()
        for citation in done.citations:
            passage = citation.passage
            line = f"[{citation.number}] {place_of(passage)} ({passage.url or passage.source})"
            self.console.print(harmless(line), style="dim", soft_wrap=True)
        if done.question and done.question.choices:
            self.console.print(harmless(" / ".join(done.question.choices)), style="bold")


@asynccontextmanager
async def open_terminal(config: Path | None, *, verbose: bool = False) -> AsyncIterator[Terminal]:
    async with open_brain(start_with(config)) as brain:
        await refresh_with_bars(brain.panel, briefly=True)
        store = SqliteStore()
        try:
            yield Terminal(brain, Records(store), verbose=verbose)
        finally:
            await store.close()


def place_of(passage: Passage) -> str:
    return " > ".join(filter(None, [passage.label, passage.heading]))


def _total(done: Done) -> Step:
    calls = f"model calls: {done.model_calls}"
    return Step("turn", "total", calls, done.elapsed_ms, False, done.input_tokens, done.output_tokens)


def _describe(step: Step) -> str:
    tokens = f", {step.input_tokens:,} tokens in, {step.output_tokens:,} out" if step.input_tokens else ""
    detail = one_line(step.detail, 300)
    return f"{step.elapsed_ms:>7,} ms  {step.expert} {step.action}{' FAILED' if step.failed else ''}{tokens}: {detail}"


def _grid(table: Table, locale: str) -> Grid:
    shown = table.rows[:_MOST_ROWS]
    grid = Grid(caption=table.describe_cut(len(shown)) or None)
    for place, column in enumerate(table.columns):
        grid.add_column(
            Plain(harmless(column)), justify="right" if table.is_numeric(place) else "left", overflow="fold"
        )
    columns = (format_column([row[at] for row in shown], name, locale) for at, name in enumerate(table.columns))
    for cells in zip(*columns, strict=True):
        grid.add_row(*(Plain(harmless(cell)) for cell in cells))
    return grid


def as_object(done: Done) -> dict[str, Any]:
    citations = [
        {"number": each.number, "source": it.source, "title": it.title, "page": it.page}
        | {"quote": it.quote or clip(it.text, 500), "expert": it.expert, "place": it.place, "url": it.url}
        for each in done.citations
        for it in [each.passage]
    ]
    tables = [
        {
            "query": it.query,
            "columns": it.columns,
            "rows": it.rows,
            "truncated": it.truncated,
            "total_rows": it.total_rows,
        }
        for it in done.tables
    ]
    plain = (
        "text",
        "experts",
        "model_calls",
        "elapsed_ms",
        "input_tokens",
        "output_tokens",
        "suggestions",
        "unanswered",
    )
    question = done.question and {"text": done.question.text, "choices": done.question.choices}
    return {name: getattr(done, name) for name in plain} | {
        "citations": citations,
        "tables": tables,
        "question": question,
    }
