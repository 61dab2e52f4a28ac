"""The process that reads files. It takes a job a line on standard input, and answers each with a line."""

import json
import os
import re
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from askdesk.search.chunking import Chunk, split
from askdesk.search.dates import date_of
from askdesk.search.reading import READERS, watchdog
from askdesk.search.reading.document import Document, Grid, Heading, Unreadable
from askdesk.search.words import ENGLISH, language_of, stem, stems_of, words_of

_OPENING_BLOCKS = 6


def read(path: Path, source: str) -> tuple[list[Chunk], str]:
    """A file's chunks, and a warning about what was left out."""
    document: Document = resolve_name(READERS[path.suffix.lower()])(path)
    blocks = document.parts[0].blocks[:_OPENING_BLOCKS] if document.parts else []
    title = (document.title or _title(document, re.sub(r"[_\s]+", " ", path.stem)))[:200]
    opening = "\n".join([*(block.text[:300] for block in blocks if not isinstance(block, Grid)), document.margins])
    if document.parts and document.parts[0].title:
        opening = ""  # The first article does not speak for the others.
    chunks = list(split(document.parts, title, date_of(source, title, opening, document.facts, document.date)))
    if not chunks:
        raise Unreadable("holds no text")
    return chunks, document.warning


def _title(document: Document, name: str) -> str:
    heading = _opening_heading(document)
    named = {word for word in stems_of(name, ENGLISH) if word.isalpha() and len(word) > 3}
    # The largest words on a cover are often the company's name, which all its documents share.
    on_cover = bool(heading) and document.parts[0].page is not None
    unrelated = len(named) > 1 and named.isdisjoint(stems_of(heading, ENGLISH))
    return name if not heading or (on_cover and unrelated) else heading


def _opening_heading(document: Document) -> str:
    """The first block is the title if it is a heading that outranks all the others."""
    first = next((block for part in document.parts[:1] for block in part.blocks), None)
    if not isinstance(first, Heading) or document.parts[0].place:
        return ""
    headings = (block for part in document.parts for block in part.blocks if isinstance(block, Heading))
    return first.text if all(each.level > first.level for each in headings if each is not first) else ""


def _answer(path: Path, source: str) -> dict[str, Any]:
    try:
        chunks, warning = read(path, source)
    except Unreadable as error:
        return {"problem": str(error)}
    except MemoryError:
        return {"problem": "needs more memory to read than this machine has"}
    except Exception as error:  # Each parser fails in its own ways, and none may end the run.
        if isinstance(error, OSError) and error.strerror:
            return {"problem": f"cannot be opened ({error.strerror})", "passing": True}
        if isinstance(error, ImportError):
            return {"problem": f"cannot be read, as a library does not load ({error})", "passing": True}
        return {"problem": f"is damaged, or is not a {path.suffix.lower()} file ({type(error).__name__})"}
    sample = " ".join(chunk.text for chunk in chunks[:: len(chunks) // 8 + 1])
    language = language_of(words_of(sample))

    def terms(text: str) -> str:
        return " ".join(stem(word, language) for word in words_of(text))

    # The path counts as context: "norway/leave.md" may name its country nowhere else.
    place = terms(source.rpartition(".")[0].replace("/", " ").replace("_", " ").replace("-", " ")).split()
    indexed = []
    for chunk in chunks:
        context = terms(f"{chunk.title}\n{chunk.heading}").split()
        context += [term for term in place if term not in context]
        lines = [" ".join(context), *(terms(each.text) for each in chunk.statements())]
        indexed.append((vars(chunk), "\n".join(lines)))
    return {"chunks": indexed, "language": language, "problem": warning}


def main() -> None:
    # Whatever a parser prints must not land among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for line in sys.stdin.buffer:
        job = json.loads(line)
        watchdog.limit(job["seconds"])
        answer = json.dumps(_answer(Path(job["path"]), job["source"]), ensure_ascii=False)
        watchdog.limit(None)
        answers.write(answer.encode(errors="replace") + b"\n")
        answers.flush()


if __name__ == "__main__":
    main()
