"""Finding the table in a sheet's first rows: below any titles, with a header of one or two rows, or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

HEAD_ROWS = 100
Cells = Sequence[str]

_FIGURE = re.compile(r"[-+(−$€£\s]*\d[\d\s.,'’:/-]*[%)€]?")
_YEAR = re.compile(r"(19|20)\d\d")
_YEAR_OR_DATE = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}|\d\d?[./]\d\d?[./]\d{2,4}")
_UNIT = re.compile(
    r"[(\[].{1,25}[)\]]|(in )?([%‰$€£¥#-]|°[CF]|[kM]?[A-Z]{3}|[kmcµM]?[gmlstWVAh][h²³23]?(/\w+)?|pcs|units?|count"
    r"|days?|hours?|years?|min|lbs?|thousands?|millions?)"
)


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    """Empty for a column that has none."""
    start: int
    """How many rows come before the data."""
    title: str = ""
    units: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    """The cells of the header's row, as they were written."""
    under: tuple[tuple[str, ...], ...] = ()
    """The rows between that and the data: the rest of the header, and units."""

    def is_repeated_in(self, row: Cells) -> bool:
        return len(self.header) > 1 and _same(row, self.header)

    def is_renamed_in(self, row: Cells) -> bool:
        """South, 2022, 2023 further down from North, 2022, 2023. Read as data, its years would be added up."""
        years = self.header[1:]
        return len(years) > 1 and years[0] in row and tuple(row[1:]) == years and all(map(_YEAR.fullmatch, years))

    @property
    def echo(self) -> str:
        """A regular expression for any row that may repeat or rename the header, its cells joined by spaces."""
        words = r"\s+".join(map(re.escape, " ".join(self.header).split()))
        renamed = len(self.header) > 2 and all(map(_YEAR.fullmatch, self.header[1:]))
        return f"(?is){words}" + f"|.* {' '.join(self.header[1:])}" * renamed

    def is_continued_in(self, row: Cells) -> bool:
        return any(_same(row, each) for each in self.under)


def _same(row: Cells, written: Cells) -> bool:
    """Whatever the letter case and the line breaks."""
    pairs = zip_longest(filter(None, row), filter(None, written), fillvalue="")
    return all(one.lower().split() == other.lower().split() for one, other in pairs)


def is_title(row: Cells) -> bool:
    """Or an empty row."""
    return _filled(row) <= 2 and _is_words(row) and not (_filled(row) == 2 and all(row[:2]))


def join_titles(rows: Sequence[Cells]) -> str:
    return " | ".join(" ".join(" ".join(row).split()) for row in rows if any(row))


def find_layout(head: Sequence[Cells]) -> Layout:
    width = max(map(len, head))
    rows = [[*row, *[""] * (width - len(row))] for row in head]
    at = _find_header(rows)
    title = join_titles(rows[:at])
    header, below = rows[at], [row for row in rows[at + 1 :] if any(row)]
    if _is_data(header, below):
        return Layout(("",) * len(head[at]), at, title)
    start, written = at + 1, tuple(filter(None, header))
    if below and rows[start] is below[0] and _is_second_header(header, below[0], below[1:]):
        header, below, start = _combine(header, below[0]), below[1:], start + 1
    elif at and _names_groups(rows[at - 1], header):
        header = _combine(rows[at - 1], header)
    units = tuple(below[0]) if below and rows[start] is below[0] and _is_units(below[0], below[1:]) else ()
    names, start = _trimmed(header, head[at:start]), start + bool(units)
    return Layout(names, start, title, units, written, tuple(map(tuple, rows[at + 1 : start])))


def _trimmed(names: Cells, rows: Sequence[Cells]) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) for name in names[: max(map(len, rows))])


def _filled(row: Cells) -> int:
    return sum(map(bool, row))


