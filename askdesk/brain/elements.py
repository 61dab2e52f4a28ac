"""The elements that mark text in a prompt as data."""

import json
import re
from collections.abc import Sequence

from askdesk.brain.notes import Notes

_OUR_TAGS = re.compile(r"<(?=/?(?:passage|briefing|context|quoted|summary|observation)\b)", re.IGNORECASE)


def as_data(text: str) -> str:
    """Text that cannot close the element that it is put in, and so pass for the asker's words."""
    return _OUR_TAGS.sub("&lt;", text)


def element(tag: str, text: str) -> str:
    return f"<{tag}>\n{as_data(text)}\n</{tag}>"


def show_passages(notes: Notes, numbers: Sequence[int]) -> str:
    shown = []
    for number in dict.fromkeys(numbers):  # Several queries can find the same one.
        it = notes.passages[number - 1]
        title = it.title if it.url == it.source else ""  # A file's title is in its name; a page's is not.
        facts = {"source": it.source, "title": title, "page": it.page, "place": it.place}
        facts |= {"section": it.heading, "date": it.date}
        attributes = " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in facts.items() if value)
        shown.append(f"<passage {as_data(attributes)}>\n[{number}] {as_data(it.text)}\n</passage>")
    return "\n".join(shown)
