"""Word documents."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml
from docx.styles.style import ParagraphStyle

from askdesk.search.reading.document import Block, Document, Heading, Paragraph, Part, grid, tidy
from askdesk.search.reading.numbering import Numbering
from askdesk.search.reading.office import open_package

Element = Any
"""lxml has no types. python-docx's own objects skip tracked insertions, content controls and text boxes."""

_P, _TABLE, _ROW, _CELL, _VALUE = (qn(f"w:{name}") for name in ("p", "tbl", "tr", "tc", "val"))
_MARKS = {qn("w:tab"): " ", qn("w:br"): " ", qn("w:cr"): " ", qn("w:noBreakHyphen"): "-"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_UNSEEN = {qn("w:del"), qn("w:moveFrom"), qn("w:pPr"), _FALLBACK}
_BOLD_LEVEL = 10
_LABEL = "label"
"""An attribute of our own, for a paragraph's number."""


def read_word(path: Path) -> Document:
    word = docx.Document(open_package(path))
    levels = {style.style_id: _style_level(style) for style in word.styles if isinstance(style, ParagraphStyle)}
    numbering = Numbering(next(_related(word, "/numbering"), None), word.styles.element)
    for paragraph in _paragraphs(word.element.body):
        if (label := numbering.label(paragraph)) and _text(paragraph):
            paragraph.set(_LABEL, label)
    blocks = [block for element in _within(word.element.body, _P, _TABLE) for block in _blocks(element, levels)]
    notes = [text for part in _related(word, "/footnotes", "/endnotes") for note in part if (text := _text(note))]
    # A controlled document has its number and its date there alone. A page number has neither a code nor a year.
    margins = dict.fromkeys(_text(part) for part in _related(word, "/header", "/footer"))
    stamps = [text for text in margins if re.search(r"\d{3}", text)]
    # Under the lowest of headings, which cannot rival the title.
    asides = [
        Part([Heading(name, _BOLD_LEVEL + 1), *map(Paragraph, texts)])
        for name, texts in {"Notes": notes, "Header and footer": stamps}.items()
        if texts
    ]
    modified = word.core_properties.modified
    return Document(
        [Part(blocks), *asides], date=modified.date().isoformat() if modified else "", margins="\n".join(stamps)
    )


def _related(word: Element, *kinds: str) -> Iterator[Element]:
    return (parse_xml(each.target_part.blob) for each in word.part.rels.values() if each.reltype.endswith(kinds))


def _paragraphs(parent: Element) -> Iterator[Element]:
    """Also those in tables, but none that a tracked change has deleted."""
    return (each for each in _within(parent, _P) if not each.xpath("w:pPr/w:rPr/w:del | w:pPr/w:rPr/w:moveFrom"))


def _style_level(style: ParagraphStyle | None) -> int | None:
    for _ in range(10):  # Styles inherit, in a damaged file from themselves.
        if style is None:
            break
        if found := re.fullmatch(r"heading (\d)|title", (style.name or "").lower()):
            return int(found[1] or 0)
        if outline := _outline_level(style.element):
            return outline
        style = style.base_style
    return None


def _outline_level(element: Element) -> int | None:
    outline = element.find(f"{qn('w:pPr')}/{qn('w:outlineLvl')}")
    return int(outline.get(_VALUE)) + 1 if outline is not None and outline.get(_VALUE) != "9" else None


def _within(parent: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with these tags that a reader of the document sees."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN and child.find(f"{qn('w:rPr')}/{qn('w:vanish')}") is None:
            yield from _within(child, *tags)


def _text(element: Element) -> str:
    pieces = _within(element, qn("w:t"), _P, *_MARKS)
    text = "".join(f" {_text(each)} " if each.tag == _P else _MARKS.get(each.tag, each.text or "") for each in pieces)
    return tidy(f"{element.get(_LABEL, '')} {text}")


def _blocks(element: Element, levels: dict[str, int | None]) -> list[Block]:
    if element.tag == _TABLE:
        return grid(_rows(element))
    text, style = _text(element), element.style or ""
    if not text or style.upper().startswith("TOC"):
        return []
    level = _outline_level(element) or levels.get(style)
    listed = bool(element.xpath("w:pPr/w:numPr") or style.startswith("List")) and not re.match(r"\d\d?[.)] ", text)
    # Many authors make a heading by hand, in bold.
    bold = not element.xpath(".//w:r[w:t][not(w:rPr/w:b[not(@w:val='0' or @w:val='false')])]")
    if level is None and bold and len(text) <= 80 and not text.endswith((".", "!")):
        level = _BOLD_LEVEL
    return [Heading(text, level) if level is not None else Paragraph(f"- {text}" if listed else text)]


def _rows(table: Element) -> Iterator[list[str]]:
    above: list[str] = []
    for row in _within(table, _ROW):
        cells = [""] * row.grid_before
        for cell in _within(row, _CELL):
            merged = cell.vMerge == "continue" and len(cells) < len(above)
            cells += [above[len(cells)] if merged else _text(cell)] + [""] * (min(cell.grid_span, 64) - 1)
        yield cells
        above = cells
