"""The HTML copy that Teams attaches to a message. It holds what the text leaves out: quotes, emoji, and links."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

REPLY = "schema.skype.com/Reply"
_EMOJI = "schema.skype.com/Emoji"
_QUOTE = f'blockquote[itemtype$="{REPLY}"]'
_MOST_CHARACTERS = 50_000
_MOST_LINKS = 20
_LINK_END = "\ue000"


def quotes_in(markup: str) -> list[tuple[str, str]]:
    """Who is quoted, and their words."""
    quotes = []
    for block in _parse(markup).css(_QUOTE):
        who, words = block.css_first('[itemprop="mri"]'), block.css_first('[itemprop="preview"]') or block
        quotes.append((who.text().strip() if who else "", " ".join(words.text(separator=" ").split())))
    return quotes


def emoji_in(markup: str) -> str:
    if _EMOJI not in markup:
        return ""
    return "".join(each.attributes.get("alt") or "" for each in _parse(markup).css(f'img[itemtype$="{_EMOJI}"]'))


def with_addresses(text: str, markup: str) -> str:
    """Teams puts a page's title in the place of an address that is pasted, and passes on only the title."""
    if "href=" not in markup:
        return text
    done, rest = "", text
    for address, title, later in _links(markup):
        # Teams also makes a link of what only looks like a host, such as a column in SQL.
        spelt_out = address in text or _bare(address) == _bare(title)
        if title and title in rest and not spelt_out:
            # The same words may stand elsewhere too. They are counted from the end, as a leading mention is gone.
            end = len(rest.rsplit(title, later.count(title) + 1)[0]) + len(title)
            done, rest = f"{done}{rest[:end]} ({address})", rest[end:]
    return done + rest


def _links(markup: str) -> list[tuple[str, str, str]]:
    """Each one's address, its title, and all the text after it."""
    page = _parse(markup)
    links = page.css(f'a[href^="http"]:not({_QUOTE} a)')[:_MOST_LINKS]
    for link in links:
        link.insert_after(_LINK_END)
    pieces = page.text().replace("\xa0", " ").split(_LINK_END)
    return [
        (link.attributes["href"] or "", link.text().replace("\xa0", " ").strip(), "".join(pieces[place:]))
        for place, link in enumerate(links, 1)
    ]


def _bare(address: str) -> str:
    return address.split("://", 1)[-1].rstrip("/").lower()


def _parse(markup: str) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    return LexborHTMLParser(markup[:_MOST_CHARACTERS])
