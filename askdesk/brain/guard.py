"""The guard on an answer's Markdown: no invented link, no image, no HTML, no citation without a source.

It reads a stream. Whatever could still turn into one of those is held back until it is decided, so what it lets out
never has to be taken back, wherever the chunks were cut.
"""

import re
from collections.abc import Callable, Sequence

from askdesk.brain.links import CLOSING_PUNCTUATION, Links, readings
from askdesk.brain.maths import plain_maths
from askdesk.markdown import unescape

REMOVED = "(link removed)"

_UNSPACED = r"\u0e00-\u0e7f\u2e80-\u300f\u3011-\ua4cf\uf900-\uffef"  # Scripts that have no spaces to wait for.
_NUMBERS = r"\s*\^?\d{1,3}(?:\s*[,;–-]\s*\d{1,3}){0,19}\s*"
_LABEL = r"[^\[\]\n]{0,300}"
_TARGET = r"(?:[^\s()<>]|\([^\s()]*\)){0,2000}"
_NEXT = r"next:[\s\S]{0,600}"
_FACTOR = r"\d[\d.,]{0,12}[a-z ]?"
_MATHS_START = rf"(?![A-Z]{{3}} ?\d)(?:[A-Za-z\\^]|{_FACTOR}(?:\^|\\[A-Za-z%,]))"
_WORD = rf"(?!\$)(?:[^\s`\[\]【<$|!\\{_UNSPACED}]|!(?!\[)|\\(?![(\[<])[!-~]?|(?<=[\w?&=/])\$){{1,2000}}"

# Each rule: the method that writes it, its pattern, and the pattern of a beginning that needs more text to tell.
_RULES = [
    (name, re.compile(whole), re.compile(rf"(?:{beginning})\Z") if beginning else None)
    for name, whole, beginning in [
        ("space", r"(\s+)((?:[A-Za-z]{1,40}[,.]? )*)", ""),  # Plain words go along, which halves the work.
        ("word", rf"{_WORD}(?=[\s\S])", _WORD),
        ("unspaced", rf"[{_UNSPACED}]+", ""),
        (
            "link",
            rf'(!?)\[({_LABEL})\]\( *<?({_TARGET})>?(?: +"[^"\n]{{0,300}}")? *\)',
            rf"!?\[{_LABEL}(?:\](?:\([^\n]{{0,2400}})?)?",
        ),
        ("citation", rf"[\[【]({_NUMBERS})(?:†[^】\n]{{0,80}})?[\]】]", r"【[^】\n]{0,100}|\[[\s\d,;^–-]{0,100}"),
        ("bracketed_number", rf"\\\[({_NUMBERS})\\?\]", ""),
        ("code", r"(`+)(?!`)([^\n]{1,500}?)(?<!`)\1(?=[^`])", r"`[^\n]{0,520}"),
        ("aside", rf"(?i)<< ?({_NEXT}?|unanswered) ?>>", rf"<(?i:<[^\n]{{0,15}}|< ?{_NEXT}.{{0,3}})?"),
        ("aside", rf"(?i)<< ?({_NEXT}?|unanswered)>?\s*\Z", ""),  # Left open at the very end.
        ("autolink", r"<(https?://[^\s<>]{1,2000})>", r"<[^\s<>]{0,2010}"),
        ("line_break", r"<br ?/?>", r"<br /?"),
        ("maths", r"\$\$([^`]{1,600}?)\$\$", r"\$(?:\$[^`]{0,602})?"),
        ("maths", r"\\\(([^`\n]{1,600}?)\\\)", r"\\\([^`\n]{0,602}"),
        ("maths", r"\\\[([^`]{1,600}?)\\\]", r"\\\[[^`]{0,602}"),
        # A price is "$5" or "$ 5". Maths starts with a letter or a macro, or has a macro or power after a number.
        (
            "maths",
            rf"\$({_MATHS_START}(?:[^$`\n]{{0,200}}[^$`\s])?)\$(?=\D)",
            rf"\$(?:{_FACTOR}\\?|{_MATHS_START}[^$`\n]{{0,201}}\$?)",
        ),
        ("angle", r"\\?<(?=([\s\S]))", r"\\?<"),
        ("backticks", r"`+", ""),
        ("symbol", r"\\[(\[]|[\s\S]", ""),
    ]
]
_FENCE = re.compile(r"(`{3,}|~{3,})[ \t]*([\w+#-]*)[^`\n]{0,200}\n")
_FENCE_BEGINNING = re.compile(r"(?:`+|~+)[^`\n]{0,200}\Z")
_ADDRESS_START = re.compile(r"(?:https?|ftp)://|[a-z]*://|mailto:|(?<![^\W_])www\.|//(?=\w)", re.IGNORECASE)
_LINKED_NAME = re.compile(r"[^\s.]\.[^\W\d_]{2}|@\w+\.\w")  # Clients link example.com and a@b.c unasked.
_ENTITY = re.compile(r"(\\\\)|\\?&(?!(?:amp|lt|gt|quot|nbsp);)(?=#?\w+;)")
_OPEN_NUMBER = re.compile(r"\[\d{0,3}\Z")
_NUMBER_CLOSING = re.compile(r"\A(\[\d{1,3})(\\?\])")
_OPENING_PUNCTUATION = "(*_~\"'“‘«>"
_WOULD_JOIN = {"](", "][", "![", "``"}  # Two harmless pieces that, side by side, make a link or move a code span.


