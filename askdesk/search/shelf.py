"""A folder of documents: which files belong to it, and who may see each."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from pydantic import model_validator

from askdesk.asker import Access, Asker
from askdesk.errors import ExpertError
from askdesk.search import READABLE_SUFFIXES

_SAVE_AS = {".doc": ".docx", ".rtf": ".docx", ".odt": ".docx", ".pages": ".docx", ".ppt": ".pptx", ".odp": ".pptx"}
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Rule(Access):
    """Limits the files that a pattern matches. Where several rules match a file, an asker must pass them all."""

    pattern: str

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not self.limited:
            raise ValueError("names nobody: add users or groups")
        if not self.pattern.strip("./\\ "):
            raise ValueError('has an empty pattern: write a folder such as "hr", or "*" for every file')
        return self


def matches(pattern: str, source: str) -> bool:
    """As in .gitignore, but in any letter case, which Windows and macOS do not keep apart."""
    return _compiled(pattern).match(_folded(source)) is not None


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    path = _folded(pattern.strip()).replace("\\", "/").rstrip("/")
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", path.removeprefix("./").lstrip("/"))
    anywhere = "" if "/" in path else _WILDCARDS["**/"]
    return re.compile(anywhere + "".join(_WILDCARDS.get(each) or re.escape(each) for each in pieces) + "(?:/|$)", re.S)


@dataclass(frozen=True)
class File:
    size: int
    stamp: str
    """Changes when the file does."""


@dataclass(frozen=True)
class Listing:
    files: dict[str, File] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    unreachable: list[str] = field(default_factory=list)
    """Folders that failed to open, and whose files are likely still there."""
    unused_excludes: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Shelf:
    root: Path | None
    """None where the documents are in an index that someone else fills."""
    exclude: Sequence[str] = ()
    rules: Sequence[Rule] = ()

    def excludes(self, source: str) -> bool:
        return any(matches(pattern, source) for pattern in self.exclude)

    def rules_for(self, source: str) -> frozenset[Rule]:
        return frozenset(rule for rule in self.rules if matches(rule.pattern, source))

    def rules_passed(self, asker: Asker) -> frozenset[Rule]:
        return frozenset(rule for rule in self.rules if rule.admits(asker))

    def public_file(self, source: str) -> Path | None:
        """Checked again now: the file may have been replaced by a link since it was indexed."""
        if self.root is None or self.excludes(source) or self.rules_for(source):
            return None
        path = self.root / source
        return path if path.is_file() and path.resolve() == path and path.is_relative_to(self.root) else None

    def device(self) -> str:
        """It changes when a share is no longer mounted on the folder."""
        return str(self.root.stat().st_dev) if self.root else ""

    def list(self) -> Listing:
        listing, folders = Listing(unused_excludes={each for each in self.exclude if "*" not in each}), [""]
        while folders and self.root:
            folder = folders.pop()
            try:
                with os.scandir(self.root / folder) as entries:
                    folders += [inner for entry in entries if (inner := self._note(entry, folder, listing))]
            except OSError as error:
                if not folder:  # A share that is not mounted is not an empty folder.
                    raise ExpertError(f"the folder {self.root} cannot be read ({error.strerror})") from None
                listing.problems.append(f"{folder}: cannot be opened ({error.strerror})")
                if not isinstance(error, PermissionError):  # That may be how the owner withdraws it.
                    listing.unreachable.append(folder)
        for pattern in sorted(listing.unused_excludes) if self.root else ():
            listing.problems.append(f'exclude: the pattern "{pattern}" matches no file, so it leaves nothing out')
        for rule in self.rules:
            if self.root and not any(matches(rule.pattern, source) for source in listing.files):
                listing.problems.append(f'access: the pattern "{rule.pattern}" matches no file, so it limits nothing')
        return listing

    def _note(self, entry: os.DirEntry[str], folder: str, listing: Listing) -> str | None:
        """Add an entry to the listing, or give its path back if it is a folder to go into."""
        source, suffix = folder + entry.name, "." + entry.name.rpartition(".")[2].lower()
        excluding = [pattern for pattern in self.exclude if matches(pattern, source)]
        listing.unused_excludes.difference_update(excluding)
        if entry.name.startswith((".", "~$")) or entry.name == "__MACOSX" or excluding:
            return None
        try:
            source.encode()
            if entry.is_symlink():  # It could lead out of the folder, or around a rule.
                listing.problems.append(f"{source}: is a link, and links are not followed")
            elif entry.is_dir():
                return f"{source}/"
            elif suffix in _SAVE_AS:
                listing.problems.append(f"{source}: is in a format that cannot be read: save it as {_SAVE_AS[suffix]}")
            elif suffix in READABLE_SUFFIXES and "." in entry.name and entry.is_file():
                status = entry.stat()
                stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                listing.files[source] = File(status.st_size, stamp)
        except UnicodeEncodeError:
            listing.problems.append(f"{source!a}: has a name that is not valid text: rename it")
        except OSError as error:
            listing.problems.append(f"{source}: cannot be opened ({error.strerror})")
        return None
