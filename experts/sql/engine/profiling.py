"""Getting to know a source, within a time budget."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

from sqlglot import exp

from askdesk.errors import ExpertError, Feedback
from experts.sql.catalog import CATEGORY_SIZE, Catalog, Column, Relation
from experts.sql.engine.connection import Connection, Deadline, Row, column_of, table_of
from experts.sql.engine.joins import infer_joins
from experts.sql.engine.running_totals import find_running_totals
from experts.sql.engine.statistics import MOST_VALUES, describe_values, with_range, with_values
from experts.sql.engine.visibility import keep_visible
from experts.sql.jobs import Overrun

_FEWEST_ROWS = 400
_SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 1_500_000
_ALL_CELLS = 6_000_000
_ALL_VALUES = 300_000
_SERIES_SAMPLED = 10


def profile(connection: Connection, deadline: Deadline) -> Catalog:
    tables = connection.describe()
    if connection.dialect != "duckdb":  # What is hidden in files was never loaded.
        tables = keep_visible(tables, connection.source.visibility, connection.default_schema)
    if not tables:
        raise ExpertError('it has no tables to read: for another schema\'s, set tables = ["schema.*"]')
    known, problems, skipped = [], [], 0
    for place, table in enumerate(tables):
        table = _spelled(table, connection)
        try:
            # One slow table may take more than its share, but never all that is left.
            share = max(1 / (len(tables) - place), 1 / 4)
            table = _Profiler(connection, table, deadline.share(share), len(tables)).run()
        except Overrun:
            skipped += 1
        except Feedback as error:
            if "denied" in str(error):  # What the account may not read is not offered.
                continue
            problems.append(f"{table.name} was not profiled, so its values and running totals are unknown. {error}")
        known.append(table)
    advice = "so their values and running totals are unknown: raise profile_seconds, or limit tables"
    problems += [f"{skipped:,} of {len(tables):,} tables were not profiled in time, {advice}"] * bool(skipped)
    joined = infer_joins(known)
    return Catalog(connection.dialect, connection.product, connection.default_schema, joined, tuple(problems))


def _spelled(table: Relation, connection: Connection) -> Relation:
    plain = re.compile(r"[a-z_][a-z_\d]*", re.ASCII if connection.dialect == "postgres" else re.ASCII | re.IGNORECASE)

    def spell(name: str) -> str:
        bare = plain.fullmatch(name) and name.lower() not in connection.reserved_words
        return name if bare else exp.to_identifier(name, quoted=True).sql(connection.dialect)

    columns = tuple(replace(column, spelling=spell(column.name)) for column in table.columns)
    return replace(table, columns=columns, spelling=".".join(map(spell, filter(None, [table.schema, table.own_name]))))


class _Profiler:
    def __init__(self, connection: Connection, table: Relation, deadline: Deadline, among: int) -> None:
        self._connection = connection
        self._table = table
        self._deadline = deadline
        # Files and documents that are stored in columns tell nothing, and are large.
        self._columns = [each for each in table.columns if each.kind != "other" or not each.type]
        width = max(len(self._columns), 1)
        self._rows = max(_FEWEST_ROWS, min(_SAMPLE_ROWS, min(_SAMPLE_CELLS, _ALL_CELLS // among) // width))
        self._most = max(CATEGORY_SIZE, min(MOST_VALUES, _ALL_VALUES // among // width))

    def run(self) -> Relation:
        rows = self._fetch(self._sample().limit(self._rows + 1))
        whole, count = len(rows) <= self._rows, None
        self._columns = [
            describe_values(column, [row[place] for row in rows], whole=whole, most=self._most)
            for place, column in enumerate(self._columns)
        ]
        if whole:
            count = len(rows)
            self._find_totals(rows)
        else:
            with suppress(Feedback):  # What the sample showed stands, if there is no time for more.
                self._describe_late_columns(rows)
            with suppress(Feedback):
                self._find_totals_in_large(rows)
            count = self._measure()
        known = {column.name: column for column in self._columns}
        return replace(self._table, rows=count, columns=tuple(known.get(c.name, c) for c in self._table.columns))

    def _select(self, *what: exp.Expr) -> exp.Select:
        return exp.select(*what, copy=False).from_(table_of(self._table), copy=False)

    def _sample(self) -> exp.Select:
        columns = [column_of(each.name) for each in self._columns]
        return self._select(*columns) if columns else self._select(exp.Literal.number(1))

    def _fetch(self, query: exp.Expr, share: float = 1) -> list[Row]:
        return self._connection.fetch(query, self._deadline.share(share))

    def _describe_late_columns(self, first_rows: Sequence[Row]) -> None:
        """A column that was added to a table is empty in its first rows, and would be described as all NULL."""
        if not (empty := [p for p in range(len(self._columns)) if all(row[p] is None for row in first_rows)]):
            return
        names = [column_of(self._columns[place].name) for place in empty]
        [counts] = self._fetch(self._select(*(exp.Count(this=name.copy()) for name in names)), 1 / 4)
        for place, name in compress(zip(empty, names, strict=True), counts):
            rows = self._fetch(self._select(name).where(name.is_(exp.null()).not_()).limit(self._rows), 1 / 4)
            values = [value for (value,) in rows]
            self._columns[place] = describe_values(self._columns[place], values, whole=False, most=self._most)

    def _find_totals(self, rows: Sequence[Row]) -> tuple[str, ...]:
        totals, per = find_running_totals(self._columns, rows, self._table.key)
        self._columns = [replace(each, running=totals.get(each.name, each.running)) for each in self._columns]
        return per

    def _find_totals_in_large(self, first_rows: Sequence[Row]) -> None:
        """Rows may be stored in any order, so it takes the latest ones, and then a few series in full."""
        per = self._find_totals(first_rows)
        time = next((c for c in self._columns if c.kind == "date" or c.date_format), None)
        if not time or not any(each.kind == "number" for each in self._columns):
            return
        when = column_of(time.name)
        latest = self._sample().where(when.is_(exp.null()).not_()).order_by(when.desc()).limit(self._rows)
        rows = self._fetch(latest, 1 / 3)
        if per := self._find_totals(rows) or per:
            place = [each.name for each in self._columns].index(per[0])
            some = [value for value, _ in Counter(row[place] for row in rows).most_common(_SERIES_SAMPLED)]
            self._find_totals(self._fetch(latest.where(column_of(per[0]).isin(*some)), 1 / 3))

    def _measure(self) -> int | None:
        """The true count, ranges and categories of a table that is larger than its sample."""
        sampled = self._columns
        ranged = [p for p, each in enumerate(sampled) if each.low is not None and each.date_format[:2] in ("", "%Y")]
        # A sample's range would pass for the table's.
        self._columns = [replace(each, low=None, high=None, has_nulls=False) for each in sampled]
        count = None
        with suppress(Feedback):
            ends = [end(this=column_of(sampled[place].name)) for place in ranged for end in (exp.Min, exp.Max)]
            filled = [exp.Count(this=column_of(each.name)) for each in sampled]
            [(count, *found)] = self._fetch(self._select(exp.Count(this=exp.Star()), *ends, *filled), 1 / 2)
            for place, low, high in zip(ranged, found[::2], found[1::2], strict=False):
                self._columns[place] = with_range(self._columns[place], low, high)
            self._columns = [
                replace(c, has_nulls=n < count) for c, n in zip(self._columns, found[len(ends) :], strict=True)
            ]
            for place in sorted(range(len(sampled)), key=lambda place: len(sampled[place].values)):
                if 0 < len(sampled[place].values) < self._most:
                    self._columns[place] = self._with_all_values(self._columns[place])
        return count

    def _with_all_values(self, column: Column) -> Column:
        name = column_of(column.name)
        rows = self._fetch(self._select(name, exp.Count(this=exp.Star())).group_by(name).limit(self._most + 2))
        counts = Counter({value: count for value, count in rows if isinstance(value, str)})
        return column if len(rows) > self._most + 1 else with_values(column, counts, whole=True, most=self._most)
