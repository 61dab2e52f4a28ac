"""The function that the price lookup calls."""

import sqlite3
from contextlib import closing
from pathlib import Path

_DATABASE = Path(__file__).resolve().parents[2] / "sales.db"


def get_price(product: str) -> dict[str, object]:
    """The list price in euros of each product whose English name has these words, such as "Varde 2" or "tent"."""
    with closing(sqlite3.connect(f"{_DATABASE.as_uri()}?mode=ro", uri=True)) as database:
        prices = dict(database.execute("SELECT name, list_price FROM products"))
    words = product.lower().split()
    found = {name: price for name, price in prices.items() if all(w.removesuffix("s") in name.lower() for w in words)}
    return {"euros": found} if found else {"no_such_product": product, "products": list(prices)}
