from hypothesis import given
from hypothesis import strategies as st

from askdesk.search.chunking import CHUNK_TOKENS, Chunk, split
from askdesk.search.reading.document import Heading, Paragraph, Part, grid, tidy
from askdesk.search.sentences import split_sentences, tokens_in
from askdesk.search.words import words_of

PIECES = st.sampled_from(["word ", "Next. ", "一二三四", "。", "x" * 900, "e.g. ", "| ", "3.5 ", "🙂", "- ", ": "])
TEXTS = st.lists(st.tuples(PIECES, st.integers(1, 60)), max_size=8).map(
    lambda runs: tidy("".join(piece * count for piece, count in runs))
)


def chunks_of(*blocks):
    return list(split([Part(blocks)], "Title", ""))


@given(st.lists(TEXTS, max_size=4))
def test_no_text_is_lost_and_no_chunk_is_far_over_its_size(texts):
    chunks = chunks_of(*map(Paragraph, texts))
    assert "".join("".join(each.text.split()) for each in chunks) == "".join("".join(texts).split())
    assert all(0 < tokens_in(each.text) <= 4 * CHUNK_TOKENS for each in chunks)


@given(st.text(), st.booleans())
def test_any_text_has_keywords_and_statements_without_a_fault(text, csv):
    text = tidy(text)
    assert all(word and not set(word) & set(" \n") for word in words_of(text))
    assert all("\n" not in each.text for each in Chunk(text, "", csv=csv).statements())
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())


def test_every_part_of_a_long_table_has_the_header_and_whole_rows():
    rows = [[f"Item {number}", f"{number}.50"] for number in range(300)]
    chunks = chunks_of(Heading("Prices", 1), *grid([["Item", "Price"], *rows]))
    assert len(chunks) > 3 and {each.heading for each in chunks} == {"Prices"}
    statements = [statement.text for each in chunks for statement in each.statements()]
    assert statements == [f"Item: {item}; Price: {price}" for item, price in rows]


def test_a_table_too_wide_for_a_chunk_names_the_column_of_each_cell():
    names = [f"Measurement of kind {number}" for number in range(80)]
    text = " ".join(each.text for each in chunks_of(*grid([names, [f"v{number}" for number in range(80)]])))
    assert "Measurement of kind 79: v79" in text


def test_the_first_row_of_a_form_does_not_label_the_others():
    [chunk] = chunks_of(*grid([["Paint", "60"], ["Labour", "300"]]))
    assert [each.text for each in chunk.statements()] == ["Paint; 60", "Labour; 300"]


def test_a_heading_with_nothing_under_it_can_still_be_found():
    chunks = chunks_of(Heading("Closed on Friday", 1), Heading("Lunch", 1), Paragraph("At eleven."))
    assert [each.text for each in chunks] == ["Closed on Friday", "At eleven."]


def test_sentences_do_not_end_at_abbreviations_or_decimals():
    assert split_sentences("Ask Dr. Berg, e.g. by mail. It costs 4.90 a km. 好。行！") == [
        "Ask Dr. Berg, e.g. by mail.",
        "It costs 4.90 a km.",
        "好。",
        "行！",
    ]
