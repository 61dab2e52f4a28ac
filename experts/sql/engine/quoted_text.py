"""Text in quotes must stay text when sqlglot writes a query anew.

It writes some without its quotes: TIMESTAMPDIFF('DAY', a, b) comes out as TIMESTAMPDIFF(DAY, a, b). Any SQL could be
put in such a text, and would run unchecked.
"""

import re
from collections.abc import Iterable

from sqlglot import Dialect, TokenType, exp
from sqlglot.tokenizer_core import Token

from experts.sql.jobs import NotAllowed

_QUOTED = frozenset(each for each in TokenType if each.name.endswith("STRING") or each == TokenType.IDENTIFIER)
_HARMLESS = re.compile(r"(?:[\w%]|([-:/])(?!\1))*|[\d.]+( \w+)?")
_EVERYDAY = (exp.Connector, exp.Case, exp.If, exp.Cast, exp.Coalesce, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Count)
"""These write their arguments as they are, so most queries need no trial."""
_MARK = "quotedtextmark"


def check_quoted_text(sql: str, tokens: list[Token], nodes: Iterable[exp.Expr], dialect: Dialect) -> None:
    """A trial, with each doubtful text marked, shows where they end up. The tokens are spoilt by it."""
    doubtful = {
        each.start: each for each in tokens if each.token_type in _QUOTED and not _HARMLESS.fullmatch(each.text)
    }
    for node in nodes if doubtful else ():
        if isinstance(node, exp.Literal | exp.Identifier) and _is_written_as_it_is(node):
            doubtful.pop(node.meta.get("start", -1), None)
    if not doubtful:
        return
    for token in doubtful.values():
        token.text = f"{_MARK} {token.text}"
    trial = " ".join(dialect.generate(each, comments=False) for each in dialect.parser().parse(tokens, sql) if each)
    if any(_MARK in each.text.lower() and each.token_type not in _QUOTED for each in dialect.tokenize(trial)):
        raise NotAllowed("Quoted text is not allowed in place of a unit, a type or a length. Write it plainly.")


def _is_written_as_it_is(node: exp.Expr) -> bool:
    above = node.parent
    while above and (isinstance(above, _EVERYDAY) or not isinstance(above, exp.Func | exp.Interval | exp.DataType)):
        above = above.parent
    return above is None
