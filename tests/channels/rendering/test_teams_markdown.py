import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askdesk.channels.rendering.teams_markdown import for_teams

PIECES = [
    "# ",
    "#",
    "|",
    "|a|b|",
    "|-|-|",
    "a | b",
    "-|-",
    "\n-|-\n",
    "\n===\n",
    "--",
    "- ",
    "a",
    "\n",
    "\n",
    "\n\n",
    "```",
    "~~~",
    "`",
    "**",
    " ",
    "word",
    "\\",
]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("## Leave ##\nText", "**Leave**\n\nText"),
        ("#hashtag and C#", "#hashtag and C#"),
        ("| City | Limit |\n|---|--:|\n| Oslo | 180 |\n| Bern | |", "- **City: Oslo** · Limit: 180\n- **City: Bern**"),
        ("| Code | Use |\n|-|-|\n| `a|b` | or |", "- **Code: `a|b`** · Use: or"),
        ("```\n# comment\n| a |\n|---|\n```", "```\n# comment\n| a |\n|---|\n```"),
        ("City | Limit\n---|---\nOslo | 180", "- **City: Oslo** · Limit: 180"),
        ("Leave\n=====\nText\n\nHotels\n---\nMore", "**Leave**\n\nText\n\n**Hotels**\n\nMore"),
        ("Text\n\n---\n\n- item\n---\n\nTwo\nlines\n---", "Text\n\n---\n\n- item\n---\n\nTwo\nlines\n---"),
        ("| not a table\nnext", "| not a table\nnext"),
    ],
)
def test_headings_and_tables_become_what_teams_can_show(written, shown):
    assert for_teams(written) == shown


@pytest.mark.parametrize(
    ("written", "sent", "shown"),
    [
        ("Leave\n===\nText\n\nHotels\n===", "Le", "Leave\n\nText\n\n**Hotels**"),
        ("City | Limit\n-|-\nOslo | 180", "City", "City | Limit\n- **City: Oslo** · Limit: 180"),
    ],
)
def test_a_line_that_a_stream_has_begun_to_show_stays_as_it_is(written, sent, shown):
    assert for_teams(written, shown=sent) == shown


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.integers(1, 9))
def test_wherever_the_stream_is_cut_it_only_grows(text, step):
    sent = ""
    for end in range(0, len(text) + 1, step):
        so_far = for_teams(text[:end], finished=False, shown=sent)
        assert so_far.startswith(sent) or sent.startswith(so_far)
        sent = max(sent, so_far, key=len)
    assert for_teams(text, shown=sent).startswith(sent)
