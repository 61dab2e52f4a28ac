"""Lengths of time, as a spreadsheet or a database shows them."""

from datetime import timedelta


def write_duration(length: timedelta) -> str:
    """Such as 36:00:00 or -01:30:00, which Python would write as "-1 day, 22:30:00"."""
    hours, rest = divmod(abs(length), timedelta(hours=1))
    return f"{'-' * (length.days < 0)}{hours:02}{str(rest).removeprefix('0')}"
