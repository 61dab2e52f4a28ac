"""Spreadsheets as people save them."""

import csv
import io
import json
import zipfile
from datetime import date

import duckdb
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from askdesk.errors import ExpertError
from experts.sql.engine.files import delimited
from experts.sql.jobs import Run
from tests.experts.sql.sources import open_files
from tests.needs import shared_data

NAMES = ("day", "shop", "zip", "units", "amount")
CLEAN = [
    ["2024-01-05", "Café Müller", "01067", 1200, 1234.5],
    ["2024-01-17", "Smith, Jones", "10115", 3, -89.9],
    ["2024-02-03", "Größe & Söhne", "04109", 15, 15400],
]
BODY = """2024-01-05,Café Müller,01067,1200,1234.50
2024-01-17,"Smith, Jones",10115,3,-89.90
2024-02-03,Größe & Söhne,04109,15,15400.00
"""
HEADER = "day,shop,zip,units,amount\n"
GERMAN = """day;shop;zip;units;amount
05.01.2024;Café Müller;01067;1.200;1.234,50 €
17.01.2024;Smith, Jones;10115;3;-89,90 €
03.02.2024;Größe & Söhne;04109;15;15.400,00 €
"""
AMERICAN = """day,shop,zip,units,amount
1/5/2024,Café Müller,01067,"1,200","$1,234.50"
1/17/2024,"Smith, Jones",10115,3,($89.90)
2/3/2024,Größe & Söhne,04109,15,"$15,400.00"
"""
SWISS = """day\tshop\tzip\tunits\tamount
5 Jan 2024\tCafé\xa0Müller\t01067\t1\xa0200\t1'234.50
17 January 2024\t Smith, Jones \t10115\t3\t−89.90
3 Feb 2024\tGröße & Söhne\t04109\t15\t15'400.00
"""
FIRST, REST = BODY.split("\n", 1)


@pytest.fixture
def load(tmp_path):
    def load(content, name="t.csv", **spelling):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return open_files(tmp_path / name, spelling=spelling)

    return load


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """A large CSV file takes another way in."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "_LARGE_BYTES", 0)


def everything(session, table="t"):
    return session.run(Run(f"SELECT * FROM {table}"))


def workbook(**sheets):
    """A sheet is its rows, or a function that writes it."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd.mm.yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows(sheet) if callable(rows) else rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


SAVED = {
    "clean": HEADER + BODY,
    "Excel's CSV UTF-8": (HEADER + BODY).replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": SWISS.encode("utf-16"),
    "old Mac": (HEADER + BODY).replace("\n", "\r"),
    "German": GERMAN,
    "sep=": "sep=;\n" + GERMAN,
    "American": AMERICAN,
    "titles": "Sales report,,,,\nExported: 2024-03-01,,,,\n,,,,\n" + HEADER + BODY,
    "empty rows": f"\n{HEADER}\n{FIRST}\n,,,,\n{REST}\n\n",
    "empty columns": "".join(f",{line},,\n" for line in (HEADER + BODY).splitlines()),
    "total": HEADER + BODY + "Total,,,1218,16544.60\n",
    "total with no label": HEADER + BODY + ",,,1218,16544.60\n",
    "total in German": GERMAN + ";Summe;;1.218;16.544,60 €\n",
    "total on top": HEADER + "Total,,,1218,16544.60\n" + BODY,
    "total that is out of date": HEADER + BODY + "Total,,,1300,17000\n",
    "subtotals": HEADER
    + BODY.replace("2024-02", "January total,,,1203,1144.60\n2024-02")
    + "February total,,,15,15400\nGrand total,,,1218,16544.60\n",
    "footnote": HEADER + BODY + "\nSource: the ledger\n",
    "printed pages": f"Sales page 1\n{HEADER}{FIRST}\n\nSales page 2\n{HEADER}{REST}",
    "two exports, one after the other": f"\ufeff{HEADER}{FIRST}\n\ufeff{HEADER}{REST}",
    "tabs and unseen characters around values": HEADER + BODY.replace("1200", "1200\t").replace("01067", "\u200b01067"),
    "a sentence under it": HEADER + BODY + ",,,,\nAll amounts are net of tax.,,,,\n",
    "units": HEADER + ",,,pcs,EUR\n" + BODY,
}


