"""The public data sets as folders of documents, and an expert on each.

Folders and indexes are kept under .askdesk/benchmarks, so only the first run pays for the embeddings.
"""

import sys
from contextlib import asynccontextmanager

from askdesk.settings import Settings
from experts.opening import open_brain
from tests.needs import ROOT

WORK = ROOT / ".askdesk" / "benchmarks"


def write_folder(name, files):
    folder = WORK / name / "documents"
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        path = folder / file
        if not path.exists() or path.read_bytes() != text.encode():
            path.write_bytes(text.encode())
    return folder


def file_a_paragraph(name, paragraphs):
    """Numbered files with no title, so that only the text tells them apart."""
    return write_folder(name, {f"{number:05}.txt": each["text"] for number, each in enumerate(paragraphs)})


def file_an_article(name, paragraphs):
    files = {}
    for each in paragraphs:
        file = f"{each['article']}.md"
        files[file] = files.get(file, f"# {each['article'].replace('_', ' ')}") + f"\n\n{each['text']}"
    return write_folder(name, files)


@asynccontextmanager
async def brain_on(folder, name=None, model=None, **keys):
    """One expert, with the default settings but for `keys`. Its index is current, and `refreshed` is the report."""
    home = WORK / (name or folder.parent.name)
    own = "keywords" if keys.get("embeddings") == "none" else "documents"
    settings = Settings(model=model, experts={own: {"kind": "documents", "path": str(folder), **keys}})
    async with open_brain(settings.model_copy(update={"base": home, "data": home / ".askdesk"})) as brain:
        [expert] = brain.panel.experts
        expert.refreshed = await brain.panel.refresh(expert, lambda *_: None)
        if not brain.panel.current:
            sys.exit("\n".join(expert.refreshed.problems))
        await expert.warm_up()
        yield brain


@asynccontextmanager
async def expert_on(folder, name=None, **keys):
    async with brain_on(folder, name, **keys) as brain:
        yield brain.panel.experts[0]


def print_table(header, lines):
    for line in [header, ["---"] * len(header), *lines]:
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line) + " |")
    print(flush=True)
