import pytest

from askdesk.search.reading import ocr
from askdesk.search.reading.document import Unreadable
from tests.needs import missing
from tests.search.files import line, lines, pdf, scan, table

LEFT = ["Staff who travel by train may", "book a first class seat when the", "journey takes over four hours."]
RIGHT = ["Those who drive their own car", "are paid for each kilometre that", "the trip adds to their commute."]
HEADER = ["City", "Hotel", "Meals"]


def test_each_chunk_knows_its_page_and_headings_carry_over_to_the_next(read):
    first = line("Travel", y=50, size=20) + line("Hotels", y=80, size=14) + lines("Book a room through the portal.")
    chunks = read("travel.pdf", pdf(first, lines("The limit is EUR 160 a night.")))
    assert [(each.title, each.heading, each.page, each.text) for each in chunks] == [
        ("Travel", "Hotels", 1, "Book a room through the portal."),
        ("Travel", "Hotels", 2, "The limit is EUR 160 a night."),
    ]


@pytest.mark.parametrize(
    "page",
    [
        lines(*LEFT) + lines(*RIGHT, x=320),
        "".join(line(LEFT[n], y=100 + 14 * n) + line(RIGHT[n], 320, 100 + 14 * n) for n in range(3)),
    ],
    ids=["drawn a column at a time", "drawn across the page"],
)
def test_two_columns_are_read_one_after_the_other(read, page):
    [chunk] = read("rules.pdf", pdf(page))
    assert chunk.text.split() == " ".join(LEFT + RIGHT).split()


def test_a_heading_at_the_foot_of_a_page_belongs_to_the_text_overleaf(read):
    first = lines("Trains are booked online.") + line("Hotels", y=720, size=14)
    chunks = read("t.pdf", pdf(first, lines("The limit is EUR 160.")))
    assert [(each.page, each.heading) for each in chunks] == [(1, ""), (2, "Hotels")]


def test_running_headers_and_page_numbers_are_dropped(read):
    facts = ["Trains are booked online.", "Taxis need a receipt.", "Flights are economy class."]
    pages = [
        line("Tindra internal", y=30) + lines(fact, y=300) + line(f"Page {number} of 3", y=760)
        for number, fact in enumerate(facts, 1)
    ]
    assert [chunk.text for chunk in read("rules.pdf", pdf(*pages))] == facts


@pytest.mark.parametrize("repeated", [[], [HEADER]], ids=["printed once", "printed again"])
def test_a_table_keeps_its_header_on_the_next_page(read, repeated):
    first = table([HEADER, ["Oslo", "1900", "600"], ["Zurich", "240", "80"]], y=690)
    second = table([*repeated, ["London", "210", "55"], ["Paris", "190", "60"]], header=bool(repeated))
    _, chunk = read("rates.pdf", pdf(first, second))
    assert chunk.page == 2
    assert chunk.text == "| City | Hotel | Meals |\n| --- | --- | --- |\n| London | 210 | 55 |\n| Paris | 190 | 60 |"


def test_a_hyphen_at_the_end_of_a_line_is_kept_only_in_a_compound_or_a_code(read):
    page = lines(
        "Ask for reimbursement of in-network care. The reim-",
        "bursement is higher when the doctor is in-",
        "network. For help with the form, call 1-",
        "800-555-0100 and name the model XR-",
        "200 if it is about your hearing aid.",
    )
    [chunk] = read("care.pdf", pdf(page))
    for phrase in ("The reimbursement is", "is in-network.", "1-800-555-0100", "XR-200"):
        assert phrase in chunk.text


def test_a_stretched_space_does_not_break_a_paragraph(read):
    stretched = line("with the claim.", y=114) + line("Late claims are", 157, 114)
    page = line("Send in every receipt together") + stretched + line("paid with the next salary.", y=128)
    [chunk] = read("claims.pdf", pdf(page))
    assert chunk.text == "Send in every receipt together with the claim. Late claims are paid with the next salary."


def test_a_sentence_that_runs_over_two_pages_is_whole_on_both(read):
    first = lines("Trips are approved by your manager. The limit for a night in a hotel", y=700)
    chunks = read("travel.pdf", pdf(first, lines("is EUR 160. Breakfast is included.")))
    whole = "The limit for a night in a hotel is EUR 160."
    assert [each.text for each in chunks] == [
        f"Trips are approved by your manager. {whole}",
        f"{whole} Breakfast is included.",
    ]


def test_a_scan_says_what_to_install(read, monkeypatch):
    monkeypatch.setattr(ocr, "installed", lambda: False)
    with pytest.raises(Unreadable, match=r"is a scan .*pip install.*\[ocr\]"):
        read("scan.pdf", scan(lines(*LEFT)))


def test_a_scan_is_read_with_the_extra(read):
    if not ocr.installed():
        missing("the ocr extra")
    [chunk] = read("scan.pdf", scan(lines(*LEFT)))
    assert "first class seat" in chunk.text and chunk.page == 1


@pytest.mark.parametrize(("figure", "rise", "expected"), [("160", 4, "160¹²"), ("160.", 4, "160.¹²"), ("1", 0, "112")])
def test_a_footnotes_mark_does_not_run_into_a_figure(read, figure, rise, expected):
    page = f"BT /R 11 Tf 72 700 Td (The limit is {figure}) Tj /R 7 Tf {rise} Ts (12) Tj ET"
    assert read("t.pdf", pdf(page))[0].text == f"The limit is {expected}"