@pytest.mark.parametrize("how", SAVED)
def test_each_way_of_saving_gives_the_clean_table(load, any_size, how):
    found = everything(load(SAVED[how]))
    assert (found.columns, [list(row) for row in found.rows], found.caveats) == (NAMES, CLEAN, ())


def test_a_guessed_encoding_is_named_and_the_owner_can_set_it(load):
    guessed = everything(load(GERMAN.encode("cp1252")))
    assert [list(row) for row in guessed.rows] == CLEAN
    assert "is not UTF-8, and was read as cp125" in guessed.caveats[0]
    assert everything(load("a,b\nŁódź,1\n".encode("cp852"), encoding="cp852")).rows == (("Łódź", 1),)


def test_dates_that_could_be_read_in_two_ways_are_not_guessed(load):
    content = "day,n\n01/02/2024,1\n03/04/2024,2\n"
    found = everything(load(content))
    assert found.rows[0][0] == "01/02/2024"
    assert "order of day, month and year is not clear" in found.caveats[0]
    assert everything(load(content, dates="day-first")).rows[0][0] == "2024-02-01"
    assert everything(load(content, dates="month-first")).rows[0][0] == "2024-01-02"


def test_a_figure_that_could_be_read_in_two_ways_comes_with_a_note(load):
    content = "shop;n\nA;1.234\nB;5.678\n"
    assert '"1.234" could be read in two ways' in everything(load(content)).caveats[0]
    assert load(content, decimal=".").value("SELECT MIN(n) FROM t") == 1.234
    assert load(content, decimal=",").value("SELECT MIN(n) FROM t") == 1234


def test_a_value_that_is_no_figure_is_named_with_each_sum_and_kept(load):
    session = load("shop,n\nA,10\nB,about 5\nC,20\nD,n/a\nE,40\n")
    found = session.run(Run("SELECT SUM(n) FROM t"))
    assert (found.rows, found.caveats) == (((70,),), ('1 value of n is not a number, and counts as empty: "about 5".',))
    assert session.value("""SELECT "n (as written)" FROM t WHERE shop = 'B'""") == "about 5"


def test_currencies_are_not_added_to_each_other(load):
    assert "mixes units" in everything(load("shop,n\nA,$10\nB,€20\nC,£5\n")).caveats[0]


@pytest.mark.parametrize(("late", "read"), [("0.5", 0.5), ("007", "007"), ('"1,200"', 1200)])
def test_one_odd_value_far_down_is_not_misread(load, late, read):
    rows = "".join(f"{number},{number % 97}\n" for number in range(40_000))
    assert load(f"id,n\n{rows}-1,{late}\n{rows}").value("SELECT n FROM t WHERE id = -1") == read


def test_long_codes_keep_every_digit(load):
    assert load("card,n\n1234567890123456789,1\n1234567890123456788,2\n").rows("SELECT card FROM t LIMIT 1") == [
        ["1234567890123456789"]
    ]


def test_a_company_called_total_is_data(load):
    assert load("company,city,n\nShell,London,50\nBP,London,40\nTotal,Paris,30\n").value("SELECT SUM(n) FROM t") == 120


def test_a_last_row_that_is_left_out_for_its_figure_alone_is_named(load):
    found = load("team,n\nA,1000\nB,2000\nC,3000\nAll of us,6000\n").run(Run("SELECT SUM(n) FROM t"))
    assert found.rows == ((6000,),)
    assert '"All of us" is the sum of other rows' in found.caveats[0]


