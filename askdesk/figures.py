"""Writing a value the way the asker's locale does."""

from askdesk.events import Cell


def format_cell(value: Cell, column: str, locale: str) -> str:
    """Plain text for a value of the named column."""
    return "" if value is None else str(value)
