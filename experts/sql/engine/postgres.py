"""PostgreSQL's values that have no equal in Python, as psycopg is to load them."""

from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types.string import TextLoader


def keep_intervals(connection: Any) -> None:
    """As a timedelta, a month would become 30 days, and an age of 40 years be ten days short."""
    connection.adapters.register_loader("interval", TextLoader)


def allow_endless_dates(connection: Any) -> None:
    """For profiling, which one 'infinity' would end. A query gets the driver's error, and can cast."""
    for name in ("date", "timestamp", "timestamptz"):
        connection.adapters.register_loader(name, _DateOrText)


class _DateOrText(Loader):
    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert usual
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> object:
        try:
            return self._usual.load(data)
        except psycopg.DataError:
            return bytes(data).decode()
