"""PDF: getting the printed text and its positions out of PDFium."""

import math
from collections.abc import Iterator
from ctypes import c_int, create_string_buffer
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from askdesk.search.reading import ocr
from askdesk.search.reading.document import Document, Unreadable, raised
from askdesk.search.reading.pdf_layout import Run, arrange
from askdesk.search.reading.pdf_mending import close_gaps, complete_sentences, restore_hyphens

_SOFT_HYPHENS = "\x02\ufffe"  # How PDFium reports a hyphen at the end of a line.
_CELL_GAP = 0.9
"""In font sizes. Justified text stretches a space less than this, and a table parts its cells by more."""
_SCAN_CHARACTERS = 40
"""A scanner's stamp or a page number is not the page's text."""


def read_pdf(path: Path) -> Document:
    try:
        pdf = pdfium.PdfDocument(path.read_bytes())
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("is locked with a password: save a copy without one") from None
        raise
    with pdf:
        pages, scans = [], []
        for number, page in enumerate(pdf, 1):
            runs = close_gaps(list(_runs(page)))
            if sum(len(run.text) for run in runs) < _SCAN_CHARACTERS and _is_picture(page):
                if ocr.installed():
                    runs = ocr.read_page(page) or runs
                else:
                    scans.append(number)
            pages.append(runs)
            page.close()
        if scans and len(scans) == len(pages):
            raise Unreadable(f"is a scan with no text layer: {ocr.HOW_TO_INSTALL}")
        listed = ", ".join(map(str, scans[:10])) + (", …" if len(scans) > 10 else "")
        return Document(
            complete_sentences(arrange(restore_hyphens(pages))),
            date=pdf.get_metadata_value("ModDate") or pdf.get_metadata_value("CreationDate"),
            warning=f"has scanned pages that were left out ({listed}): {ocr.HOW_TO_INSTALL}" if scans else "",
        )


def _is_picture(page: pdfium.PdfPage) -> bool:
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > 0.3 * page.get_width() * page.get_height())


def _runs(page: pdfium.PdfPage) -> Iterator[Run]:
    """Stretches of text on one line with no wide gap, in the order that the file draws them."""
    text = page.get_textpage()
    box, letters = raw.FS_RECTF(), list[str]()
    first = last = 0
    left = right = top = bottom = 0.0
    turn, digit = page.get_rotation(), (0.0, 0.0)

    def run() -> Run:
        (size, bold), (last_size, last_bold) = _font(text, first), _font(text, last)
        # PDFium gives the two halves of a character outside the basic plane one by one.
        words = "".join(letters).encode("utf-16", "surrogatepass").decode("utf-16", "ignore").strip()
        return Run(words, left, right, top, bottom, min(size, last_size) or bottom - top, bold and last_bold)

    for index in range(text.count_chars()):
        letter = chr(min(raw.FPDFText_GetUnicode(text.raw, index), 0x10FFFF))
        if letter.isspace() or letter == "\0":
            letters += [" "] * bool(letters and letters[-1] != " ")
            continue
        raw.FPDFText_GetLooseCharBox(text.raw, index, box)
        x0, x1, y0, y1 = _upright(box, turn)
        reach = _CELL_GAP * max(bottom - top, y1 - y0)
        if letters and (y0 >= bottom - (y1 - y0) / 3 or y1 <= top or x0 > right + reach or x1 < left - reach):
            yield run()
            letters = []
        if not letters:
            first, left, right, top, bottom = index, x0, x1, y0, y1
        if letter.isdigit():
            if _is_mark(letters, (y0, y1), digit):
                letter = raised(letter)
            else:
                digit = y0, y1
        letters.append("\xad" if letter in _SOFT_HYPHENS else letter)
        last, left, right = index, min(left, x0), max(right, x1)
    if letters:
        yield run()


def _is_mark(before: list[str], own: tuple[float, float], digit: tuple[float, float]) -> bool:
    """Whether a digit is smaller and higher than the figure that it follows. Each has its top and its bottom."""
    height = digit[1] - digit[0]
    lifted = own[1] - own[0] < 0.85 * height and own[1] < digit[1] - height / 4
    return lifted and "".join(before[-2:]).rstrip(".,")[-1:].isdigit()


def _upright(box: raw.FS_RECTF, turn: int) -> tuple[float, float, float, float]:
    """Left, right, top and bottom as the reader sees the page, growing rightwards and downwards."""
    if turn == 0:
        return box.left, box.right, -box.top, -box.bottom
    if turn == 90:
        return box.bottom, box.top, box.left, box.right
    if turn == 180:
        return -box.right, -box.left, box.bottom, box.top
    return -box.top, -box.bottom, -box.right, -box.left


def _font(text: pdfium.PdfTextPage, index: int) -> tuple[float, bool]:
    matrix, name = raw.FS_MATRIX(), create_string_buffer(128)
    raw.FPDFText_GetMatrix(text.raw, index, matrix)
    raw.FPDFText_GetFontInfo(text.raw, index, name, len(name), c_int())
    size = raw.FPDFText_GetFontSize(text.raw, index) * math.hypot(matrix.c, matrix.d)
    return round(size, 1), any(mark in name.value.lower() for mark in (b"bold", b"black", b"cmbx"))
