"""Stopping a query that would run, and give a wrong figure.

The parsed query and the profile raise a suspicion, and a probe of the live source settles it. A guard that cannot be
sure, because the query is beyond it or its probe fails or takes too long, lets the query run.
"""

from collections.abc import Collection
from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import SqlglotError

from experts.sql.catalog import Catalog
from experts.sql.engine.connection import Connection, Deadline
from experts.sql.engine.guards.analysis import Analysis
from experts.sql.engine.guards.sums import check_sums
from experts.sql.engine.guards.values import check_values
from experts.sql.engine.statement import Statement


def check_meaning(
    statement: Statement, catalog: Catalog, connection: Connection, deadline: Deadline, absent: Collection[str] = ()
) -> list[str]:
    """Raises `Misleading`. Returns a note for each value in `absent` that the query still filters on."""
    nodes = statement.tree.find_all(exp.Sum, exp.Literal, exp.National, exp.Anonymous)
    if not any(node.is_string or not isinstance(node, exp.Literal) for node in nodes):
        return []
    with suppress(SqlglotError):
        analysis = Analysis(statement, catalog, connection, deadline)
        notes = check_values(analysis, absent)
        check_sums(analysis)
        return notes
    return []