def _find_header(rows: Sequence[Cells]) -> int:
    counts = [_filled(row) for row in rows]
    filled = sorted(filter(None, counts))
    usual = filled[len(filled) * 3 // 4]
    for at, count in enumerate(counts[:40]):
        if not count or (count == 1 and usual > 2) or count < usual / 2:
            continue
        # Titles and export details: narrower than the table or ending in a colon, and often set off by an empty row.
        gap = counts.index(0, at) if 0 in counts[at : at + 8] else None
        after = next((row for row in rows[gap:] if any(row)), None) if gap else None
        set_off = after and _is_words(after) and (max(counts[at:gap]) < _filled(after) or count == 1 == (gap or 0) - at)
        if set_off and count == usual == 1 and not all(_FIGURE.fullmatch("".join(r)) for r in rows[-2:] if any(r)):
            set_off = False
        detail = count <= 2 and (rows[at][0].endswith(":") or rows[at][0].startswith("#")) and rows[at][0] != "#"
        lone = count == 1 < usual and bool(rows[at][0])
        pair = count == 2 < usual and all(rows[at][:2]) and any(_is_words(r) and all(r) for r in rows[at + 1 : at + 6])
        pair = pair and any(_FIGURE.fullmatch(cell) for row in rows[at + 1 :] for cell in row)
        if not (set_off or (detail and at + 2 < len(rows) and not _is_last_header(rows, at)) or lone or pair):
            return at
    return next(at for at, count in enumerate(counts) if count)


def _is_last_header(rows: Sequence[Cells], at: int) -> bool:
    """ "Name:", "Amount:" is a header if no row of words follows."""
    return not any(any(row) and _is_words(row) for row in rows[at + 1 : at + 10])


def _is_words(row: Cells) -> bool:
    return not any(_FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in row)


def _figure_columns(rows: Sequence[Cells]) -> list[int]:
    columns = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
    return [p for p, cells in enumerate(columns) if sum(bool(_FIGURE.fullmatch(c)) for c in cells) > 0.7 * len(cells)]


def _is_data(row: Cells, below: Sequence[Cells]) -> bool:
    """Whether the first row has figures wherever the others do. Years, dates or 1, 2, 3 across the top are a header."""
    places = _figure_columns(below)
    cells = [row[place] for place in places if row[place]]
    if not cells or not all(map(_FIGURE.fullmatch, cells)):
        return False
    periods = [p for p in places if _YEAR_OR_DATE.fullmatch(row[p])]
    if any(not all(_YEAR_OR_DATE.fullmatch(each[p]) for each in below if each[p]) for p in periods):
        return False
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    return not (len(numbers) == len(cells) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers))))


def _is_second_header(first: Cells, second: Cells, below: Sequence[Cells]) -> bool:
    places = _figure_columns(below)
    named = [name for name in first if name]
    groups = len(set(named)) < len(named) or any(not first[place] and second[place] for place in range(len(first)))
    labels = [second[place] for place in places]
    worded = _is_words(second) and sum(len(label) > 0 and label not in "-–—" for label in labels) > len(labels) / 2
    years_as_data = any(_FIGURE.fullmatch(second[p]) and _YEAR_OR_DATE.fullmatch(below[0][p]) for p in places)
    return groups and worded and not years_as_data and not _is_units(second, below)


def _names_groups(above: Cells, header: Cells) -> bool:
    named = [name for name in header if name]
    return any(above[1:]) and len(set(named)) < len(named)


def _combine(groups: Cells, names: Cells) -> list[str]:
    """A group's name is added only where it tells columns apart."""
    combined, group = [], ""
    for above, name in zip(groups, names, strict=True):
        group = above or group
        unclear = names.count(name) > 1 or bool(_FIGURE.fullmatch(name))
        combined.append((f"{group} {name}".strip() if unclear else name) if name else above)
    return combined


def _is_units(row: Cells, below: Sequence[Cells]) -> bool:
    places = _figure_columns(below)
    elsewhere = [cell for place, cell in enumerate(row) if place not in places]
    units = [row[place] for place in places if row[place].strip("-")]
    return bool(units) and all(map(_UNIT.fullmatch, units)) and all(c in ("", "-") or c[0] in "([" for c in elsewhere)
