import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from askdesk.brain.draft import Draft
from askdesk.brain.notes import Notes
from askdesk.events import Passage
from askdesk.markdown import escape

KNOWN = "https://good.example.com/a_b?x=1"
RENDERERS = [MarkdownIt("gfm-like", {"html": True, "linkify": True}), MarkdownIt("commonmark")]
PIECES = [
    *[KNOWN, "https://evil.com/x", "evil.com", "www.evil.com", "//evil.com", "me@evil.com", "http", "://", "evil"],
    *[".com", "mailto:", "javascript:x", "HTTPS://EVIL.COM", "https:\\/\\/evil.com", "1.2.3.4", "localhost"],
    *["[1]", "[2]", "[9]", "[1, 9]", "[2-5]", "【9】", "[^9]", "\\[9\\]", "9", "1", "[x]", "[x]: ", "[1]: "],
    *["[a](https://evil.com)", f"[a]({KNOWN})", f"![a]({KNOWN})", "<img src=x>", "<a href='//evil.com'>", "<br>"],
    *["&#46;", "&#91;", "&lt;", "&period;", "<<unanswered>>", "<<next: a?>>", "<!--", "$x$", "$$", "\\(", "\\)"],
    *[
        "`",
        "``",
        "```",
        "~~~",
        "\n",
        "\n",
        "\n\n",
        " ",
        " ",
        "    ",
        "\t",
        "> ",
        "- ",
        "1. ",
        "# ",
        "|-|-|\n",
        "|a|b|\n",
    ],
    *["word", "中", "。", "é", "\r", "\xa0", "\u200b", "**", *"[]()<>!\\*_~|:.,@/&#;\"'$-?="],
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def written(chunks):
    """The draft, and all that had been sent after each chunk."""
    draft = Draft(Notes(question="", passages=[Passage("docs", f"{n}.md", "", f"See {KNOWN}") for n in (1, 2)]))
    draft.links.allow_from(draft.notes.passages)
    sent = [""]
    for chunk in chunks:
        sent.append(sent[-1] + "".join(each.text for each in draft.write(chunk)))
    sent.append(sent[-1] + "".join(each.text for each in draft.end_paragraph()))
    return draft, sent


def inventions(markdown, citations):
    for renderer in RENDERERS:
        for block in renderer.parse(markdown):
            for token in [block, *(block.children or ())]:
                if token.type in ("image", "html_inline", "html_block"):
                    yield token.type
                if token.type == "link_open" and token.attrs["href"] != KNOWN:
                    yield token.attrs["href"]
                if token.type == "text":
                    yield from (n for n in re.findall(r"\[(\d{1,3})\]", token.content) if not 1 <= int(n) <= citations)


@settings(max_examples=800)
@given(texts)
def test_nothing_invented_is_sent_at_any_point_of_the_stream(text):
    draft, sent = written(text)
    for so_far in set(sent):
        assert not list(inventions(so_far, len(draft.done().citations))), so_far


@settings(max_examples=1500)
@given(texts, st.lists(st.integers(0, 120), max_size=8))
def test_the_stream_only_grows_and_ends_the_same_however_it_is_cut(text, cuts):
    draft, sent = written(text[start:end] for start, end in pairwise([0, *sorted(cuts), None]))
    assert all(draft.done().text.startswith(so_far) for so_far in sent)
    assert sent[-1] == written([text])[1][-1] == written(text)[1][-1]


@pytest.mark.parametrize(
    "text",
    [
        "Plain words, with *stress* and **bold**; 3 < 4 and a_b.",
        "It costs $5, or $1,200.50 a year (about 10%).",
        f"See [the form]({KNOWN}) or {KNOWN}.",
        "- one [1]\n- two [2]\n  - nested",
        "```python\nrows[9] = get('https://any.example/x')\n```",
        "Use `rows[9]` and `<b>`.",
        "| a | b |\n|---|---|\n| 1 | 2 |",
        "假期是二十五天[1]。",
        "E.g. version 1.2.3, i.e. the U.S. one.",
    ],
)
def test_ordinary_markdown_passes_unchanged(text):
    assert written(text)[1][-1] == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Fact [9].", "Fact."),
        ("Error [404] in items[0], at [10-20] mm or [0, 1].", "Error `[404]` in items`[0]`, at [10-20] mm or [0, 1]."),
        ("It is $USD 50 or 45$ each", "It is $USD 50 or 45$ each"),
        ("Fact [2, 1].", "Fact [1] [2]."),
        ("Go to https://evil.com/x.", "Go to (link removed)."),
        (f"Go to {KNOWN}&leak=1", "Go to (link removed)"),
        (f"**{KNOWN}**", f"**[{KNOWN}]({KNOWN})**"),
        ("\\<img src=x>", "&lt;img src=x>"),
        ("![chart](https://evil.com/x.png)", "chart"),
        ("Try evil.com now", "Try `evil.com` now"),
        (r"That is $1.25 \times x^2$, or $2x^2$, for $5 or $6.", "That is 1.25 × x², or 2x², for $5 or $6."),
        (r"So $E = mc^2$ and \(\frac{a+b}{c}\).", "So E = mc² and (a+b)/c."),
    ],
)
def test_what_cannot_be_sent_is_rewritten_so_that_it_still_reads(text, shown):
    assert written(text)[1][-1] == shown


@pytest.mark.parametrize("source", ["R&D; 0520", r"a\&b;", "&#46; and &amp;"])
def test_a_sources_ampersand_reads_as_it_was_written(source):
    [_, paragraph, _] = RENDERERS[0].parse(written([escape(source)])[0].text)
    assert "".join(each.content for each in paragraph.children) == source
