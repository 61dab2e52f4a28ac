"""Telling an older edition of a passage from the current one."""

import re
from collections.abc import Sequence

from askdesk.search.collection import Hit
from askdesk.search.query import Query
from askdesk.search.words import words_of

_RETIRED = frozenset(
    {"old", "archive", "archived", "archives", "superseded", "obsolete", "outdated", "archiv", "arkiv"}
)
_EDITION = _RETIRED | {"v", "version", "rev", "edition", "final", "new", "current", "latest", "copy", "of"}


def current_first(hits: Sequence[Hit], query: Query) -> list[Hit]:
    """Both editions are kept. The current one takes the better place, unless the question asks for the other."""
    ordered: list[Hit] = []
    for hit in hits:
        older = (at for at, other in enumerate(ordered) if supersedes(hit, other) and not _asked_for(other, hit, query))
        ordered.insert(next(older, len(ordered)), hit)
    return ordered


def supersedes(new: Hit, old: Hit) -> bool:
    """Two countries' rules are not editions of each other, however alike: their names differ by more than a date."""
    if new.source == old.source or not _is_later(new, old):
        return False
    paths = _name(new.source.rpartition(".")[0]), _name(old.source.rpartition(".")[0])
    titles = _name(new.chunk.title), _name(old.chunk.title)
    same_document = paths[0] == paths[1] or (titles[0] == titles[1] and (paths[0] < paths[1] or paths[1] < paths[0]))
    one, other = _name(new.chunk.text), _name(old.chunk.text)
    same_heading = bool(new.chunk.heading) and _name(new.chunk.heading) == _name(old.chunk.heading)
    return same_document and (same_heading or len(one & other) >= 0.5 * min(len(one), len(other)))


def _is_later(new: Hit, old: Hit) -> bool:
    retired = [not _RETIRED.isdisjoint(words_of(hit.source)) for hit in (new, old)]
    if retired[0] != retired[1]:
        return retired[1]
    versions = [
        re.findall(r"(?<![a-z])(?:v|version|rev)[ _.-]?(\d{1,4})(?:\.(\d{1,4}))?", hit.source.lower())
        for hit in (new, old)
    ]
    if all(versions) and versions[0] != versions[1]:
        return [int(each or 0) for each in versions[0][-1]] > [int(each or 0) for each in versions[1][-1]]
    return bool(old.chunk.date) and new.chunk.date[: len(old.chunk.date)] > old.chunk.date


def _name(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+", text.casefold())) - _EDITION


def _asked_for(old: Hit, new: Hit, query: Query) -> bool:
    marks = [set(words_of(f"{hit.source} {hit.chunk.title} {hit.chunk.date[:4]}")) for hit in (old, new)]
    return not (marks[0] - marks[1]).isdisjoint(query.words)