def test_an_invoices_totals_stand_far_to_the_right(load):
    lines = "a,b,c,d,e,amount\n1,x,y,z,w,10\n2,x,y,z,w,25\n,,,,Subtotal,35\n3,x,y,z,w,4\n,,,,Total,39\n"
    assert load(lines).rows("SELECT amount FROM t") == [[10], [25], [4]]


def test_tables_under_one_another_are_told_apart(load):
    session = load("Year 2023,\nshop,n\nA,1\nB,2\nTotal,3\n,\nYear 2024,\nshop,n\nA,10\nB,20\nTotal,30\n")
    found = session.run(Run("SELECT section, SUM(n) FROM t GROUP BY 1 ORDER BY 1"))
    assert found.rows == (("Year 2023", 3), ("Year 2024", 30))
    assert "holds 2 tables" in found.caveats[0]


def test_headers_that_are_missing_doubled_years_or_two_rows(load):
    assert everything(load("A,1\nB,2\n")).rows == (("A", 1), ("B", 2))
    assert everything(load("n,N,\n1,2,3\n")).columns == ("n", "N_2", "column_3")
    assert everything(load("shop,2023,2024\nA,1,2\n")).columns == ("shop", "2023", "2024")
    two = "shop,Plan,,Actual,\n,Q1,Q2,Q1,Q2\nA,1,2,3,4\nB,5,6,7,8\n"
    assert everything(load(two)).columns == ("shop", "Plan Q1", "Plan Q2", "Actual Q1", "Actual Q2")


def test_each_visible_sheet_is_a_table(load):
    def hidden(sheet):
        sheet.hide()
        return [["secret"], ["x"]]

    def merged(sheet):
        sheet.merge_range(1, 0, 2, 0, "North")
        return [["region", "n"], ["North", 1], [None, 2]]

    sales = [["Sales 2024"], [], NAMES, *([date.fromisoformat(row[0]), *row[1:]] for row in CLEAN)]
    sales.append(["Total", None, None, 1218, 16544.6])
    session = load(workbook(Sales=sales, Regions=merged, Empty=[], Hidden=hidden), "Q1 book.xlsx")
    assert [table.name for table in session.catalog.tables] == ["q1_book_regions", "q1_book_sales"]
    assert session.rows("SELECT * FROM q1_book_sales") == CLEAN
    assert session.rows("SELECT * FROM q1_book_regions") == [["North", 1], ["North", 2]]


def test_figures_typed_as_text_in_a_workbook_do_not_change_the_stored_ones(load):
    rows = [["a", "b", "c"], ["1.500", "1.234,50", 1.125], ["7", "2,50", 2.375]]
    assert load(workbook(S=rows), "t.xlsx").rows("SELECT * FROM t") == [[1500, 1234.5, 1.125], [7, 2.5, 2.375]]


def test_opendocument(load):
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table"))
    cells = ['"string" office:string-value="n"', '"float" office:value="1.5"']
    rows = "".join(f"<table:table-row><table:table-cell office:value-type={c}/></table:table-row>" for c in cells)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="S">{rows}</table:table>'
        archive.writestr("content.xml", f"<office:document-content {names}>{table}</office:document-content>")
    assert load(content.getvalue(), "t.ods").rows("SELECT n FROM t") == [[1.5]]


RECORDS = [dict(zip(NAMES, row, strict=True)) for row in CLEAN]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps({"count": 3, "results": RECORDS}),
        json.dumps(list(csv.DictReader(io.StringIO(AMERICAN)))),
    ],
    ids=["list", "UTF-16", "lines", "wrapped", "all text"],
)
def test_json(load, content):
    assert load(content, "t.json").rows("SELECT * FROM t") == CLEAN


def test_json_with_nesting_and_gaps(load):
    content = '[{"who": {"name": "A"}, "tags": ["x", "y"], "n": 1.5, "m": 1}, {"n": NaN, "m": "n/a"}]'
    assert load(content, "t.json").rows('SELECT MAX("who.name"), MAX(len(tags)), SUM(n), SUM(m) FROM t') == [
        ["A", 2, 1.5, 1]
    ]


