import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from askdesk.channels.delivery.splitting import split_text

MOST = 120
words = st.lists(st.sampled_from(["word", "`a b`", "[1]", "中文", "🙂", "x" * 30]), min_size=1, max_size=12).map(
    " ".join
)


def code_blocks(most_lines):
    lines = st.lists(st.sampled_from(["a = 1", "", "# b", "    c()"]), min_size=1, max_size=most_lines)
    return st.tuples(st.sampled_from(["```", "~~~", "````"]), lines).map(lambda it: "\n".join([it[0], *it[1], it[0]]))


def answers(most_lines):
    return st.lists(words | code_blocks(most_lines), min_size=1, max_size=10).map("\n\n".join)


def code_of(markdown):
    return [token.content for token in MarkdownIt().parse(markdown) if token.type == "fence"]


@given(answers(most_lines=12))
def test_a_code_block_that_fits_a_message_stays_whole(text):
    assert [block for piece in split_text(text, MOST) for block in code_of(piece)] == code_of(text)


@given(answers(most_lines=90))
def test_nothing_is_lost_no_piece_is_too_long_and_code_stays_code(text):
    pieces = split_text(text, MOST)
    assert re.sub(r"[\s`~]", "", "".join(pieces)) == re.sub(r"[\s`~]", "", text)
    assert max(map(len, pieces)) <= MOST * 3 // 2
    assert "".join(block for piece in pieces for block in code_of(piece)).split() == "".join(code_of(text)).split()


@given(answers(most_lines=90), st.integers(0, 400))
def test_the_first_piece_begins_with_what_a_stream_has_shown(text, shown):
    streamed = text[:shown].rstrip()
    assert split_text(text, MOST, len(streamed))[0].startswith(streamed)


def test_it_cuts_at_a_paragraph_rather_than_at_a_later_line():
    assert split_text("One.\n\nTwo.\nThree.\nFour.", 20) == ["One.", "Two.\nThree.\nFour."]
