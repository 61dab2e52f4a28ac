"""What Teams leaves out of a message's text, and sends beside it."""

import pytest

SMILE = "https://statics.teams.cdn.office.net/evergreen-assets/personal-expressions/v2/assets/emoticons/smile/20_f.png"
EMOJI = f'<img itemscope="" itemtype="http://schema.skype.com/Emoji" itemid="smile" src="{SMILE}" alt="🙂">'


def copy(markup):
    return {"contentType": "text/html", "content": f"<p>{markup}</p>"}


@pytest.mark.parametrize(("text", "asked"), [("How much leave? ", "How much leave?"), ("", "🙂")])
async def test_an_emoji_is_no_dropped_image(office, text, asked):
    await office.open()
    office.model.will("Noted.")
    await office.ask(text, attachments=[{"contentType": "image/*", "contentUrl": SMILE}, copy(text + EMOJI)])
    assert office.teams.texts == ["Noted."] and office.model.requests[0].last.endswith(asked)


@pytest.mark.parametrize(
    ("text", "markup", "asked"),
    [
        (
            "Is Plan newer than Plan?",
            'Is <a href="https://example.com/?a=1&amp;b=2">Plan</a> newer than <a href="https://example.com/b">Plan</a>?',
            "Is Plan (https://example.com/?a=1&b=2) newer than Plan (https://example.com/b)?",
        ),
        ("See https://example.com/a", 'See <a href="https://example.com/a">https://example.com/a</a>', None),
        ("See https://example.com", 'See <a href="https://example.com/">https://example.com</a>', None),
        (
            "Where is it, here or here?",
            'Where is it, here or <a href="https://example.com/a">here</a>?',
            "Where is it, here or here (https://example.com/a)?",
        ),
        ("SELECT Orders.id", 'SELECT <a href="https://orders.id/">Orders.id</a>', None),
        ("Ask it@example.com", 'Ask <a href="mailto:it@example.com">it@example.com</a>', None),
    ],
)
async def test_a_link_that_shows_as_a_title_keeps_its_address(office, text, markup, asked):
    await office.open()
    office.model.will("Noted.")
    await office.ask(text, attachments=[copy(markup)])
    assert office.model.requests[0].last.endswith(asked or text)
