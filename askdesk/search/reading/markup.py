"""HTML, and Markdown by way of HTML."""

import re
from collections.abc import Iterator
from html import escape
from itertools import count
from pathlib import Path

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

from askdesk.search.reading.document import Block, Document, Heading, Paragraph, Part, grid, raised, tidy
from askdesk.search.reading.text import decode

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(\w[\w -]*:.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_NOT_CONTENT = (
    "script, style, noscript, template, svg, iframe, nav, select, body > footer, [hidden], [aria-hidden=true], "
    "[role=navigation], [role=banner], [role=contentinfo], [role=search], del, s, strike"
)
_BLOCKS = frozenset(
    "address article aside blockquote body caption dd details div dl dt fieldset figcaption figure footer form header "  # noqa: SIM905
    "hr li main ol p section summary td th tr ul".split()
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_WIDEST_SPAN = 100
_BARE_TAG = re.compile(r"<([A-Za-z][\w -]*)>")
_NEED_NO_END = frozenset({"br", "wbr", "hr", "p", "li", "dt", "dd", "tr", "td", "th"})


def read_markdown(path: Path) -> Document:
    text, facts = decode(path), {}
    if front := _FRONT_MATTER.match(text):
        pairs = (line.partition(":") for line in front[1].splitlines())
        facts = {key.strip().lower(): value.strip(" \"'") for key, _, value in pairs}
        text = text[front.end() :]
    html = _with_placeholders(_MARKDOWN.render(text))
    return Document([Part(html_blocks(html))], title=facts.get("title", ""), facts=facts)


def _with_placeholders(html: str) -> str:
    """In "Sign in as <your name>", what looks like a tag is text: nothing ends it."""
    tags = _NEED_NO_END.union(re.findall(r"</([\w-]+)", html.lower()))
    return _BARE_TAG.sub(lambda found: found[0] if found[1].split()[0].lower() in tags else escape(found[0]), html)


def read_html(path: Path) -> Document:
    page = LexborHTMLParser(decode(path))
    title = page.css_first("head > title")
    dated = page.css_first('meta[property="article:modified_time"], meta[name=date], meta[name=last-modified]')
    return Document(
        [Part(_content(page))],
        title=tidy(title.text()) if title else "",
        date=(dated.attributes.get("content") or "") if dated else "",
    )


def html_blocks(html: str) -> list[Block]:
    return _content(LexborHTMLParser(html))


def _content(page: LexborHTMLParser) -> list[Block]:
    for node in reversed(page.css(_NOT_CONTENT)):  # Innermost first: a removed node's children are gone with it.
        node.remove()
    inside = [each for node in page.css("sup, sup *") for each in node.iter(include_text=True) if each.tag == "-text"]
    for node in inside:
        node.replace_with(raised(node.text_content or ""))
    root = page.css_first("main, [role=main]") or page.body
    return _Flow().read(root) if root else []


class _Flow:
    """Gathers running text until an element ends the paragraph."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._text: list[str] = []
        self._links: list[str] = []
        self._bullet = ""
        self._numbers: dict[int, int] = {}

    def read(self, root: LexborNode) -> list[Block]:
        # A stack, as unclosed tags nest deeper than Python recurses. None marks the end of a block.
        waiting: list[LexborNode | None] = [None, *reversed(list(root.iter(include_text=True)))]
        while waiting:
            node = waiting.pop()
            if node is None:
                self._end_paragraph()
            elif self._enter(node):
                waiting += [None] * (node.tag in _BLOCKS)
                waiting += reversed(list(node.iter(include_text=True)))
        return self._blocks

    def _enter(self, node: LexborNode) -> bool:
        """Whether its children are still to be read."""
        if node.tag == "-text":
            self._text.append((node.text_content or "").replace("\n", " "))
        elif node.tag == "br":
            self._text.append("\n")
        elif node.tag in _HEADINGS:
            self._end_paragraph()
            self._blocks.append(Heading(tidy(node.text()).strip("¶\u200b "), _HEADINGS[node.tag]))
        elif node.tag == "pre":
            self._end_paragraph()
            self._text.append(node.text())
            self._end_paragraph()
        elif node.tag == "table" and not node.css_first("h1, h2, h3, td table"):  # Those lay out a page.
            self._end_paragraph()
            self._blocks += [Paragraph(tidy(caption.text())) for caption in node.css("caption")]
            self._blocks += grid(_rows(node))
        else:
            self._open(node)
            return True
        return False

    def _open(self, node: LexborNode) -> None:
        if node.tag in _BLOCKS:
            self._end_paragraph()
        if node.tag == "ol" and node.attributes.get("type", "1") == "1" and "reversed" not in node.attributes:
            start = node.attributes.get("start") or ""
            items = (each.mem_id for each in node.iter() if each.tag == "li")
            self._numbers.update(zip(items, count(int(start[:9]) if start.isdecimal() else 1)))
        if node.tag == "li":  # The text may refer to "step 2".
            self._bullet = f"{self._numbers[node.mem_id]}. " if node.mem_id in self._numbers else "- "
        address = (node.attributes.get("href") or "") if node.tag == "a" else ""
        if address.startswith(("https://", "http://")) and address not in node.text():
            self._links.append(f"({tidy(node.text())}: {address})")

    def _end_paragraph(self) -> None:
        # Addresses follow the paragraph, so that its sentences stay as they were written.
        if lines := [line for each in "".join(self._text).split("\n") if (line := tidy(each))]:
            self._blocks.append(Paragraph(self._bullet + " ".join(["\n".join(lines), *self._links])))
            self._bullet = ""
        self._text, self._links = [], []


def _rows(table: LexborNode) -> Iterator[list[str]]:
    """A cell that spans rows is repeated in each, so that every row reads by itself."""
    above: dict[int, list[str]] = {}
    for row in table.css("tr"):
        cells: list[str] = []
        for cell in (each for each in row.iter() if each.tag in ("td", "th")):
            while above.get(len(cells)):
                cells.append(above[len(cells)].pop())
            text = " ".join(block.text for block in _Flow().read(cell) if isinstance(block, Paragraph | Heading))
            above[len(cells)] = [text] * (_span(cell, "rowspan") - 1)
            cells += [text] + [""] * (_span(cell, "colspan") - 1)
        while above.get(len(cells)):
            cells.append(above[len(cells)].pop())
        yield cells


def _span(cell: LexborNode, attribute: str) -> int:
    span = cell.attributes.get(attribute) or ""
    return min(int(span[:4]), _WIDEST_SPAN) if span.isdecimal() else 1
