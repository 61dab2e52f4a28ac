"""From the staged text of a sheet to a table with names and types."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import duckdb

from askdesk.markdown import clip
from experts.sql.engine.duck import CAVEAT
from experts.sql.engine.files import totals
from experts.sql.engine.files.columns import choose_readings
from experts.sql.engine.files.reading import NO_VALUE, Reading
from experts.sql.engine.files.sheet import PAGE, RAW, Section, Sheet, quoted, text_literal
from experts.sql.jobs import Spelling

AS_WRITTEN = " (as written)"
"""Ends the name of the column that keeps the text of another, in which some values were not figures or dates."""

_SAMPLE_CELLS = 60_000
_MOST_MISFITS = 200
_ATTEMPTS = 3
_NO_VALUE = ", ".join(map(text_literal, NO_VALUE))


def create_typed_table(database: duckdb.DuckDBPyConnection, table: str, sheet: Sheet, spelling: Spelling) -> None:
    notes, doubt = ([], "") if sheet.records else _keep_only_data(database, sheet, spelling)
    sheet = _with_section_column(database, sheet)
    filled = database.execute(f"SELECT count(COLUMNS(*)) FROM {RAW}").fetchall()[0]
    names = _name_columns(sheet.layout.names, filled)
    readings, misfits = _convert(database, table, sheet, names, filled, spelling)
    if sheet.sections:
        doubt += f" The sheet holds {len(sheet.sections)} tables, one under another. The last column tells them apart."
    for place, name in names.items():
        reading, units = readings[place], sheet.layout.units[place : place + 1]
        comment = "; ".join(filter(None, [reading.comment, *(f"in {unit}" for unit in units if unit.strip("-"))]))
        caveats = [reading.caveat, _explain_misfits(name, reading, misfits.get(place))]
        caveat = " ".join(filter(None, [*caveats, doubt.strip() * (reading.kind == "number")]))
        if comment or caveat:
            remarks = text_literal(f"{comment}{CAVEAT}{caveat}")
            database.execute(f"COMMENT ON COLUMN {quoted(table)}.{quoted(name)} IS {remarks}")
    database.execute(f"COMMENT ON TABLE {quoted(table)} IS {text_literal(' '.join(notes))}")


def _keep_only_data(database: duckdb.DuckDBPyConnection, sheet: Sheet, spelling: Spelling) -> tuple[list[str], str]:
    """Returns notes on what stood around the data, and any doubt about a total."""
    width = len(sheet.layout.names)
    footnotes = totals.take_footnotes(database, width)
    totals.drop_empty_rows(database, width)
    suspects = totals.find_suspects(database, width)
    unlabelled = _sample(database, sheet, [each.row for each in suspects if each.label])
    readings = choose_readings(sheet, unlabelled, spelling)
    subtotals = totals.take_unlabelled_subtotals(database, suspects, readings)
    taken = {each.row for each in subtotals}
    suspects = [each for each in suspects if each.row not in taken]
    dropped = [*subtotals, *totals.confirm_totals(database, suspects, readings)]
    totals.drop_rows(database, [each.row for each in dropped])
    notes = [
        sheet.layout.title and f"Above it: {clip(sheet.layout.title, 250)}.",
        dropped and f"Rows of totals were taken out ({len(dropped)}): {clip('; '.join(map(str, dropped[::-1])), 400)}.",
        footnotes and f"Below it: {clip(' '.join(footnotes), 200)}",
        not any(sheet.layout.names) and "It has no header row.",
    ]
    return [" ".join(str(note).split()) for note in notes if note], totals.explain_doubt(suspects, dropped)


def _with_section_column(database: duckdb.DuckDBPyConnection, sheet: Sheet) -> Sheet:
    """Tables that stand one under another get a column of their titles. Printed pages are one table."""
    sections = [Section(0, sheet.layout.title)]
    for each in sheet.sections:
        titles = [{PAGE.sub("", line).strip() for line in it.title.split(" | ")} for it in (sections[-1], each)]
        if titles[1] - titles[0] - {""}:
            sections = [*sections, each] if each.start else [each]
    if len(sections) == 1:
        return replace(sheet, sections=())
    column = f"c{len(sheet.layout.names)}"
    cases = (f"WHEN rowid >= {each.start} THEN {text_literal(each.title)}" for each in sections[::-1])
    database.execute(f"ALTER TABLE {RAW} ADD {column} VARCHAR; UPDATE {RAW} SET {column} = CASE {' '.join(cases)} END")
    return replace(sheet, layout=replace(sheet.layout, names=(*sheet.layout.names, "section")), sections=sections)


def _name_columns(header: Sequence[str], filled: Sequence[int]) -> dict[int, str]:
    """By place. A column with neither a name nor values is left out."""
    names: dict[int, str] = {}
    taken = {"rowid"}
    for place, written in enumerate(header):
        if written or filled[place]:
            names[place] = free_name(clip(written, 120) or f"column_{place + 1}", taken)
            taken.add(names[place].lower())
    return names


def free_name(name: str, taken: Collection[str]) -> str:
    candidates = (f"{name}_{number}" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(each for each in candidates if each.lower() not in taken)


def _sample(database: duckdb.DuckDBPyConnection, sheet: Sheet, without: Sequence[int] = ()) -> list[Counter[str]]:
    """Each text column's values, in rows from all over the sheet."""
    width = len(sheet.layout.names)
    texts = ", ".join("NULL" if place in sheet.typed else f"c{place}" for place in range(width))
    [(count,)] = database.execute(f"SELECT count(*) FROM {RAW}").fetchall()
    step = count // max(_SAMPLE_CELLS // width, 300) + 1
    left_out = set(without)
    query = f"SELECT rowid, {texts} FROM {RAW} WHERE hash(rowid) % {step} = 0 ORDER BY rowid"
    rows = [row for row in database.execute(query).fetchall() if row[0] not in left_out]
    return [Counter(filter(None, (row[place + 1] for row in rows))) for place in range(width)]


