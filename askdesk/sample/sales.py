"""The sales database of Tindra Outdoor, a made-up maker of outdoor gear. It is the same on every machine."""

import os
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from random import Random

FIRST_DAY, LAST_DAY = date(2023, 1, 1), date(2025, 12, 31)

_SCHEMA = """
CREATE TABLE regions (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    office TEXT NOT NULL
);
CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    city TEXT NOT NULL,
    country TEXT NOT NULL,
    region_id INTEGER NOT NULL REFERENCES regions (id)
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    category TEXT NOT NULL,
    list_price REAL NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    ordered_on DATE NOT NULL,
    channel TEXT NOT NULL,
    total REAL NOT NULL
);
CREATE TABLE order_lines (
    order_id INTEGER NOT NULL REFERENCES orders (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL,
    amount REAL NOT NULL,
    PRIMARY KEY (order_id, product_id)
);
CREATE TABLE repairs (
    region_id INTEGER NOT NULL REFERENCES regions (id),
    month DATE NOT NULL,
    received INTEGER NOT NULL,
    repairs INTEGER NOT NULL,
    PRIMARY KEY (region_id, month)
);
"""
_REGIONS = {
    ("Nordics", "Oslo"): {"Norway": ("Bergen", "Tromsø", "Trondheim"), "Sweden": ("Umeå", "Östersund")},
    ("Alps", "Zurich"): {"Switzerland": ("Bern", "Chur", "Sion"), "Austria": ("Innsbruck", "Graz")},
    ("Benelux", "Zurich"): {"Netherlands": ("Utrecht", "Groningen"), "Belgium": ("Ghent",)},
    ("British Isles", "Oslo"): {"United Kingdom": ("Keswick", "Inverness"), "Ireland": ("Galway",)},
}
_SHOPS = ("Cairn & Compass", "Trailhead Supply", "Ridgeline Outfitters")
_PRODUCTS = {
    "Jackets": {"Vidde Down Jacket": 210, "Skodde Shell Jacket": 185, "Lyng Fleece": 65},
    "Tents": {"Varde 2 Tent": 320, "Varde 4 Tent": 440, "Ly Tarp": 70},
    "Sleeping bags": {"Dvale Winter Bag": 260, "Dvale Summer Bag": 120},
    "Backpacks": {"Sti 28 Daypack": 75, "Sti 55 Backpack": 140},
    "Accessories": {"Glo Stove": 48, "Skare Gloves": 24},
}


def create(path: Path) -> None:
    """Write the database. It appears whole or not at all."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as database:
        database.executescript(f"BEGIN; {_SCHEMA}")
        for table, rows in _rows(Random(7)).items():
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        database.commit()
    draft.replace(path)


def _rows(random: Random) -> dict[str, list[tuple[object, ...]]]:
    shops = [
        (f"{shop} {city}", city, country, region)
        for region, countries in enumerate(_REGIONS.values(), 1)
        for country, cities in countries.items()
        for city in cities
        for shop in random.sample(_SHOPS, 2)
    ]
    products = [(name, category, price) for category, prices in _PRODUCTS.items() for name, price in prices.items()]
    orders: list[tuple[object, ...]] = []
    lines: list[tuple[object, ...]] = []
    days = [FIRST_DAY + timedelta(offset) for offset in range((LAST_DAY - FIRST_DAY).days + 1)]
    for day in days:
        # Shops stock up in spring and autumn, and the business grows from year to year.
        busy = 1 + (day.month in (3, 4, 9, 10))
        for _ in range(random.randint(0, busy + 1) if day.weekday() < 5 else 0):
            order, total = len(orders) + 1, 0.0
            for product in random.sample(range(len(products)), random.randint(1, 4)):
                quantity = random.randint(2, 16 + 3 * (day.year - FIRST_DAY.year))
                amount = quantity * products[product][2] * random.choice((1, 1, 0.75))
                lines.append((order, product + 1, quantity, amount))
                total += amount
            channel = random.choice(("Web shop", "Web shop", "Sales visit", "Trade fair"))
            orders.append((order, random.randint(1, len(shops)), day.isoformat(), channel, total))
    repairs: list[tuple[object, ...]] = []
    so_far = Counter[int]()
    for month in (day for day in days if day.day == 1):
        for region in range(1, len(_REGIONS) + 1):
            received = random.randint(4, 40)
            so_far[region] += received
            repairs.append((region, month.isoformat(), received, so_far[region]))
    return {
        "regions": [(number, *region) for number, region in enumerate(_REGIONS, 1)],
        "customers": [(number, *shop) for number, shop in enumerate(shops, 1)],
        "products": [(number, *product) for number, product in enumerate(products, 1)],
        "orders": orders,
        "order_lines": lines,
        "repairs": repairs,
    }
