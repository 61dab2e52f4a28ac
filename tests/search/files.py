"""Files of each format, made in memory."""

from io import BytesIO
from zipfile import ZipFile

import docx
import pptx
import pypdfium2
import xlsxwriter


def line(text, x=72, y=100, size=11, bold=False):
    """Text on a page of a PDF, `y` points from the top."""
    escaped = text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"BT /{'B' if bold else 'R'} {size} Tf {x} {792 - y} Td ({escaped}) Tj ET\n"


def lines(*texts, x=72, y=100):
    return "".join(line(text, x, y + 14 * number) for number, text in enumerate(texts))


def table(rows, y=100, header=True):
    return "".join(
        line(cell, 72 + 150 * column, y + 18 * number, bold=header and number == 0)
        for number, row in enumerate(rows)
        for column, cell in enumerate(row)
    )


def pdf(*pages):
    font = "<</Type/Font/Subtype/Type1/BaseFont/{}/Encoding/WinAnsiEncoding>>".format
    fonts = f"<</Font<</R {font('Helvetica')}/B {font('Helvetica-Bold')}>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{fonts}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(page)}>>\nstream\n{page}\nendstream",
        ]
    text, offsets = "%PDF-1.4\n", ""
    for number, each in enumerate(objects, 1):
        offsets += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{each}\nendobj\n"
    count = len(objects) + 1
    index = f"xref\n0 {count}\n0000000000 65535 f \n{offsets}"
    return f"{text}{index}trailer\n<</Size {count}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF".encode("cp1252")


def scan(page):
    """A PDF with only a picture of the page."""
    with pypdfium2.PdfDocument(pdf(page)) as printed:
        return _saved(lambda file: printed[0].render(scale=2).to_pil().save(file, "PDF", resolution=144))


def word(build):
    document = docx.Document()
    build(document)
    return _saved(document.save)


def slides(*contents, hidden=()):
    """Each is a title, a text and notes."""
    deck = pptx.Presentation()
    for title, text, notes in contents:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text
        if title in hidden:
            slide.element.set("show", "0")
        if notes:
            slide.notes_slide.notes_text_frame.text = notes
    return _saved(deck.save)


def workbook(hidden=(), merged=None, formats=None, **sheets):
    def save(file):
        with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd.mm.yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for columns, code in (formats or {}).items():
                    sheet.set_column(columns, None, book.add_format({"num_format": code}))
                if merged:
                    sheet.merge_range(merged, "")
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
                if name in hidden:
                    sheet.hide()

    return _saved(save)


def edited(package, part, change):
    """An Office file in which one part's text is changed."""

    def save(file):
        with ZipFile(BytesIO(package)) as old, ZipFile(file, "w") as new:
            for name in old.namelist():
                new.writestr(name, change(old.read(name).decode()) if name == part else old.read(name))

    return _saved(save)


def _saved(save):
    file = BytesIO()
    save(file)
    return file.getvalue()
