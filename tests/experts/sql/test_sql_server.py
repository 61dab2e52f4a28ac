"""SQL Server's dialect, as far as it can be checked with no server: the text that would be sent."""

from types import SimpleNamespace

import pytest

from askdesk.errors import Feedback
from experts.sql.catalog import Catalog, Column, Relation
from experts.sql.engine.server import with_unicode_strings
from experts.sql.engine.statement import prepare, write_count
from experts.sql.jobs import Source

CATALOG = Catalog("tsql", "SQL Server", "dbo", (Relation("Orders", (Column("Order Total", "MONEY", "number"),)),))
SERVER = SimpleNamespace(dialect="tsql", sandboxed=False, source=Source())


def test_top_and_brackets_are_kept():
    statement = prepare("select top 5 [Order Total] from dbo.orders order by 1 desc", CATALOG, SERVER)
    assert statement.sql == "SELECT TOP 5 [Order Total] FROM [dbo].[Orders] AS orders ORDER BY 1 DESC"


def test_limit_becomes_top():
    assert prepare("SELECT * FROM Orders LIMIT 5", CATALOG, SERVER).sql.startswith("SELECT TOP 5 *")


def test_rows_are_counted_with_no_order_or_cte_in_a_subquery():
    statement = prepare("WITH o AS (SELECT * FROM Orders) SELECT * FROM o ORDER BY 1", CATALOG, SERVER)
    assert write_count(statement, SERVER).startswith("WITH o AS")
    assert write_count(statement, SERVER).endswith("SELECT COUNT(*) FROM (SELECT 1 AS one FROM o) AS counted")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM Orders DROP TABLE Orders",
        "SELECT * INTO #copy FROM Orders",
        "EXEC sp_who",
        "SELECT * FROM Orders WITH (TABLOCKX)",
        "SELECT dbo.approve(1)",
        "SELECT NEXT VALUE FOR numbers",
        "SELECT @@VERSION",
        "SELECT CAST(1 AS [INT) DELETE Orders SELECT CAST(1 AS INT])",
        "SELECT DATEADD('day, 1, 1) DELETE Orders SELECT DATEADD(day', 1, 1)",
        "SELECT DATE_TRUNC('day, 1) DELETE Orders SELECT DATETRUNC(day', 1)",
    ],
)
def test_what_does_more_than_read_is_refused(sql):
    with pytest.raises(Feedback, match=r"allowed|Syntax error"):
        prepare(sql, CATALOG, SERVER)


def test_text_beyond_the_code_page_is_sent_as_unicode():
    sql = "SELECT [Größe] FROM Orders WHERE city IN ('Łódź', 'Oslo', N'東京', 'L''Haÿ')"
    assert with_unicode_strings(sql).endswith("[Größe] FROM Orders WHERE city IN (N'Łódź', 'Oslo', N'東京', N'L''Haÿ')")
