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
        ("| not a table\nnext", "| not a table\nnext"),
    ],
)
def test_headings_and_tables_become_what_teams_can_show(written, shown):
    assert for_teams(written) == shown


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_wherever_the_stream_is_cut_it_only_grows(text):
    sent = ""
    for end in range(len(text) + 1):
        so_far = for_teams(text[:end], finished=False)
        assert so_far.startswith(sent) or sent.startswith(so_far)
        sent = max(sent, so_far, key=len)
    assert for_teams(text).startswith(sent)
