"""What the Office formats have in common."""

import posixpath
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from askdesk.search.reading.document import Unreadable, raised, tidy

_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def open_package(path: Path) -> BytesIO:
    """Office wraps a locked file in its old container, which the parsers would report as damage."""
    content = path.read_bytes()
    if content.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in content:
        raise Unreadable("is locked with a password or a sensitivity label: save a copy without one")
    return BytesIO(content)


def related(package: ZipFile, part: str, *kinds: str) -> Iterator[str]:
    """The parts of these kinds that a part refers to. The package itself is the part with no name."""
    folder, name = posixpath.split(part)
    present = set(package.namelist())
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) in present:
        for each in fromstring(package.read(listing)):
            target = posixpath.normpath(posixpath.join(folder, each.get("Target", ""))).lstrip("/")
            if each.get("Type", "").rpartition("/")[2] in kinds and target in present:
                yield target


def last_saved(package: ZipFile) -> str:
    """For a file with no properties, python-docx and python-pptx say today, which would make it the newest edition."""
    properties = (fromstring(package.read(part)) for part in related(package, "", "core-properties"))
    return next((each.findtext("{*}modified", "").strip()[:10] for each in properties), "")


def drawn_paragraphs(element: Any) -> list[str]:
    """The text in a shape, a slide's table cell or a SmartArt diagram, without what is struck out."""
    return [text for each in element.iter(f"{_DRAWING}p") if (text := tidy("".join(map(_drawn_run, each))))]


def _drawn_run(run: Any) -> str:
    look: dict[str, str] = next((each.attrib for each in run.iterfind(f"{_DRAWING}rPr")), {})
    text: str = " " if run.tag == f"{_DRAWING}br" else run.findtext(f"{_DRAWING}t", "")
    if look.get("strike", "noStrike") != "noStrike":
        return ""
    return raised(text) if look.get("baseline", "0")[:1] not in "-0" else text