def test_parquet(tmp_path):
    file = tmp_path / "t.parquet"
    duckdb.connect().sql("SELECT DATE '2024-01-05' AS day, '007' AS code, 1.10::DECIMAL(5, 2) AS n").to_parquet(
        str(file)
    )
    assert open_files(file).rows("SELECT * FROM t") == [["2024-01-05", "007", 1.1]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "\n,,\n", "is empty"),
        ("t.csv", "a,b\n1,2\n3,4\nSmith, Jones,5\n6,7\n", "has 3 values in line 4, under a header of 2"),
        ("t.csv", 'a,b\n1,2\n"open,3\n4,5\n', "has a stray quote in line 3"),
        ("t.csv", bytes(range(256)) * 9, "is not text"),
        ("t.csv", ",".join("a" * 2001), "has 2,001 columns, and the limit is 2,000"),
        ("t.xlsx", "a,b\n1,2\n", "is damaged, has a password, or is no workbook"),
        ("t.json", '[{"a": 1},, ]', "cannot be read: .*Malformed JSON"),
        ("t.parquet", "a,b\n1,2\n3,4\n5,6\n", "cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(load, tmp_path, name, content, message):
    with pytest.raises(ExpertError, match=f"^{name}: {message}") as raised:
        load(content, name)
    assert str(tmp_path) not in str(raised.value)


def test_a_bad_file_does_not_stop_the_others(tmp_path):
    files = {tmp_path / "bad.xlsx": "x", tmp_path / "it's [1].csv": "n\n1\n", tmp_path / "It's 1.tsv": "n\n2\n"}
    for file, content in files.items():
        file.write_text(content)
    session = open_files(*files)
    assert [line.partition(":")[0] for line in session.catalog.problems] == ["bad.xlsx"]
    assert session.rows("SELECT * FROM it_s_1, it_s_1_2") == [[1, 2]]


@settings(max_examples=15)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=6),
    st.sampled_from([("", "."), (",", "."), ("'", "."), (".", ","), (" ", ","), ("\u202f", ","), ("", ",")]),
    st.sampled_from([",", ";", "\t", "|"]),
    st.sampled_from(["{}", "{} €", "{} kr"]),
)
def test_any_amounts_in_any_spelling_come_back_exactly(tmp_path_factory, cents, marks, delimiter, form):
    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    rows = [(f"shop {n}", "x", form.format(f"{each / 100:,.2f}".translate(spelling))) for n, each in enumerate(cents)]
    file = tmp_path_factory.mktemp("amounts") / "t.csv"
    with file.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, delimiter=delimiter).writerows([("shop", "kind", "amount"), *rows])
    assert open_files(file).rows("SELECT amount FROM t") == [[each / 100] for each in cents]


@pytest.mark.parametrize(
    ("name", "sql", "expected"),
    [
        ("ne_1033_data.xlsx", "SELECT COUNT(*) FROM ne_1033_data", 1036),
        ("legacy.xls", "SELECT COUNT(*) FROM legacy_sheet1", 23),
        ("cp932.csv", "SELECT 年齢 FROM cp932 WHERE 名前 = '佐藤太郎'", 30),
    ],
)
def test_real_files(load, name, sql, expected):
    assert load(shared_data(f"office/{name}").read_bytes(), name).value(sql) == expected


def test_a_figure_with_a_footnote_mark_is_a_figure(load):
    session = load("who,runs\nA,227\nB,230*\nC,15[a]\n")
    assert session.rows('SELECT runs, "runs (as written)" FROM t') == [[227, "227"], [230, "230*"], [15, "15[a]"]]


def test_a_row_of_averages_is_left_out_and_a_name_that_looks_like_one_is_not(load):
    rows = "who,n\nA,10\nB,20\nC,60\n"
    assert load(rows + "Average (valid votes),30\n").value("SELECT COUNT(*) FROM t") == 3
    assert load(rows + "Mean Girls,86\n").value("SELECT COUNT(*) FROM t") == 4


