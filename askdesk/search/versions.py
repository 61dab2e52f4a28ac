"""Telling an older edition of a passage from the current one."""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache

from askdesk.search.collection import Hit
from askdesk.search.dates import date_in, without_dates
from askdesk.search.query import Query
from askdesk.search.words import words_of

_RETIRED = frozenset(
    {"old", "archive", "archived", "archives", "superseded", "obsolete", "outdated", "archiv", "arkiv"}
)
_EDITION = _RETIRED | {"v", "version", "rev", "edition", "final", "current", "latest", "copy", "of"}
_VERSION = re.compile(r"(?<![a-z])(?:v|version|rev)[ _.-]?(\d{1,4})(?:\.(\d{1,4}))?")
_MARKS = re.compile(r"\(\d\)|(?<![a-z])(?:fy[ _-]?(?:20)?\d\d(?!\d)|new(?=[\W\d_]*(?:/|$)))")
"""A download's "(1)", a fiscal year, and a closing "new", as against that of "new-york"."""
_SERIES = re.compile(
    r"minutes|(?:meeting|agenda|notes|(?<!expense.)report|results|newsletter|invoice|protokolle?|berichte?|referat|"
    r"rapport)s?[\W\d_]*(?:/|$)"
)
"""Each of these records its own day or year, and a later one does not replace it. "Meeting rooms" is none."""


def current_first(hits: Sequence[Hit], query: Query) -> list[Hit]:
    """Both editions are kept. The current one takes the better place, unless the question asks for the other."""
    ordered: list[Hit] = []
    for hit in hits:
        older = (at for at, other in enumerate(ordered) if supersedes(hit, other) and not _asked_for(other, hit, query))
        ordered.insert(next(older, len(ordered)), hit)
    return ordered


def supersedes(new: Hit, old: Hit) -> bool:
    """Two countries' rules are not editions of each other, however alike: their names differ by more than a date."""
    paths = _name(new.source.rpartition(".")[0]), _name(old.source.rpartition(".")[0])
    if new.source == old.source or not paths[1] <= paths[0] or not _is_later(new, old):
        return False
    # "archive/leave.md" has left the folder of "hr/leave.md". But "norway/leave.md" stands beside "leave.md".
    moved = _is_retired(old) and paths[1] < paths[0] and _name(new.chunk.title) == _name(old.chunk.title)
    one, other = _wording(new.chunk.text), _wording(old.chunk.text)
    same_heading = bool(new.chunk.heading) and _wording(new.chunk.heading) == _wording(old.chunk.heading)
    return (paths[0] == paths[1] or moved) and (same_heading or len(one & other) >= 0.5 * min(len(one), len(other)))


def is_coming(hit: Hit) -> bool:
    """Whether it is not in force yet."""
    return hit.chunk.date > date.today().isoformat()


def _is_retired(hit: Hit) -> bool:
    return not _RETIRED.isdisjoint(words_of(hit.source))


def _is_later(new: Hit, old: Hit) -> bool:
    in_series = _SERIES.search(_MARKS.sub(" ", without_dates(f"{old.source.rpartition('.')[0]}/{old.chunk.title}")))
    if in_series and new.chunk.date != old.chunk.date:
        return False
    if _is_retired(new) != _is_retired(old):
        return _is_retired(old)
    if is_coming(new) != is_coming(old):
        return is_coming(old)
    versions = [_VERSION.findall(hit.source.lower()) for hit in (new, old)]
    # Versions may start again each year.
    if all(versions) and versions[0] != versions[1] and date_in(new.source) == date_in(old.source):
        return [int(each or 0) for each in versions[0][-1]] > [int(each or 0) for each in versions[1][-1]]
    return bool(old.chunk.date) and new.chunk.date[: len(old.chunk.date)] > old.chunk.date


@lru_cache(maxsize=1024)
def _name(text: str) -> frozenset[str]:
    """Other figures than dates and versions stay: pump 200 and pump 300 each have their manual."""
    bare = without_dates(_MARKS.sub(" ", _VERSION.sub(" ", text.lower())))
    return frozenset(re.findall(r"[^\W\d_]+|\d+", bare)) - _EDITION


def _wording(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+", text.casefold()))


def _asked_for(old: Hit, new: Hit, query: Query) -> bool:
    marks = [set(words_of(f"{hit.source} {hit.chunk.title} {hit.chunk.date[:4]}")) for hit in (old, new)]
    return not (marks[0] - marks[1]).isdisjoint(query.words)
