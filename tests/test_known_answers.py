"""The main job on public files whose answers two other miners agree on."""

import pyarrow.compute as pc
import pytest
from support import shared

import streamfim

ALL_ITEMSETS = [
    ("chess.dat", 2557, 8227, 22_118_301),
    ("chess.dat", 1918, 254_944, 537_258_268),
    ("mushroom.dat", 813, 574_431, 578_184_444),
    ("connect.dat.gz", 54_046, 533_975, 30_159_601_779),
    ("retail.dat", 89, 7589, 1_859_296),
    ("T10I4D100K.dat", 100, 27_532, 6_659_711),
]

algorithms = pytest.mark.parametrize("algorithm", ["auto", "apriori"])


@algorithms
@pytest.mark.parametrize(("name", "min_count", "rows", "total"), ALL_ITEMSETS)
def test_all_itemsets(algorithm, name, min_count, rows, total):
    found = streamfim.mine(shared(f"fimi/{name}"), min_count=min_count, algorithm=algorithm)
    assert (len(found), pc.sum(found.to_arrow()["count"]).as_py()) == (rows, total)


@algorithms
def test_groceries_rules(algorithm):
    found = streamfim.rules(shared("wild/groceries.csv"), min_count=10, algorithm=algorithm)
    assert len(found) == 5829
    assert sum(len(rule.consequent) == 1 for rule in found) == 5668
