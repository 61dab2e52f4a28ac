"""PowerPoint presentations."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml.ns import qn
from pptx.shapes.group import GroupShape

from askdesk.search.reading.document import Block, Document, Heading, Paragraph, Part, grid, tidy
from askdesk.search.reading.office import drawn_paragraphs, last_saved, open_package

_MARGINS = (PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE)


def read_slides(path: Path) -> Document:
    package = open_package(path)
    deck = Presentation(package)
    parts, titles = [], []
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") in ("0", "false"):  # Its author hid it from the audience.
            continue
        title = slide.shapes.title
        titles.append(" ".join(drawn_paragraphs(title.element)) if title is not None else "")
        blocks = [Heading(titles[-1], 1), *_blocks(shape for shape in slide.shapes if shape != title)]
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and tidy(notes.text):
            blocks.append(Paragraph(f"Notes: {tidy(notes.text)}"))
        parts.append(Part(blocks, place=f"slide {number}"))
    return Document(parts, title=titles[0] if titles else "", date=last_saved(ZipFile(package)))


def _blocks(shapes: Iterable[Any]) -> Iterator[Block]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes)
        elif shape.is_placeholder and shape.placeholder_format.type in _MARGINS:
            continue
        elif shape.has_text_frame:
            yield from map(Paragraph, drawn_paragraphs(shape.element))
        elif getattr(shape, "has_table", False):
            yield from grid(_rows(shape.element))
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        elif (diagram := shape.element.find(".//{*}relIds")) is not None:  # SmartArt, which python-pptx passes over.
            data = shape.part.related_part(diagram.get(qn("r:dm")))
            yield from map(Paragraph, drawn_paragraphs(fromstring(data.blob)))


def _rows(table: Any) -> Iterator[list[str]]:
    """A cell that is merged downwards is repeated, so that every row reads by itself."""
    above: list[str] = []
    for row in table.iter(qn("a:tr")):
        above = [
            "".join(above[at : at + 1]) if cell.vMerge else " ".join(drawn_paragraphs(cell))
            for at, cell in enumerate(row.tc_lst)
        ]
        yield above


def _chart(chart: Any) -> Iterator[Block]:
    if chart.has_title:
        yield Paragraph(tidy(chart.chart_title.text_frame.text))
    try:
        plots = [(list(plot.categories), list(plot.series)) for plot in chart.plots]
    except (ValueError, NotImplementedError):  # A kind of chart that python-pptx does not know.
        return
    for categories, series in plots:
        values = ([each.name, *("" if value is None else f"{value:.15g}" for value in each.values)] for each in series)
        yield from grid(zip(["Category", *categories], *values, strict=False))
