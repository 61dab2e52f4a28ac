"""Reading scanned pages, with the `ocr` extra."""

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from askdesk.errors import how_to_install
from askdesk.search.reading import watchdog
from askdesk.search.reading.pdf_layout import Run

if TYPE_CHECKING:
    from pypdfium2 import PdfPage

HOW_TO_INSTALL = f"for the OCR extra, {how_to_install('ocr')}"
_LONGEST_SIDE = 2000


def installed() -> bool:
    return find_spec("rapidocr") is not None


def read_page(page: "PdfPage") -> list[Run]:
    watchdog.restart()  # A long scan is slow but not stuck, so each page gets the whole time limit.
    scale = _LONGEST_SIDE / max(page.get_size())
    found = _engine()(page.render(scale=scale).to_pil())
    runs = []
    for corners, text in zip(found.boxes, found.txts, strict=True) if found.txts else ():
        (left, top), (right, bottom) = corners.min(axis=0) / scale, corners.max(axis=0) / scale
        # The height of a box says too little about the font to tell headings by.
        runs.append(Run(text, float(left), float(right), float(top), float(bottom), size=0, bold=False))
    return runs


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error"})
