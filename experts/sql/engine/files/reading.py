"""How a column of text is to be read."""

from dataclasses import dataclass

NO_VALUE = (
    "-",
    "--",
    "–",
    "—",
    "−",
    ".",
    "..",
    "...",
    "…",
    "?",
    "n/a",
    "na",
    "n.a.",
    "#n/a",
    "nan",
    "null",
    "none",
    "\\n",
)
"""What people write, in any letter case, where there is no figure or date."""
MOST = 2 / 3
"""A column in which this share of the values are figures, or dates, is a column of them."""


@dataclass(frozen=True)
class Reading:
    sql: str = "{0}"
    """The typed value, or NULL, of the text in {0}."""
    kind: str = "text"
    comment: str = ""
    caveat: str = ""
    misfits: bool = False
    """Whether some values are something else, or have more to them."""

    def of(self, column: str) -> str:
        return self.sql.replace("{0}", column)
