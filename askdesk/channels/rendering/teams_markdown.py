"""Markdown that Teams cannot show, in a form that it can: a heading in bold, a table as a list."""

import re

from askdesk.channels.rendering.fences import CODE_SPAN, after_line

_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_UNDERLINE = re.compile(r" {0,3}(={2,}|-{2,})[ \t]*")
_TITLE = re.compile(r" {0,3}(?![\s>]|[-*+]\s|\d+[.)]\s)(?=.{0,20}\w).{1,100}")
"""A line that an underline makes a heading. Under a longer one, a rule was meant."""
_RULE_CELL = re.compile(r":?-+:?")
_CELL_BORDER = re.compile(rf"\\.|{CODE_SPAN}|(?P<border>\|)")


def for_teams(markdown: str, *, finished: bool = True, shown: str = "") -> str:
    """It never contradicts `shown`, an earlier result. While unfinished, a line whose form is open is held back."""
    *whole, last = markdown.split("\n")
    lines = _Lines(shown)
    for line in whole:
        lines.take(line)
    if finished:
        lines.take(last)
    else:
        lines.begin(last)
    return "\n".join(lines.out).rstrip()


class _Lines:
    def __init__(self, shown: str) -> None:
        self.out: list[str] = []
        self._shown = shown
        self._fence = ""
        self._plain = ""
        """The last line, if it went out as it is. The next one can make it a heading, or a table's header."""
        self._header: list[str] | None = None

    def begin(self, line: str) -> None:
        if "|" in self._plain:
            self.out.pop()
        elif self._fence or (self._header is None and line.strip("=- \t") and line.lstrip()[:1] not in "#|"):
            self.out.append(line)

    def take(self, line: str) -> None:
        previous, header, self._plain, self._header = self._plain, self._header, "", None
        in_code, self._fence = self._fence, after_line(self._fence, line)
        if in_code or self._fence:
            self.out.append(line)
        elif header is not None and "|" in line:
            self._header = header
            self.out.append(_row(header, _cells(line)))
        elif "|" in previous and "|" in line and all(map(_RULE_CELL.fullmatch, _cells(line))):
            self._header = _cells(previous)
            self._replace_last()
        elif heading := _HEADING.fullmatch(line):
            self.out += [_bold(re.sub(r"(^| )#+$", "", heading[1].strip())), ""]
        elif previous and _UNDERLINE.fullmatch(line) and self._is_title(previous):
            self._replace_last(_bold(previous))
            self.out.append("")
        else:
            self._plain = line
            self.out.append(line)

    def _is_title(self, line: str) -> bool:
        return bool(_TITLE.fullmatch(line)) and not "".join(self.out[-2:-1]).strip()

    def _replace_last(self, *lines: str) -> None:
        """Unless a stream has shown some of it, which Teams does not let it take back."""
        start, last = sum(len(line) + 1 for line in self.out[:-1]), f"{self.out[-1]}\n"
        seen = self._shown[start : start + len(last)]
        if not (seen and last.startswith(seen)):
            self.out[-1:] = lines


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
