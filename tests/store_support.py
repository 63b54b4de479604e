"""What the tests of stores share."""

import csv
import json
import random
from pathlib import Path

import pytest

import streamfim
from streamfim.store.durable import files, folder

LONG = {"basket_id": "order", "item": "item"}


@pytest.fixture(autouse=True)
def _unflushed(monkeypatch):
    """Flushing matters only to a power cut, and would be most of these tests' time."""
    for module in (files, folder):
        monkeypatch.setattr(module, "sync_path", lambda path: None)


def write_baskets(name, baskets):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(" ".join(basket) + "\n" for basket in baskets))
    return name


def write_orders(name, orders):
    """`orders` has the items of each id. An order with none gets a row with an empty cell."""
    rows = [f"{order},{item}\n" for order, items in orders.items() for item in items or [""]]
    Path(name).write_text("order,item\n" + "".join(rows))
    return name


def shopping(seed, baskets, items="abcdefgh"):
    """Baskets in which the first items are the most common."""
    draw = random.Random(seed).random
    shares = {item: 0.7 * 0.75**place for place, item in enumerate(items)}
    return [[i for i in items if draw() < shares[i]] or [items[0]] for _ in range(baskets)]


def store_of(*batches, name="shop.fim"):
    """A store of basket files that are dated a day apart."""
    store = streamfim.Store(name)
    for day, baskets in enumerate(batches, 1):
        store.add(write_baskets(f"2024-01-{day:02}.txt", baskets))
    return store


def way_of(result):
    """Whether a run on a store was incremental or full, and why."""
    step = next(step for step in result.profile["steps"] if step["name"] == "update")
    return step["run"], step["reason"]


def csv_of(result):
    result.write("result.csv")
    return Path("result.csv").read_text()


def read_changes(name="changes.csv"):
    with Path(name).open() as file:
        rows = list(csv.DictReader(file))
    sets = ("items", "antecedent", "consequent")
    return [row | {s: "".join(json.loads(row[s])) for s in sets if s in row} for row in rows]


def data_files(store):
    return sorted(Path(store, "data").iterdir())


def flip_bit(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)
