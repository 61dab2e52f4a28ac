import re
from datetime import date
from io import BytesIO

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.opc.packuri import PackURI

from askdesk.search.reading.document import Unreadable
from tests.search.files import edited, slides, word, workbook


def test_word_headings_lists_and_tables_come_in_order(read):
    def build(document):
        document.add_heading("Travel", 0)
        document.add_heading("Hotels", 1)
        document.add_paragraph("Book early.", "List Bullet")
        for row, texts in zip(document.add_table(2, 2).rows, [["City", "Limit"], ["Oslo", "1900"]], strict=True):
            row.cells[0].text, row.cells[1].text = texts
        document.add_paragraph().add_run("Breakfast").bold = True
        document.add_paragraph("It is included.")

    assert [(each.title, each.heading, each.text) for each in read("t.docx", word(build))] == [
        ("Travel", "Hotels", "- Book early.\n| City | Limit |\n| --- | --- |\n| Oslo | 1900 |"),
        ("Travel", "Hotels > Breakfast", "It is included."),
    ]


def test_tracked_changes_read_as_accepted_and_hidden_text_stays_hidden(read):
    def build(document):
        paragraph = document.add_paragraph("The limit is ")
        paragraph._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>140</w:delText></w:r></w:del>"))
        paragraph._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>160</w:t></w:r></w:ins>"))
        paragraph.add_run(" and may be cut").font.hidden = True

    assert [each.text for each in read("t.docx", word(build))] == ["The limit is 160"]


def test_slides_know_their_number_and_hold_their_notes(read):
    deck = slides(("Kick-off", "Welcome", ""), ("Budget", "Up by a tenth", "Approved in May."))
    chunk = read("deck.pptx", deck)[1]
    assert (chunk.title, chunk.heading, chunk.place) == ("Kick-off", "Budget", "slide 2")
    assert chunk.text == "Up by a tenth\nNotes: Approved in May."


def test_sheets_know_their_name_and_show_values_as_typed(read):
    prices = [["Price list"], [], ["Item", "Stock", "Price", "From"], ["Tent", 12, 0.1 + 0.2, date(2026, 3, 1)]]
    [chunk] = read("p.xlsx", workbook(hidden=["Costs"], Prices=prices, Costs=[["Tent", 90]]))
    assert chunk.place == "sheet Prices"
    assert chunk.text.startswith("Price list\n| Item |") and chunk.text.endswith("| Tent | 12 | 0.3 | 2026-03-01 |")


def test_a_cell_that_is_merged_downwards_is_in_each_row(read):
    rows = [[], ["", "Land", "City"], ["", "Norway", "Oslo"], ["", "", "Bergen"]]
    [chunk] = read("o.xlsx", workbook(merged="B3:B4", Offices=rows))
    assert chunk.text.endswith("| Norway | Oslo |\n| Norway | Bergen |")


def test_stacked_tables_with_headers_of_two_rows_keep_their_own_labels(read):
    def year(name, sales):
        return [["In euros", "", f"Year {name}"], ["Zone", "Staff", "Sales"], [], ["North", 5, sales], []]

    note = "Sales between the zones are not counted."
    [chunk] = read("r.xlsx", workbook(Report=[*year(2026, 900), *year(2025, 700), [note]]))
    assert [each.text for each in chunk.statements()] == [
        "In euros Zone: North; Staff: 5; Year 2026 Sales: 900",
        "In euros Zone: North; Staff: 5; Year 2025 Sales: 700",
        note,
    ]


@pytest.mark.parametrize("suffix", ["docx", "pptx", "xlsx"])
def test_a_locked_file_is_not_called_damaged(read, suffix):
    locked = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(500) + "EncryptedPackage".encode("utf-16-le")
    with pytest.raises(Unreadable, match="is locked with a password"):
        read(f"locked.{suffix}", locked)


