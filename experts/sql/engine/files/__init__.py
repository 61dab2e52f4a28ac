"""Reading spreadsheets as people save them into a DuckDB database.

A sheet is first loaded as text. Then its totals and footnotes are taken out, and each column is given a type.
"""


class Unreadable(Exception):
    """The message follows the file's name, and says what to do."""
