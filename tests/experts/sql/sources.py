"""The same small company in each kind of source, and sessions on it in the test's own process."""

import csv
import uuid
from datetime import date, timedelta
from random import Random

import sqlalchemy as sa

from experts.sql.engine.session import Session
from experts.sql.jobs import Profile, Run, Source, Spelling

PATIENT = {"seconds": 600}
"""So that no verdict depends on how busy the machine is."""
SCHEMA = [
    "CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40), state VARCHAR(2), salary INT)",
    "CREATE TABLE products (id INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(8, 2))",
    """CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, placed DATE, total DECIMAL(8, 2),
       FOREIGN KEY (customer_id) REFERENCES customers (id))""",
    """CREATE TABLE items (order_id INT, product_id INT, quantity INT, PRIMARY KEY (order_id, product_id),
       FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES products (id))""",
    "CREATE TABLE reports (dated DATE, state VARCHAR(2), alpha INT, beta INT)",
]
HEADERS = {
    "customers": ("id", "name", "state", "salary"),
    "products": ("id", "name", "price"),
    "orders": ("id", "customer_id", "placed", "total"),
    "items": ("order_id", "product_id", "quantity"),
    "reports": ("dated", "state", "alpha", "beta"),
}


def _reports():
    """alpha is the running total of beta. Neither the names nor the order of the rows tell."""
    random, rows = Random(1), []
    for state in ("TX", "CA", "OR"):
        so_far = 0
        for day in range(20):
            so_far += (new := random.randint(1, 30))
            rows.append(((date(2020, 12, 22) + timedelta(day)).isoformat(), state, so_far, new))
    return random.sample(rows, len(rows))


ROWS = {
    "customers": [(1, "Ann O'Neil", "TX", 91001), (2, "Bø", "CA", 92002), (3, "Cy 100%", "OR", 93003)],
    "products": [(1, "Tent", 100), (2, "Stove", 20.5), (3, "Rope", 7)],
    "orders": [(1, 1, "2024-01-05", 120.5), (2, 1, "2024-02-06", 107), (3, 2, "2024-03-07", 200)],
    "items": [(1, 1, 1), (1, 2, 1), (2, 1, 1), (2, 3, 1), (3, 1, 2)],
    "reports": _reports(),
}


def execute(url, *statements):
    engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect().execution_options(no_parameters=True) as connection:
        results = [connection.exec_driver_sql(each) for each in statements]
        return results[-1].all() if results[-1].returns_rows else None


def new_database(server):
    name = f"d{uuid.uuid4().hex}"
    execute(server, f"CREATE DATABASE {name}")
    return server.set(database=name).render_as_string(hide_password=False)


def fill(url):
    def literal(value):
        return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)

    values = {name: ", ".join(f"({', '.join(map(literal, row))})" for row in rows) for name, rows in ROWS.items()}
    execute(url, *SCHEMA, *(f"INSERT INTO {name} VALUES {rows}" for name, rows in values.items()))
    return url


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def write_files(folder):
    return [write_csv(folder / f"{name}.csv", [HEADERS[name], *rows]) for name, rows in ROWS.items()]


class Opened(Session):
    def rows(self, sql, **options):
        return [list(row) for row in self.run(Run(sql, **options)).rows]

    def value(self, sql, **options):
        [[value]] = self.rows(sql, **options)
        return value

    def column(self, path):
        return self.catalog.column(path)[1]


def open_database(url, **limits):
    session = Opened(Source(url, **PATIENT | limits))
    session.profile(Profile(600))
    return session


def open_files(*files, spelling=None, **limits):
    session = Opened(Source("", files[0].parent / f"{uuid.uuid4().hex}.duckdb", **PATIENT | limits))
    session.profile(Profile(600, {each.name: each for each in files}, Spelling(**spelling or {})))
    return session
