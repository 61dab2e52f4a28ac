"""Word documents.

python-docx parses the parts, but does not open the package: it refuses one with a dead link or a style with no type,
both of which Word opens.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from askdesk.search.reading.document import Block, Document, Heading, Paragraph, Part, grid, raised, tidy
from askdesk.search.reading.numbering import Numbering
from askdesk.search.reading.office import drawn_paragraphs, last_saved, open_package, related

Element = Any
"""lxml has no types. python-docx's own objects skip tracked insertions, content controls and text boxes."""

_P, _TABLE, _ROW, _CELL, _VALUE = (qn(f"w:{name}") for name in ("p", "tbl", "tr", "tc", "val"))
_MARKS = {qn("w:tab"): " ", qn("w:br"): " ", qn("w:cr"): " ", qn("w:noBreakHyphen"): "-"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_UNSEEN = {qn("w:del"), qn("w:moveFrom"), qn("w:pPr"), _FALLBACK}
_WITHDRAWN = {qn("w:vanish"), qn("w:strike"), qn("w:dstrike")}
_SUPERSCRIPT = f"{qn('w:rPr')}/{qn('w:vertAlign')}[@{_VALUE}='superscript']"
_BOLD_LEVEL = 10
_LABEL = "label"
"""An attribute of our own, for a paragraph's number."""


def read_word(path: Path) -> Document:
    package = ZipFile(open_package(path))
    [main] = related(package, "", "officeDocument")

    def parts(*kinds: str) -> list[Element]:
        return [parse_xml(package.read(part)) for part in related(package, main, *kinds)]

    word: Element = parse_xml(package.read(main))
    styles = {style.styleId: style for part in parts("styles") for style in part.style_lst}
    levels = {name: _style_level(name, styles) for name in styles}
    numbering = Numbering(next(iter(parts("numbering")), None), styles)
    for paragraph in _paragraphs(word.body):
        if (label := numbering.label(paragraph)) and _text(paragraph):
            paragraph.set(_LABEL, label)
    blocks = [block for element in _within(word.body, _P, _TABLE) for block in _blocks(element, levels)]
    notes = [text for part in parts("footnotes", "endnotes") for note in part if (text := _text(note))]
    diagrams = [text for part in parts("diagramData") for text in drawn_paragraphs(part)]
    # A controlled document has its number and its date there alone. A page number has neither a code nor a year.
    margins = dict.fromkeys(map(_text, parts("header", "footer")))
    stamps = [text for text in margins if re.search(r"\d{3}", text)]
    # Under the lowest of headings, which cannot rival the title.
    asides = [
        Part([Heading(name, _BOLD_LEVEL + 1), *map(Paragraph, texts)])
        for name, texts in {"Diagrams": diagrams, "Notes": notes, "Header and footer": stamps}.items()
        if texts
    ]
    return Document([Part(blocks), *asides], date=last_saved(package), margins="\n".join(stamps))


def _paragraphs(parent: Element) -> Iterator[Element]:
    """Also those in tables, but none that a tracked change has deleted."""
    return (each for each in _within(parent, _P) if not each.xpath("w:pPr/w:rPr/w:del | w:pPr/w:rPr/w:moveFrom"))


def _style_level(name: str, styles: dict[str, Element]) -> int | None:
    for _ in range(10):  # Styles inherit, in a damaged file from themselves.
        if (style := styles.get(name)) is None:
            break
        if found := re.fullmatch(r"heading (\d)|title", (style.name_val or "").lower()):
            return int(found[1] or 0)
        if outline := _outline_level(style):
            return outline
        name = style.basedOn_val
    return None


def _outline_level(element: Element) -> int | None:
    outline = element.find(f"{qn('w:pPr')}/{qn('w:outlineLvl')}")
    return int(outline.get(_VALUE)) + 1 if outline is not None and outline.get(_VALUE) != "9" else None


def _within(parent: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with these tags that a reader of the document sees."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN and not _is_withdrawn(child):
            yield from _within(child, *tags)


def _is_withdrawn(run: Element) -> bool:
    """Hidden, or struck out. Other programs than Word also write these settings to say that they are off."""
    settings = run.iterfind(f"{qn('w:rPr')}/*")
    return any(each.tag in _WITHDRAWN and each.get(_VALUE) not in ("0", "false", "off") for each in settings)


def _text(element: Element) -> str:
    text = "".join(map(_piece, _within(element, qn("w:t"), _P, *_MARKS)))
    return tidy(f"{element.get(_LABEL, '')} {text}")


def _piece(element: Element) -> str:
    if element.tag == _P:
        return f" {_text(element)} "
    text: str = _MARKS.get(element.tag, element.text or "")
    return text if element.getparent().find(_SUPERSCRIPT) is None else raised(text)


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
