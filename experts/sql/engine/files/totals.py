"""Rows that are not data: totals, which would be counted twice, and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from askdesk.markdown import clip
from experts.sql.engine.files.reading import Reading
from experts.sql.engine.files.sheet import RAW

_WORDS = (
    "(?:grand |sub-? ?|zwischen|gesamt|del|sous-)?(?:totals?|totale?s?|totaux|totaal|totalt|sum|summe|summa|suma|somme)"
    "|gesamt|insgesamt|gesamtergebnis|i alt|yhteensä|razem|celkem|toplam|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
_LABEL = rf"(?:{_WORDS})(?:[ :(].*)?|.* (?:{_WORDS}):?|(?:average|mean)(?:[ :(].*)?"
_BARE_LABEL = re.compile(rf"(?:{_WORDS})(?: général| general)?\W*|average|mean")
_ALL = r"(?i)(?:all|overall|alle)(?: .*)?"
"""Too common a word to go by, unless its row is the first or the last, and all of it adds up."""
_FOOTNOTE = re.compile(r"(?i)(sources?|notes?|quelle|kilde)\b|(generated|exported|printed) |[*†`©]|\(\w\) |\(?\d+ rows")
_LABEL_COLUMNS = 4
_MOST_SUSPECTS = 20_000
_LAST_ROWS = 15
_MOST_PARTS = 60
_MOST_FIGURES = 60
_MOST_SUBTOTALS = 2000

Cells = Sequence[str | None]


@dataclass(frozen=True)
class Suspect:
    row: int
    cells: Cells
    label: str
    last: bool

    def __str__(self) -> str:
        return " | ".join(filter(None, self.cells))


def drop_empty_rows(database: duckdb.DuckDBPyConnection, width: int) -> None:
    database.execute(f"DELETE FROM {RAW} WHERE {' AND '.join(f'c{place} IS NULL' for place in range(width))}")


def drop_rows(database: duckdb.DuckDBPyConnection, rows: Sequence[int]) -> None:
    if rows:
        database.execute(f"DELETE FROM {RAW} WHERE rowid IN ({', '.join(map(str, rows))})")


def take_footnotes(database: duckdb.DuckDBPyConnection, width: int) -> list[str]:
    """Remove the lone cells at the end that read as notes, or that are sentences and set off by an empty row."""
    tail = database.execute(
        f"SELECT rowid, * FROM {RAW} WHERE rowid >= (SELECT count(*) FROM {RAW}) - {_LAST_ROWS * 3}"
    )
    lone: list[tuple[int, str]] = []
    for row, *cells in sorted(tail.fetchall(), reverse=True):
        if width == 1 or any(cells[1:]):
            break
        lone.insert(0, (row, cells[0] or ""))
    starts = (
        place
        for place, (_, text) in enumerate(lone)
        if _FOOTNOTE.match(text) or (place and not lone[place - 1][1] and len(text.split()) > 3)
    )
    notes = lone[next(starts, len(lone)) :]
    drop_rows(database, [row for row, _ in notes])
    return [text for _, text in notes if text.strip("`")]


def find_suspects(database: duckdb.DuckDBPyConnection, width: int) -> list[Suspect]:
    """The rows that are labelled as totals, and the last row, whatever its label."""
    columns = [f"c{place}" for place in range(width)]
    # On an invoice, the label stands far to the right, with nothing before it.
    candidates = [f"coalesce({', '.join(columns)})", *columns[1:_LABEL_COLUMNS]]
    labelled = (f"regexp_full_match({each}, '(?i){_LABEL}')" for each in candidates)
    on_top = f"rowid = 0 AND regexp_full_match(c0, '{_ALL}')"
    [(last,)] = database.execute(f"SELECT coalesce(max(rowid), -1) FROM {RAW}").fetchall()
    query = (
        f"SELECT rowid, * FROM {RAW} WHERE rowid = {last} OR {on_top} OR {' OR '.join(labelled)} ORDER BY rowid DESC"
    )
    suspects = []
    for row, *cells in reversed(database.execute(f"{query} LIMIT {_MOST_SUSPECTS}").fetchall()):
        first = [next(filter(None, cells), ""), *cells[1:_LABEL_COLUMNS]]
        labels = (cell.lower() for cell in first if cell and re.fullmatch(_LABEL, cell.lower()))
        suspects.append(Suspect(row, cells, next(labels, ""), row == last))
    return suspects


def take_unlabelled_subtotals(
    database: duckdb.DuckDBPyConnection, suspects: Sequence[Suspect], readings: Sequence[Reading]
) -> list[Suspect]:
    """Remove the rows that leave a column of labels empty, if they are several and each sums up the rows above it."""
    labelled, columns = {each.row: each for each in suspects if each.label}, _figure_columns(readings)
    for place in (p for p, each in enumerate(readings[:_LABEL_COLUMNS]) if each.kind != "number" and columns):
        query = f"SELECT rowid, * FROM {RAW} WHERE c{place} IS NULL LIMIT {_MOST_SUBTOTALS}"
        gaps = [Suspect(row, cells, "", False) for row, *cells in database.execute(query).fetchall()]
        if not 2 <= len(gaps) < _MOST_SUBTOTALS or gaps[-1].row < suspects[-1].row - 3:
            continue
        marks = sorted(({each.row: each for each in gaps} | labelled).values(), key=lambda each: each.row)
        between, own = _add_up(database, marks, columns)
        found = [(each, own[at], between[at]) for at, each in enumerate(marks) if not each.label]
        groups = sum(run[0] > 1 for _, _, run in found)
        if groups > 1 and all(_is_sum(figures, run if run[0] else _sum(between)) for _, figures, run in found):
            drop_rows(database, [each.row for each, _, _ in found])
            return [each for each, _, _ in found]
    return []


def _is_sum(figures: Sequence[float], run: Sequence[float]) -> bool:
    pairs = [(own, total) for own, total in zip(figures[1:], run[1:], strict=True) if own]
    return bool(pairs) and all(abs(own - total) <= 0.005 for own, total in pairs)


def _figure_columns(readings: Sequence[Reading]) -> list[str]:
    return [each.of(f"c{place}") for place, each in enumerate(readings) if each.kind == "number"][:_MOST_FIGURES]


def confirm_totals(
    database: duckdb.DuckDBPyConnection, suspects: Sequence[Suspect], readings: Sequence[Reading]
) -> list[Suspect]:
    """Those whose figures are the sums of the rows before them, or after them. Total is also the name of a company."""
    suspects = [each for each in suspects if each.label or _has_only_figures(each, readings)]
    if not (columns := _figure_columns(readings)) or not suspects:
        return []
    between, own = _add_up(database, suspects, columns)
    totals: list[Suspect] = []
    parts: list[Sequence[float]] = []
    for index, suspect in enumerate(suspects):
        parts.append(between[index])
        figures = own[index]
        runs = [*(_sum(parts[-size:]) for size in range(1, min(len(parts), _MOST_PARTS) + 1)), between[index + 1]]
        runs += [_sum(parts)] if suspect.last else [_sum(between[1:])] if index == 0 else []
        bare = bool(_BARE_LABEL.fullmatch(suspect.label))
        alone = _has_only_figures(suspect, readings)
        at_end = all(run[0] == 0 for run in between[index + 1 :]) and len(suspects) - index <= 3
        if (bare and alone and at_end and _is_largest(suspect, figures, parts)) or any(
            _adds_up(suspect, figures, run, fewest=1 if alone else 2) for run in runs
        ):
            totals.append(suspect)
        else:
            parts.append(figures)
    return totals


def explain_doubt(suspects: Sequence[Suspect], totals: Sequence[Suspect]) -> str:
    """Where a row's label and its figures disagree, whoever reads a sum is told which was believed."""
    gone = {each.row for each in totals}
    for each in suspects:
        if each.row not in gone and _BARE_LABEL.fullmatch(each.label):
            return f'A row labelled "{each.label}" is not the sum of other rows, so it counts as data.'
        if each.row in gone and not each.label and each.cells[0]:
            return f'The row "{clip(each.cells[0], 40)}" is the sum of other rows, so it was left out as a total.'
    return ""


