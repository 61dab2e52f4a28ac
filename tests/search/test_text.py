import json

import pytest

from askdesk.search.reading import worker
from askdesk.search.reading.document import Unreadable

ANSWER = "Open the portal, choose Reset, and follow the link."


def outline(chunks):
    return [(each.heading, each.text) for each in chunks]


def test_markdown_splits_at_headings_and_carries_their_path(read):
    text = "# Travel\n\n## Oslo\n\n### Hotels\n\nNOK **1,900**.\n\n## Zurich\n\nCHF 240.\n\n```\n# not a heading\n```"
    chunks = read("t.md", text)
    assert outline(chunks) == [("Oslo > Hotels", "NOK 1,900."), ("Zurich", "CHF 240.\n# not a heading")]
    assert {each.title for each in chunks} == {"Travel"}


def test_steps_keep_their_numbers_and_placeholders_stay_text(read):
    text = "3. Sign in as <first name>.<surname> with <b>care</b>.<br>Wait.\n   - Twice\n4. Type `<pin>`."
    assert (
        read("t.md", text)[0].text == "3. Sign in as <first name>.<surname> with care.\nWait.\n- Twice\n4. Type <pin>."
    )


def test_what_pasting_leaves_behind_does_not_hide_a_heading(read):
    text = "\ufeff# Travel\r\n\r\n##\xa0Taxis\r\n\r\n\x1b[32mKeep the receipt.\x1b[0m\0"
    assert outline(read("t.md", text)) == [("Taxis", "Keep the receipt.")]


def test_front_matter_gives_the_title_and_the_date(read):
    [chunk] = read("t.md", '---\ntitle: "Leave"\nupdated: 2026-02-01\n---\nYou get 27 days.')
    assert (chunk.title, chunk.date, chunk.text) == ("Leave", "2026-02-01", "You get 27 days.")


def test_html_loses_its_furniture_and_keeps_its_links(read):
    page = """<title>Help</title><nav>Home</nav><script>track()</script><h2>VPN</h2>
    <p>Use <a href="https://vpn.example.com">the client</a>.<p hidden>Draft</p><footer>Imprint</footer>"""
    assert outline(read("h.html", page)) == [("VPN", "Use the client. (the client: https://vpn.example.com)")]


def test_a_cell_that_spans_rows_is_in_each_of_them(read):
    page = "<table><tr><th>Land<th>City<tr><td rowspan=2>Norway<td>Oslo<tr><td>Bergen</table>"
    assert read("h.html", page)[0].text.endswith("| Norway | Oslo |\n| Norway | Bergen |")


def test_html_may_nest_deeper_than_python_recurses(read):
    assert outline(read("h.html", "<div>" * 3000 + "Deep text.")) == [("", "Deep text.")]


def test_plain_text_has_headings_too_and_loses_its_wrapping(read):
    wrapped = "Bring your passport and the signed contract to the front\ndesk at nine."
    chunks = read("t.txt", f"Welcome\n=======\n\nFIRST DAY\n{wrapped}\n\nLunch\n-----\nAt eleven.")
    assert outline(chunks) == [("FIRST DAY", wrapped.replace("\n", " ")), ("Lunch", "At eleven.")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("The limit in Zürich is €160 – that’s per night.", each) for each in ("utf-8-sig", "utf-16", "cp1252")),
        ("Lønn utbetales på den tjuende i måneden.", "cp1252"),
        ("Отпуск составляет двадцать восемь дней в году.", "cp1251"),
        ("年次有給休暇は二十日です。申請は上司に提出してください。", "cp932"),
    ],
)
def test_text_reads_the_same_in_the_encodings_that_people_save(read, text, encoding):
    assert outline(read("t.txt", f"{text}\r\n".encode(encoding))) == [("", text)]


@pytest.mark.parametrize(
    "text",
    [
        f'question,answer,url\n\nPassword?,"{ANSWER}",https://help.example.com/1\n',
        f"sep=;\r\nFAQ export;;\r\nQuestion;Answer;URL\r\nPassword?;{ANSWER};https://help.example.com/1\r\n;;\r\n",
    ],
    ids=["clean", "from Excel"],
)
def test_a_row_of_a_csv_is_an_article(read, text):
    [chunk] = read("faq.csv", text)
    assert (chunk.title, chunk.text, chunk.url) == ("Password?", ANSWER, "https://help.example.com/1")
    assert chunk.place == "row 3"


def test_a_csv_of_figures_is_a_table(read):
    [chunk] = read("rates.csv", "city;limit\nOslo;1900\nZurich;240\n")
    assert [each.text for each in chunk.statements()] == ["city: Oslo; limit: 1900", "city: Zurich; limit: 240"]


def test_json_lines_are_articles_and_a_broken_line_is_named(tmp_path):
    article = {"title": "VPN", "body": "<p>Use the client.</p>", "tags": ["it", "remote"], "url": "javascript:x"}
    (path := tmp_path / "kb.jsonl").write_text(f'{json.dumps(article)}\n{{"title": \n')
    [chunk], warning = worker.read(path, path.name)
    assert (chunk.title, chunk.place, chunk.url) == ("VPN", "line 1", "")
    assert chunk.text.startswith("Use the client.\ntags: it, remote")
    assert "line 2 is not a JSON object" in warning


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("t.md", " \n", "holds no text"),
        ("t.txt", "", "holds no text"),
        ("t.txt", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not text"),
        ("t.jsonl", "[1, 2]", "is not JSON Lines"),
    ],
)
def test_a_file_with_nothing_to_read_says_why(read, name, content, reason):
    with pytest.raises(Unreadable, match=reason):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "opening", "date"),
    [
        ("handbook-2023.md", "", "2023"),
        ("Marketing 2026.md", "", "2026"),
        ("handbook.md", "Gültig ab 3. März 2025", "2025-03-03"),
        ("2024/handbook.md", "", "2024"),
        ("handbook.md", "Effective 1 March 2026.", "2026-03-01"),
        ("handbook.md", "Stand: 02.01.2025", "2025-01-02"),
        ("handbook.md", "Updated 01/02/2026", "2026"),
        ("handbook.md", "Updated 3/14/2026", "2026-03-14"),
        ("handbook.md", "Updated 2026/03/04", "2026-03-04"),
        ("handbook.md", "We were founded in 2009.", ""),
    ],
)
def test_a_document_is_dated_by_its_name_or_its_own_words(read, name, opening, date):
    assert {each.date for each in read(name, f"# Handbook\n\n{opening}\n\n## Leave\n\n27 days.")} == {date}


@pytest.mark.parametrize("saved", ["2024-01-05", "45296", "45296.5", "45296,5"])
def test_an_articles_date_may_be_a_spreadsheets_day_number(read, saved):
    [chunk] = read("faq.csv", f"question;answer;updated\nPassword?;{ANSWER};{saved}\n")
    assert (chunk.date, chunk.text) == ("2024-01-05", f"{ANSWER}\ndate: 2024-01-05")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.html", "<p>The limit is <del>140</del><ins>160</ins><sup><a href='#note'>1</a></sup>"),
        ("t.md", "The limit is ~~140~~ 160<sup>1</sup>"),
    ],
)
def test_no_figure_runs_into_a_struck_one_or_a_footnotes_mark(read, name, text):
    assert read(name, text)[0].text == "The limit is 160¹"
