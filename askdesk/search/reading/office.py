"""What the Office formats have in common."""

from io import BytesIO
from pathlib import Path

from askdesk.search.reading.document import Unreadable

_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def open_package(path: Path) -> BytesIO:
    """Office wraps a locked file in its old container, which the parsers would report as damage."""
    content = path.read_bytes()
    if content.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in content:
        raise Unreadable("is locked with a password or a sensitivity label: save a copy without one")
    return BytesIO(content)
