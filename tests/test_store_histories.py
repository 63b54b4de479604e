"""Whatever has happened to a store, its results are those of its live batches."""

import random
import tarfile
from collections import Counter
from pathlib import Path

import oracle
import pytest
from store_support import LONG, _unflushed, csv_of, read_changes, shopping, way_of  # noqa: F401
from support import following, itemset_rows, shared

import streamfim
from streamfim.store.durable.catalog import Catalog

# scripts/benchmark_store.py goes through 80.
NIGHTS = 4


class History:
    """A store, and beside it the rows that each of its live batches should hold."""

    def __init__(self, seed, reading, recurring=0.15):
        self.random, self.reading, self.recurring = random.Random(seed), reading, recurring
        self.store, self.live, self.files = streamfim.Store("shop.fim"), {}, []
        self.orders, self.reported, self.ways = 0, None, Counter()

    def baskets(self):
        merged = {}
        for order, items in (row for rows in self.live.values() for row in rows):
            merged.setdefault(order, set()).update(items)
        longest = self.reading.get("max_basket_size", 99)
        return [sorted(items) for items in merged.values() if len(items) <= longest]

    def write(self, name, mode, size):
        """Some of the orders are earlier ones, and now and then the taste changes."""
        items = "".join(self.random.sample("abcdefghij", 8)) if self.chance(0.15) else "abcdefgh"
        rows = []
        for basket in shopping(self.random.random(), size, items):
            self.orders += 1
            earlier = "basket_id" in self.reading and self.chance(self.recurring)
            rows.append((self.random.randint(1, self.orders) if earlier else self.orders, basket))
        if "basket_id" in self.reading:
            lines = ["order,item"] * (mode == "w")
            lines += [f"o{order},{item}" for order, basket in rows for item in basket]
        else:
            lines = [" ".join(basket) for _, basket in rows]
        with Path(name).open(mode) as file:
            file.writelines(line + "\n" for line in lines)
        return rows

    def chance(self, share):
        return self.random.random() < share

    def add(self, size=None):
        self.files.append(name := f"batch{len(self.files)}.csv")
        self.live[name] = self.write(name, "w", size or self.random.randint(5, 12))
        assert self.store.add(*self.files, **self.reading).added == [name]

    def grow(self):
        name = self.random.choice(self.files)
        self.live[name] = self.live.get(name, []) + self.write(name, "a", self.random.randint(1, 5))
        assert self.store.add(name).grown == [name]

    def replace(self):
        name = self.random.choice(self.files[1:] or self.files)
        self.live[name] = self.write(name, "w", self.random.randint(5, 12))
        assert self.store.add(*self.files, replace=True).replaced == [name]

    def drop(self):
        name = self.random.choice(self.files if self.chance(0.2) else self.files[-3:])
        dropped = self.store.drop(batch=name).dropped
        assert dropped == [name] * (self.live.pop(name, None) is not None)

    def mine(self):
        baskets, pick = self.baskets(), self.random.choice
        query = {"kind": pick(["all", "all", "closed", "maximal"])}
        query |= pick([{}, {}, {}, {"min_length": 2}, {"max_length": 2}])
        excluded = pick([[], [], [], ["b"]])
        left = [[item for item in basket if item not in excluded] for basket in baskets]
        if query["kind"] != "maximal" and self.chance(0.2):
            rows = oracle.itemsets(left, 1, **query)
            threshold = {"top": (top := pick([3, 10]))}
            expected = [row for row in rows if row[1] >= rows[:top][-1][1]]
        else:
            threshold = {"min_count": (least := max(1, len(baskets) // pick([5, 8, 10, 10])))}
            expected = oracle.itemsets(left, least, **query)
        found = streamfim.mine(self.store, **threshold, **query, exclude=excluded)
        assert (found.baskets, itemset_rows(found)) == (len(baskets), expected)
        self.ways[way_of(found)[0]] += 1

    def report(self):
        baskets = self.baskets()
        streamfim.mine(self.store, min_count=15, changes="changes.csv", min_change=0)
        counts, total = oracle.all_counts(baskets), len(baskets)
        earlier, earlier_total = self.reported or (counts, total)
        now, then = ([s for s, n in oracle.in_order(c) if n >= 15] for c in (counts, earlier))
        moved = [s for s in now if s in then and counts[s] * earlier_total != earlier[s] * total]
        groups = {
            "new": [s for s in now if s not in then],
            "gone": [s for s in then if s not in now],
            "moved": moved,
        }
        assert [
            (row["change"], tuple(row["items"]), int(row["count"]), int(row["previous_count"]))
            for row in read_changes()
        ] == [(change, s, counts[s], earlier[s]) for change in groups for s in groups[change]]
        self.reported = counts, total


@pytest.mark.parametrize(
    ("seed", "reading", "plan", "steps"),
    [
        (1, {"layout": "baskets", "separator": " "}, "in memory", 40),
        (2, LONG, "in memory", 30),
        (3, LONG | {"max_basket_size": 4}, "in memory", 25),
        (4, LONG, "tiny chunks", 8),
        (5, {"layout": "baskets", "separator": " "}, "spill everything", 6),
    ],
)
def test_any_history_gives_the_results_of_brute_force(seed, reading, plan, steps):
    history = History(seed, reading)
    changes = [history.add, history.add, history.grow, history.replace, history.drop]
    with following(plan):
        history.add(150)
        for _ in range(steps):
            history.mine()
            if history.chance(0.4):
                history.report()
            history.random.choice(changes)()
    assert history.ways["incremental"] >= steps // 4
    history.store.check()


def test_ids_that_recur_in_most_batches_soon_leave_the_old_files_alone():
    history = History(6, LONG, recurring=0.9)
    for _ in range(6):
        history.add(40)
        history.mine()
    first = Catalog(Path("shop.fim/catalog.sqlite")).live[0]
    assert [len(chunk.whole) for segment in first.segments for chunk in segment.chunks] == [0]
    history.drop()
    history.mine()


def test_online_retail_through_a_window_of_90_days():
    with tarfile.open(shared("wild/online-retail-by-day.tar.gz")) as archive:
        archive.extractall(filter="data")
    days = sorted(Path("online-retail-by-day").iterdir())
    reading = {"basket_id": "InvoiceNo", "item": "StockCode", "where": "Quantity>0"}
    store, ways = streamfim.Store("shop.fim"), Counter()
    store.add(days[-90:-NIGHTS], **reading)
    for day in days[-NIGHTS:]:
        store.add(day)
        store.drop(keep_days=90)
        rules = streamfim.rules(store, min_support="1%", changes="changes.csv")
        live = [batch["path"] for batch in store.batches]
        assert csv_of(rules) == csv_of(streamfim.rules(live, min_support="1%", **reading))
        ways[way_of(rules)[0]] += 1
    changes = Counter(row["change"] for row in read_changes())
    assert (len(rules), changes["new"], changes["gone"]) == (2955, 148, 40)
    rows = itemset_rows(streamfim.mine(store, min_count=73))
    assert (rules.baskets, len(rows), sum(n for _, n in rows)) == (7212, 3989, 432_930)
    assert ways["incremental"] >= NIGHTS // 2
