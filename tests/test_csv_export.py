import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askdesk.csv_export import to_csv


def read(content, delimiter=","):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=delimiter))


def test_values_come_back_as_they_were_after_a_byte_order_mark():
    content = to_csv(["name", "n"], [['Bø, "B"\nAS', -1.5], [None, 10**20]])
    assert content.startswith(b"\xef\xbb\xbf")
    assert read(content) == [["name", "n"], ['Bø, "B"\nAS', "-1.5"], ["", str(10**20)]]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "  =1", "＝1"])
def test_a_formula_stays_text_in_a_header_and_a_cell(text):
    assert read(to_csv([text], [[text]])) == [[f"'{text}"]] * 2


@given(st.lists(st.text("=+-@;,\"' \t\r\na"), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whichever_separator_excel_expects(row, delimiter):
    cells = [cell for line in read(to_csv(row, [row]), delimiter) for cell in line]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