def test_a_figure_with_the_other_decimal_mark_is_read_if_it_has_one_reading(load):
    found = everything(load("shop;growth\nA;1,5%\nB;-2,25%\nC;+12.7%\nD;3%\n"))
    assert ([row[1] for row in found.rows], found.caveats) == ([1.5, -2.25, 12.7, 3], ())


@pytest.mark.parametrize(("cells", "odd"), [("1,5 2,25 3,5 4.5 12.700", "12.700"), ("12% 20% 0.15", "0.15")])
def test_a_figure_with_two_readings_is_pointed_out(load, cells, odd):
    found = everything(load("shop;rate\n" + "".join(f"A;{each}\n" for each in cells.split())))
    assert f'In rate, "{odd}"' in found.caveats[0]


@pytest.mark.parametrize(
    ("header", "again"),
    [
        ("Shop,Plan A,Real\n", 'SHOP,"Plan\nA",REAL\n'),
        ("shop,plan,real\n", "Page 2,,\nshop,plan,real\n"),
        ("shop,Sales,\n,plan,real\n", "shop,Sales,\n,plan,real\n"),
        ("shop,plan,real\n,kg,kg\n", "shop,plan,real\n,kg,kg\n"),
    ],
)
def test_a_header_that_comes_again_is_no_data(load, any_size, header, again):
    page = "A,1,2\nB,5,7\nC,3,1\n"
    found = everything(load(header + page + again + page))
    assert (found.rows, found.caveats) == ((("A", 1, 2), ("B", 5, 7), ("C", 3, 1)) * 2, ())


def test_the_years_over_a_second_block_are_not_added_up(load, any_size):
    session = load("North,2022,2023\nA,10,20\nB,50,60\nSouth,2022,2023\nC,11,20\nD,30,90\n")
    assert session.rows('SELECT section, SUM("2022") FROM t GROUP BY 1 ORDER BY 1') == [["North", 60], ["South", 41]]


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ("N,A,100 N,B,200 N,,300 S,C,50 S,D,60 S,,110 ,,410", 410),
        ("N,A,100 N,B,200 ,,300 S,C,50 S,D,60 ,,110 Total,,410", 410),
        ("N,A,100 N,B,200 S,C,50 All,,350", 350),
        ("All,,350 N,A,100 N,B,200 S,C,50", 350),
        ("N,A,100 N,B,200 N,,300 S,C,50 S,D,60 S,,70", 780),
        ("N,A,100 N,,100 S,C,50 S,,50", 300),
        ("N,A,100 All,,100 S,C,50", 250),
    ],
)
def test_totals_that_are_not_called_so_are_known_by_adding_up(load, rows, total):
    assert load("region,shop,amount\n" + rows.replace(" ", "\n")).value("SELECT SUM(amount) FROM t") == total


def test_an_interval_keeps_its_years_and_months(load):
    found = load(HEADER + BODY).run(Run("SELECT units, age(day, DATE '1983-11-02') AS age FROM t ORDER BY 1; -- all"))
    assert (found.columns, found.rows[0]) == (("units", "age"), (3, "40 years 2 months 15 days"))


def test_formulas_that_failed_are_named_with_each_sum_however_many_they_are(load):
    def formulas(sheet):
        for row, error in enumerate(["#DIV/0!", "#REF!", "#DIV/0!", "#N/A"], 3):
            sheet.write(row, 0, "C")
            sheet.write_formula(row, 1, "=1/0", None, error)
        return [["shop", "n"], ["A", 5], ["B", 7]]

    found = load(workbook(S=formulas), "t.xlsx").run(Run("SELECT SUM(n) FROM t"))
    assert found.rows == ((12,),)
    assert found.caveats == ('3 values of n are not numbers, and count as empty: "#DIV/0!", "#REF!".',)