def _has_only_figures(suspect: Suspect, readings: Sequence[Reading]) -> bool:
    """Apart from one label."""
    others = {cell for cell, reading in zip(suspect.cells, readings, strict=True) if cell and reading.kind != "number"}
    return len(others - {"-", "–", "—"}) <= 1


def _add_up(
    database: duckdb.DuckDBPyConnection, suspects: Sequence[Suspect], figures: Sequence[str]
) -> tuple[list[Sequence[float]], list[Sequence[float]]]:
    """The count and sums of the rows before each suspect and after the last, then those of each suspect itself."""
    marks = ", ".join(
        f"({each.row + after}, {2 * index + 1 + after})" for index, each in enumerate(suspects) for after in (0, 1)
    )
    sums = ", ".join(f"coalesce(sum({each}), 0)::DOUBLE" for each in figures)
    found = database.execute(
        f"""WITH marks AS (SELECT start, max(part) AS part FROM (VALUES (0, 0), {marks}) AS _(start, part) GROUP BY 1)
        SELECT part, count(*), {sums} FROM (SELECT rowid AS place, * FROM {RAW}) ASOF JOIN marks ON place >= start
        GROUP BY part"""
    ).fetchall()
    parts = {row[0]: row[1:] for row in found}
    ordered: list[Sequence[float]] = [
        parts.get(part, (0,) * (len(figures) + 1)) for part in range(2 * len(suspects) + 1)
    ]
    return ordered[::2], ordered[1::2]


def _sum(parts: Sequence[Sequence[float]]) -> Sequence[float]:
    return [sum(column) for column in zip(*parts, strict=True)]


def _adds_up(suspect: Suspect, figures: Sequence[float], run: Sequence[float], fewest: int) -> bool:
    """A total's row may also hold averages, or the year. With no label to go by, everything must add up."""
    count, pairs = run[0], [(own, total) for own, total in zip(figures[1:], run[1:], strict=True) if own]
    if count and suspect.label.startswith(("average", "mean")):
        return count > 2 and bool(pairs) and all(abs(own - total / count) <= abs(own) / 100 for own, total in pairs)
    rounding = 0.0005 if suspect.label else 1e-9
    agreeing = sum(abs(own - total) <= abs(own) * rounding + 0.005 for own, total in pairs)
    if suspect.label:
        return count >= fewest and agreeing >= max(1, len(pairs) / 3)
    named = any(cell and re.search(r"[^\W\d]", cell) for cell in suspect.cells)
    blank = not suspect.cells[0]
    hinted = blank or bool(re.fullmatch(_ALL, suspect.cells[0] or ""))
    convincing = agreeing >= 2 or (agreeing == 1 and (hinted or (named and abs(pairs[0][0]) >= 1000)))
    return count >= (2 if blank else 3) and agreeing == len(pairs) and convincing


def _is_largest(suspect: Suspect, figures: Sequence[float], parts: Sequence[Sequence[float]]) -> bool:
    """A total at the end that is out of date, or covers rows that are not shown, is a total all the same."""
    if suspect.label in ("average", "mean") or not any(figures[1:]):
        return True
    return any(own and abs(own) >= 0.8 * abs(total) for own, total in zip(figures[1:], _sum(parts)[1:], strict=True))
