"""askdesk search"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askdesk.errors import Refused
from cli.options import AsGroups, AsUser, Config, Json, each_question, start_with, terminal_asker
from cli.plain import one_line

if TYPE_CHECKING:
    from askdesk.asker import Asker
    from askdesk.events import Passage

Ranking = Sequence[tuple[float, "Passage"]]
_SHOWN_CHARACTERS = 240


def search(
    query: Annotated[list[str], typer.Argument(help='What to search for, or "-" to read one query a line.')],
    as_json: Json = False,
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many passages to show.")] = 10,
    config: Config = None,
    user: AsUser = "",
    group: AsGroups = None,
) -> None:
    """Show what retrieval ranks, before the relevance bar."""
    import asyncio

    if not " ".join(query).strip():
        raise Refused("The query is empty.")
    raise typer.Exit(asyncio.run(_search(query, top, config, terminal_asker(user, group), as_json)))


async def _search(words: list[str], top: int, config: Path | None, asker: "Asker", as_json: bool) -> int:
    from askdesk.brain.panel import split_names
    from cli.progress import refresh_with_bars
    from experts.documents import Documents
    from experts.opening import open_brain

    settings = start_with(config)
    async with open_brain(settings, with_model=False) as brain:
        experts = [expert for expert in brain.panel.open_to(asker) if isinstance(expert, Documents)]
        if not experts:
            raise Refused(f'{settings.origin} has no expert of kind "documents" that is open to this user.')
        await refresh_with_bars(brain.panel, experts, briefly=True)
        working = [expert for expert in experts if expert.name not in brain.panel.faults]
        async for line in each_question(words):
            named, query = split_names(line, experts)
            chosen = [expert for expert in working if expert.name in named or not named]
            ranking = [hit for expert in chosen for hit in await expert.rank(query, asker, top)]
            (_print_json if as_json else _print_lines)(sorted(ranking, key=lambda hit: -hit[0])[:top])
            sys.stdout.flush()
        return 0 if working == experts else 1


def _print_json(ranking: Ranking) -> None:
    fields = ("source", "page", "text", "expert", "title", "heading", "place", "date")
    hits = [
        {"score": round(score, 4)} | {name: getattr(passage, name) for name in fields} for score, passage in ranking
    ]
    print(json.dumps({"hits": hits}, ensure_ascii=False))


def _print_lines(ranking: Ranking) -> None:
    from cli.terminal import place_of

    for score, passage in ranking:
        print(f"{score:.2f}  {passage.expert}: {one_line(passage.source)}  {one_line(place_of(passage))}")
        print(f"      {one_line(passage.text, _SHOWN_CHARACTERS)}")
    if not ranking:
        print("Nothing matches.")