def looks_like_a_link(text: str) -> bool:
    return bool(_ADDRESS_START.search(text) or _LINKED_NAME.search(text))


def _without_entities(word: str) -> str:
    """They could spell an address. A backslash that escaped the ampersand goes, or it would escape ours."""
    return _ENTITY.sub(lambda found: found[1] or "&amp;", word)


class Guard:
    def __init__(self, links: Links, cite: Callable[[Sequence[int]], Sequence[int] | None]) -> None:
        """`cite` turns the numbers that were written into those to show, or None if they are no citation."""
        self.asides: list[str] = []
        """What stood between << and >>: the model's notes to us, which the asker never sees."""
        self._links = links
        self._cite = cite
        self._held = ""
        self._out: list[str] = []
        self._last = ""
        self._tail = ""
        self._space = ""
        """Written with the next piece, so that a dropped citation takes its space along."""
        self._apart = False
        """The next piece must not touch the last: something was removed between them, or the last is an address."""
        self._after_address = False
        self._line_has_words = False
        self._fence = ""
        self._fence_indent = 0

    def feed(self, chunk: str) -> str:
        self._held += chunk.replace("\r", "").replace("\0", "")
        return self._scan(final=False)

    def flush(self) -> str:
        """Let out the rest, and close an open code block. What is fed next starts a new paragraph."""
        self._held += "\n" if self._held else ""
        text = self._scan(final=True)
        if self._fence:
            self._code_line(self._fence)
        self._space = "\n\n"
        return text + self._scan(final=True)

    def _scan(self, *, final: bool) -> str:
        at = 0
        while at < len(self._held) and (end := self._step(at, final)) is not None:
            at = end
        self._held = self._held[at:]
        text, self._out = "".join(self._out), []
        return text

    def _step(self, at: int, final: bool) -> int | None:
        """Write the piece that starts at `at` and say where the next starts, or None to wait for more."""
        text = self._held
        if self._fence:
            if (end := text.find("\n", at)) < 0:
                return None
            self._code_line(text[at:end])
            return end + 1
        if text[at] in "`~" and (not self._last or "\n" in self._space):
            if fence := _FENCE.match(text, at):
                self._open_fence(fence[1], fence[2])
                return fence.end()
            if not final and _FENCE_BEGINNING.match(text, at):
                return None
        for name, whole, beginning in _RULES:
            # A word that reaches the end may go on, though a shorter one matches already.
            if name == "word" and not final and beginning and beginning.match(text, at):
                return None
            if found := whole.match(text, at):
                if (again := getattr(self, f"_write_{name}")(found)) is None:
                    return found.end()
                self._held, self._apart = again + text[found.end() :], True
                return 0
            if not final and beginning and beginning.match(text, at):
                return None
        raise AssertionError("the last rule matches any character")

    def _put(self, piece: str) -> None:
        if not piece:
            return
        space = self._space if self._last else ""
        if not space and self._last:
            if self._last == "]" and piece[0] == ":" and not self._line_has_words:
                space = "\\"  # Or it would define what the citation links to.
            elif self._must_part(piece):
                space = " "
        if "\n" in space:
            self._line_has_words = False
        if not space and (open_number := _OPEN_NUMBER.search(self._tail)):
            # Stray pieces must not add up to what reads as a citation.
            piece = _NUMBER_CLOSING.sub(r"\1 \2", open_number[0] + piece, count=1)[len(open_number[0]) :]
        self._out.append(space + piece)
        self._tail = (self._tail + space + piece)[-4:]
        self._last, self._space, self._apart, self._after_address = piece[-1], "", False, False

    def _must_part(self, piece: str) -> bool:
        if self._after_address or self._last == "<" or self._last + piece[0] in _WOULD_JOIN:
            return True
        if self._last == "\\" and piece[0] in "`[&\\":
            return True
        return self._apart and self._last not in _OPENING_PUNCTUATION and any(map(str.isalnum, piece))

    def _put_code(self, text: str) -> None:
        self._put(f"`{text}`")

    def _open_fence(self, fence: str, language: str) -> None:
        # At the margin a fence opens a code block in every renderer. Indented, that depends on the list around it.
        before, newline, indent = self._space.rpartition("\n")
        self._space, self._fence, self._fence_indent = before + newline, fence, len(indent)
        self._put(fence + language)

    def _code_line(self, line: str) -> None:
        bare = line.strip()
        if bare.startswith(self._fence) and not bare.strip(self._fence[0]):
            self._out.append("\n" + self._fence)
            self._fence, self._space = "", "\n"
        else:
            self._out.append("\n" + line[: self._fence_indent].lstrip() + line[self._fence_indent :])

    # The rules' methods. One that returns text has it read again, in place of what it matched.

    def _write_space(self, found: re.Match[str]) -> None:
        self._space += re.sub(r"[^ \t\n\xa0\u202f]", " ", found[1])
        if found[2]:
            self._put(found[2][:-1])
            self._space, self._line_has_words = " ", True

    def _write_unspaced(self, found: re.Match[str]) -> None:
        self._apart = False
        self._put(found[0])
        self._line_has_words = True

    def _write_word(self, found: re.Match[str]) -> None:
        word = found[0]
        bare = unescape(word) if "\\" in word else word
        if start := _ADDRESS_START.search(bare):
            self._put_name(bare[: start.start()].replace("\\", ""), rewritten=True)
            self._put_address(bare[start.start() :])
        else:
            self._put_name(word)
        self._line_has_words = self._line_has_words or any(map(str.isalpha, word))
        self._apart = self._apart or len(word) >= 2000

    def _put_name(self, word: str, *, rewritten: bool = False) -> None:
        bare = word if rewritten else unescape(word)
        touching = "" if self._space else self._last
        if not _LINKED_NAME.search(touching + bare) and not rewritten:
            self._put(_without_entities(word))
            return
        bare = re.sub(r"[`\[\]<|\\]", "", bare)
        name = bare.lstrip(_OPENING_PUNCTUATION)
        name = bare if name.startswith(".") else name  # Some clients link even "~.com".
        self._put(bare[: len(bare) - len(name)])
        name, closing = (core := name.rstrip(CLOSING_PUNCTUATION)), name[len(core) :]
        if not _LINKED_NAME.search(touching + name):
            self._put(_without_entities(name + closing))
        elif name and self._links.mentions(name):
            self._put_linkable(name, closing)
        else:
            if name:
                self._put_code(name)
            self._put(closing)

    def _put_address(self, word: str) -> None:
        if known := next((each for each in readings(word) if each in self._links), None):
            closing = word[len(known) :]
            # Clients disagree on whether other marks belong to the address.
            plain = closing in ("", ".", ",", ")", ").", "),") or not known.startswith("http")
            self._put_linkable(known if plain else f"[{known}]({known})", closing)
            return
        address = word.rstrip(CLOSING_PUNCTUATION)
        self._apart = True
        if self._links.tolerates(address) and not re.search("[`|]", address):
            self._put_code(address)
        else:
            self._put(REMOVED)
        self._put(word[len(address) :])

    def _put_linkable(self, address: str, closing: str) -> None:
        self._apart = self._last.isascii() or self._last.isalnum()
        self._put(address + closing)
        self._after_address = True

    def _write_link(self, found: re.Match[str]) -> str | None:
        image, label, target = found.groups()
        if re.fullmatch(_NUMBERS, label):
            return f"[{label}] "
        if image or target not in self._links:
            return label
        words = re.sub(r"[`<>|\\&]", "", label).strip()
        self._put(
            f"[{target if looks_like_a_link(words) and not self._links.mentions(words) else words or target}]({target})"
        )
        return None

    def _write_citation(self, found: re.Match[str]) -> None:
        written: list[int] = []
        for first, last in re.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", found[1]):
            written.extend(range(int(first), max(int(first), min(int(last or 0), int(first) + 20)) + 1))
        shown = self._cite(written)
        if shown is None and len(written) == 1:
            self._put_code(f"[{written[0]}]")
        elif shown is None:
            self._put(f"[{' '.join(found[1].split())}]")
        elif shown:
            for number in shown:
                self._put(f"[{number}]")
        else:
            self._space, self._apart = self._space if "\n" in self._space else "", True

    def _write_bracketed_number(self, found: re.Match[str]) -> None:
        self._put(f"({' '.join(found[1].split())})")  # A source's own "[3]" would pass for one of our citations.

    def _write_code(self, found: re.Match[str]) -> str | None:
        # A table is cut into cells before code is looked for, so there a bar would end the protection.
        if "|" in found[2] and (re.search(r"[<\[`&]", found[2]) or looks_like_a_link(found[2])):
            cells = [cell.replace("`", "").rstrip("\\") for cell in found[2].split("|")]
            self._put("\\|".join(f"`{cell}`" if cell else "" for cell in cells))
        else:
            self._put(found[0])
        return None

    def _write_aside(self, found: re.Match[str]) -> None:
        self.asides.append(found[1][:4].lower() + found[1][4:] if ":" in found[1] else found[1].lower())
        self._apart = True

    def _write_autolink(self, found: re.Match[str]) -> None:
        self._put_address(found[1])

    def _write_line_break(self, found: re.Match[str]) -> None:
        self._space += " "

    def _write_maths(self, found: re.Match[str]) -> str:
        return plain_maths(found[1])

    def _write_angle(self, found: re.Match[str]) -> None:
        self._put("<" if found[1].isspace() else "&lt;")
        self._apart = False

    def _write_backticks(self, found: re.Match[str]) -> None:
        self._put("\\`" * len(found[0]))

    def _write_symbol(self, found: re.Match[str]) -> None:
        if found[0] == "]":
            self._line_has_words = False  # "[name]: target" is a definition too.
        self._put(found[0])
