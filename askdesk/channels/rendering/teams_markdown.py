"""Markdown that Teams cannot show, in a form that it can: a heading in bold, a table as a list."""

import re
from collections.abc import Iterator

from askdesk.channels.rendering.fences import CODE_SPAN, after_line

_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_RULE_CELL = re.compile(r":?-+:?")
_CELL_BORDER = re.compile(rf"\\.|{CODE_SPAN}|(?P<border>\|)")


def for_teams(markdown: str, *, finished: bool = True) -> str:
    """While unfinished, a line whose form is still open is held back, so the result only ever grows."""
    *lines, last = markdown.split("\n")
    state = _Lines()
    out = [piece for line in lines for piece in state.take(line)]
    if finished:
        out += [*state.take(last), *state.release()]
    elif state.is_ordinary(last):
        out.append(last)
    return "\n".join(out).rstrip()


class _Lines:
    def __init__(self) -> None:
        self._fence = ""
        self._previous = ""
        self._held: str | None = None
        """A line that is a table's header if the next one is a rule."""
        self._header: list[str] | None = None

    def is_ordinary(self, beginning: str) -> bool:
        return bool(self._fence) or not (
            self._header is not None or "|" in self._previous or beginning.lstrip().startswith(("#", "|"))
        )

    def release(self) -> Iterator[str]:
        if self._held is not None:
            yield self._held
        self._held = None

    def take(self, line: str) -> Iterator[str]:
        previous, self._previous = self._previous, line
        in_code, self._fence = self._fence, after_line(self._fence, line)
        if in_code or self._fence:
            self._header, self._previous = None, ""
            yield from (*self.release(), line)
        elif self._header is not None and "|" in line:
            yield _row(self._header, _cells(line))
        elif "|" in previous and "|" in line and all(map(_RULE_CELL.fullmatch, _cells(line))):
            self._header, self._held = _cells(previous), None
        else:
            self._header = None
            yield from self.release()
            if line.lstrip().startswith("|"):
                self._held = line
            elif heading := _HEADING.fullmatch(line):
                yield f"{_bold(re.sub(r'(^| )#+$', '', heading[1].strip()))}\n"
            else:
                yield line


def _cells(line: str) -> list[str]:
    line = line.strip()
    borders = [found.start() for found in _CELL_BORDER.finditer(line) if found["border"]]
    cells = [line[start + 1 : end].strip() for start, end in zip([-1, *borders], [*borders, len(line)], strict=True)]
    return cells[(0 in borders) : len(cells) - (len(line) - 1 in borders)] or [""]


def _row(header: list[str], cells: list[str]) -> str:
    names = header + [""] * len(cells)
    pairs = [f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=False) if cell]
    return "- " + " · ".join([_bold(pairs[0]), *pairs[1:]]) if pairs else ""


def _bold(text: str) -> str:
    return text if "**" in text or not text.strip() else f"**{text.strip()}**"
