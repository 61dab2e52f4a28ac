"""Which cells of a workbook are shown as percentages. Calamine gives values alone, and 100% is stored as 1."""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"

Cells = set[tuple[int, int]]
"""Rows and columns, from 0."""


def percent_cells(workbook: IO[bytes]) -> dict[str, Cells]:
    """By the sheet's name. For .xlsx and .xlsm."""
    with ZipFile(workbook) as package:
        if "xl/styles.xml" not in package.namelist():
            return {}
        styles = fromstring(package.read("xl/styles.xml"))
        codes = _BUILT_IN | {it.get("numFmtId"): it.get("formatCode", "") for it in styles.iterfind("{*}numFmts/*")}
        formats = (codes.get(each.get("numFmtId"), "") for each in styles.iterfind("{*}cellXfs/*"))
        wanted = {str(number) for number, code in enumerate(formats) if "%" in _LITERAL.sub("", code)}
        targets = {it.get("Id"): it.get("Target", "") for it in fromstring(package.read("xl/_rels/workbook.xml.rels"))}
        found = {}
        for sheet in fromstring(package.read("xl/workbook.xml")).iterfind("{*}sheets/*") if wanted else ():
            if target := targets.get(sheet.get(_ID)):
                with package.open(target[1:] if target.startswith("/") else f"xl/{target}") as cells:
                    found[sheet.get("name", "")] = set(_styled(cells, wanted))
        return found


def _styled(sheet: IO[bytes], styles: set[str]) -> Iterator[tuple[int, int]]:
    for _, element in iterparse(sheet):
        address = element.tag.endswith("}c") and re.fullmatch(r"([A-Z]+)(\d+)", element.get("r", ""))
        if address and element.get("s") in styles:
            column = sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(address[1])))
            yield int(address[2]) - 1, column - 1
        element.clear()