def test_word_prints_the_numbers_of_clauses_and_steps(read):
    def build(document):
        levels = "".join(
            f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/></w:lvl>'
            for at, (kind, text) in enumerate([("decimal", "%1"), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")])
        )
        numbering = document.part.numbering_part.element
        numbering.insert(0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>'))
        clauses, annex = numbering.add_num(90), numbering.add_num(90)
        annex.add_lvlOverride(0).add_startOverride(7)
        lines = [(clauses, 0), (clauses, 1), (clauses, 2), (clauses, 2), (clauses, 0), (clauses, 1), *[(annex, 0)] * 2]
        for own, level in lines:
            numbered = document.add_paragraph("Text.")._p.get_or_add_pPr().get_or_add_numPr()
            numbered.get_or_add_numId().val, numbered.get_or_add_ilvl().val = own.numId, level
        for step in ("Open it.", "Close it."):
            document.add_paragraph(step, "List Number")

    *clauses, first, second = read("t.docx", word(build))[0].text.split("\n")
    assert [each.split()[1] for each in clauses] == ["1", "1.1", "(a)", "(b)", "2", "2.1", "7", "8"]
    assert (first, second) == ("1. Open it.", "2. Close it.")


def test_a_word_header_gives_the_documents_number_and_date(read):
    def build(document):
        document.sections[0].header.paragraphs[0].text = "QP-7731, effective 1 March 2026"
        document.sections[0].footer.paragraphs[0].text = "Page 1 of 2"
        document.add_heading("Visitors", 1)
        document.add_paragraph("Visitors wear a badge.")

    chunks = read("t.docx", word(build))
    assert [each.text for each in chunks] == ["Visitors wear a badge.", "QP-7731, effective 1 March 2026"]
    assert (chunks[0].title, chunks[0].date) == ("Visitors", "2026-03-01")


def test_a_hidden_slide_is_left_out_and_keeps_its_number(read):
    deck = slides(("Plans", "Not for the audience", ""), ("Party", "On 12 June", ""), hidden=["Plans"])
    assert [(each.place, each.text) for each in read("deck.pptx", deck)] == [("slide 2", "On 12 June")]


def test_a_percentage_reads_as_the_sheet_shows_it(read):
    rows = [[], ["", "Tier", "Match", "Factor", "Fee"], ["", "Gold", 1, 1, 2], ["", "Silver", 0.075, 0.5, 3]]
    [chunk] = read("m.xlsx", workbook(formats={"C:C": "0.0%", "E:E": '0" %"'}, Match=rows))
    assert chunk.text.endswith("| Gold | 100% | 1 | 2 |\n| Silver | 7.5% | 0.5 | 3 |")


def test_hours_past_a_day_read_as_the_sheet_shows_them(read):
    [chunk] = read("h.xlsx", workbook(formats={"B:B": "[h]:mm"}, Hours=[["Who", "Worked"], ["Ann", 1.5]]))
    assert chunk.text.endswith("| Ann | 36:00:00 |")


@pytest.mark.parametrize("suffix", ["docx", "pptx"])
def test_a_file_with_no_properties_is_not_dated_today(read, suffix):
    file = word(lambda it: it.add_paragraph("Text.")) if suffix == "docx" else slides(("Plans", "Text.", ""))
    bare = edited(file, "_rels/.rels", lambda text: re.sub("<Relationship [^>]*core-properties[^>]*>", "", text))
    assert read(f"t.{suffix}", file)[0].date.startswith("2013-")
    assert read(f"t.{suffix}", bare)[0].date == ""


@pytest.mark.parametrize(
    ("part", "flaw"),
    [
        ("word/_rels/document.xml.rels", '<Relationship Id="r99" Type="relationships/image" Target="NULL"/>'),
        ("word/_rels/document.xml.rels", '<Relationship Id="r99" Type="relationships/hyperlink" Target="#_top"/>'),
        ("word/styles.xml", '<w:style w:styleId="Odd"><w:name w:val="Odd"/></w:style>'),
    ],
)
def test_a_flaw_that_word_overlooks_does_not_cost_the_document(read, part, flaw):
    file = edited(
        word(lambda it: it.add_paragraph("Text.")), part, lambda text: flaw.join(re.split(r"(?=</[\w:]+>\s*$)", text))
    )
    assert [each.text for each in read("t.docx", file)] == ["Text."]


def test_in_word_no_figure_runs_into_a_struck_one_or_a_footnotes_mark(read):
    def build(document):
        paragraph = document.add_paragraph()
        paragraph.add_run("The limit is ").font.hidden = False
        paragraph.add_run("140").font.strike = True
        paragraph.add_run("160").font.strike = False
        paragraph.add_run("1").font.superscript = True

    assert [each.text for each in read("t.docx", word(build))] == ["The limit is 160¹"]


def test_on_a_slide_no_figure_runs_into_a_struck_one_or_a_footnotes_mark(read):
    pieces = [('strike="sngStrike"', "140"), ('baseline="0"', "160"), ('baseline="30000"', "1")]
    runs = "".join(f"<a:r><a:rPr {look}/><a:t>{text}</a:t></a:r>" for look, text in pieces)
    deck = slides(("Hotels", "Limit: ", ""))
    deck = edited(deck, "ppt/slides/slide1.xml", lambda text: text.replace(": </a:t></a:r>", f": </a:t></a:r>{runs}"))
    assert read("t.pptx", deck)[0].text == "Limit: 160¹"


DIAGRAM = b"""<d:dataModel xmlns:d="http://schemas.openxmlformats.org/drawingml/2006/diagram"
xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><d:ptLst><d:pt><d:t><a:p><a:endParaRPr/></a:p></d:t></d:pt>
<d:pt><d:t><a:p><a:r><a:t>Ask your manager</a:t></a:r></a:p></d:t></d:pt></d:ptLst></d:dataModel>"""


def add_diagram(owner):
    library = pptx.opc.package if "pptx" in owner.__module__ else docx.opc.part
    part = library.Part(PackURI("/diagrams/data1.xml"), "application/xml", package=None, blob=DIAGRAM)
    return owner.relate_to(part, "http://schemas.openxmlformats.org/officeDocument/2006/relationships/diagramData")


def test_a_slides_smartart_and_merged_cells_are_read(read):
    deck, saved = pptx.Presentation(), BytesIO()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    table = slide.shapes.add_table(3, 2, 0, 0, 100, 100).table
    for cell, text in zip(table.iter_cells(), ["Land", "City", "Norway", "Oslo", "", "Bergen"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    frame = slide.shapes.add_table(1, 1, 0, 200, 100, 100).element.graphic.graphicData
    frame.set("uri", "http://schemas.openxmlformats.org/drawingml/2006/diagram")
    frame[0] = parse_xml(f'<dgm:relIds {nsdecls("dgm", "r")} r:dm="{add_diagram(slide.part)}"/>')
    deck.save(saved)
    assert read("t.pptx", saved.getvalue())[0].text.endswith("| Norway | Bergen |\n\nAsk your manager")


def test_words_smartart_is_read(read):
    [chunk] = read("t.docx", word(lambda document: add_diagram(document.part)))
    assert chunk.text == "Ask your manager"