def _convert(
    database: duckdb.DuckDBPyConnection,
    table: str,
    sheet: Sheet,
    names: dict[int, str],
    filled: Sequence[int],
    spelling: Spelling,
) -> tuple[list[Reading], dict[int, list[tuple[str, int, int]]]]:
    """A sample chooses the types. Values that turn out not to fit join the sample, and may change the choice."""
    samples = _sample(database, sheet)
    for place in (place for place in names if filled[place] and not samples[place] and place not in sheet.typed):
        query = f"SELECT c{place} FROM {RAW} WHERE c{place} IS NOT NULL LIMIT {_MOST_MISFITS}"
        samples[place].update(value for (value,) in database.execute(query).fetchall())
    readings = choose_readings(sheet, samples, spelling)
    for attempt in range(1, _ATTEMPTS + 1):
        columns = []
        for place, name in names.items():
            columns.append(f"{readings[place].of(f'c{place}')} AS {quoted(name)}")
            columns += [f"c{place} AS {quoted(name + AS_WRITTEN)}"] * readings[place].misfits
        database.execute(f"CREATE OR REPLACE TABLE {quoted(table)} AS SELECT {', '.join(columns)} FROM {RAW}")
        counts = ", ".join(f"count({quoted(name)})" for name in names.values())
        converted = database.execute(f"SELECT {counts} FROM {quoted(table)}").fetchall()[0]
        short = (place for place, count in zip(names, converted, strict=True) if count < filled[place])
        misfits = {place: _find_misfits(database, f"c{place}", readings[place]) for place in short}
        for place, found in misfits.items():
            samples[place].update(value for value, _, _ in found if value not in samples[place])
        better = choose_readings(sheet, samples, spelling) if any(misfits.values()) else readings
        if better == readings or attempt == _ATTEMPTS:
            break
        readings = better
    return readings, misfits


def _find_misfits(database: duckdb.DuckDBPyConnection, column: str, reading: Reading) -> list[tuple[str, int, int]]:
    """Each with its first row, and the number of such rows in all."""
    return database.execute(
        f"""SELECT {column}, min(rowid), sum(count(*)) OVER () FROM {RAW}
        WHERE lower({column}) NOT IN ({_NO_VALUE}) AND {reading.of(column)} IS NULL
        GROUP BY 1 ORDER BY 2 LIMIT {_MOST_MISFITS}"""
    ).fetchall()


def _explain_misfits(name: str, reading: Reading, misfits: Sequence[tuple[str, int, int]] | None) -> str:
    if not misfits:
        return ""
    count, examples = misfits[0][2], ", ".join(f'"{clip(" ".join(each[0].split()), 40)}"' for each in misfits[:3])
    what = (
        f"1 value of {name} is not a {reading.kind}, and counts"
        if count == 1
        else f"{count:,} values of {name} are not {reading.kind}s, and count"
    )
    return f"{what} as empty: {examples}{', …' * (len(misfits) > 3)}."
