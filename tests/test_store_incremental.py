"""Which way a run on a store goes, and resuming one that was interrupted."""

from pathlib import Path

import pytest
from store_support import (  # noqa: F401
    _unflushed,
    csv_of,
    data_files,
    flip_bit,
    shopping,
    store_of,
    way_of,
    write_baskets,
)

import streamfim
from streamfim.mining.incremental import keeping
from streamfim.runtime.coordinator import Coordinator
from streamfim.store.durable import checkpoints


@pytest.fixture
def store():
    store = store_of(shopping(1, 1000), shopping(2, 20))
    streamfim.mine(store, min_support="5%")
    return store


def mined(store, call=streamfim.mine, **query):
    """The way that a run went, once its bytes are found to be a fresh run's."""
    result = call(store, **query)
    assert csv_of(result) == csv_of(call([batch["path"] for batch in store.batches], **query))
    way, reason = way_of(result)
    assert f"{way.capitalize()} run: {reason}." in result.summary
    return way, reason


def test_an_add_a_drop_and_a_replacement_need_no_old_chunk(store):
    max(data_files(store), key=lambda path: path.stat().st_size).unlink()
    store.add(write_baskets("2024-01-03.txt", shopping(3, 20)))
    assert mined(store, min_support="5%")[1].startswith("read 20 baskets")
    store.drop(batch="2024-01-02.txt")
    assert mined(store, streamfim.rules, min_support="5%")[1].startswith("read 0 baskets")
    assert mined(store, streamfim.rules, min_support="5%", kind="maximal")[0] == "incremental"
    store.add(write_baskets("2024-01-03.txt", shopping(4, 30)), replace=True)
    assert mined(store, min_support="5%")[1].startswith("read 30 baskets")
    with pytest.raises(streamfim.StoreError, match="is missing"):
        streamfim.mine(store, min_support="1%")


@pytest.mark.parametrize(
    ("query", "way", "reason"),
    [
        ({"min_count": 80, "kind": "closed", "include": "c"}, "incremental", "threshold is 80"),
        ({"min_count": 80, "kind": "maximal", "exclude": "a"}, "incremental", ""),
        ({"top": 5, "min_length": 2}, "incremental", ""),
        ({"top": 200}, "full", "complete only above 39"),
        ({"min_count": 30}, "full", "complete only above 39"),
        ({"min_count": 80, "kind": "negative-border"}, "full", "negative border"),
        ({"min_count": 80, "algorithm": "apriori"}, "full", "--algorithm"),
    ],
)
def test_every_query_gives_a_fresh_runs_bytes_and_says_how(store, query, way, reason):
    store.add(write_baskets("2024-01-03.txt", shopping(3, 20)))
    went, why = mined(store, **query)
    assert went == way
    assert reason in why


@pytest.mark.parametrize(
    ("baskets", "reason"),
    [
        ([["z"]] * 60, "no counts were kept for 1 frequent item"),
        ([["g", "h"]] * 60, "an itemset that was not kept may have a count of 99"),
        (shopping(5, 1100), "most of the baskets are new"),
    ],
)
def test_what_cannot_be_proved_gets_a_full_run(store, baskets, reason):
    store.add(write_baskets("2024-01-03.txt", baskets))
    way, why = mined(store, min_support="5%")
    assert (way, why[: len(reason)]) == ("full", reason)
    assert mined(store, min_support="5%")[0] == "incremental"


def test_bounds_that_add_up_to_too_much_are_tightened(store):
    reasons = []
    for day, pair in enumerate(["gh", "fh", "fg"], 3):
        store.add(write_baskets(f"2024-01-0{day}.txt", [pair] * 5))
        reasons.append(mined(store, min_count=51)[1])
    assert [reason.partition(",")[0] for reason in reasons] == [
        f"read {baskets} baskets" for baskets in (5, 5, 15)
    ]


def test_counts_kept_for_a_narrow_query_do_not_serve_a_wider_one():
    store = store_of(shopping(1, 200))
    streamfim.mine(store, min_count=10, max_length=2, exclude="a")
    assert mined(store, min_count=10, max_length=2)[1] == "no counts were kept for 1 frequent item"
    assert mined(store, min_count=10, max_length=2, kind="closed")[1].endswith("end at 2 items")


def test_two_equal_large_baskets_explode_neither_the_slack_nor_the_bound():
    large = [f"item{number}" for number in range(40)]
    store = store_of([[item] for item in large] * 10, [large] * 2)
    assert mined(store, min_count=2, kind="closed")[0] == "full"
    assert "No counts were kept" in streamfim.mine(store, min_count=2, kind="closed").summary[-1]
    assert mined(store, min_count=12)[0] == "full"
    store.add(write_baskets("2024-01-03.txt", [large] * 3))
    assert mined(store, min_count=14)[0] == "incremental"


def test_the_slack_shrinks_where_it_would_dwarf_the_result(monkeypatch):
    store = store_of([["a"]] * 20 + [list("bcdef")] * 17)
    monkeypatch.setattr(keeping, "FEW_ITEMSETS", 10)
    monkeypatch.setattr(keeping, "_PURCHASES_PER_ITEMSET", 1)
    streamfim.mine(store, min_count=20)
    assert mined(store, min_count=18)[0] == "incremental"
    assert mined(store, min_count=17)[0] == "full"


def test_a_damaged_cache_means_a_full_run(store):
    full = ("full", "no counts are kept from an earlier run")
    flip_bit(max(data_files(store), key=lambda path: path.stat().st_mtime_ns), 300)
    with pytest.raises(streamfim.StoreError, match="a file of the cache, is damaged"):
        store.check()
    assert mined(store, min_support="5%") == full
    flip_bit(store.path / "cache.json", 300)
    assert mined(store, min_support="5%") == full
    store.check()


@pytest.mark.parametrize("algorithm", ["auto", "apriori"])
@pytest.mark.parametrize("damaged", [False, True])
def test_an_interrupted_run_resumes_after_its_finished_steps(monkeypatch, algorithm, damaged):
    store, query = store_of(shopping(1, 300)), {"min_count": 3, "algorithm": algorithm}
    resumable, started = Coordinator.resumable, []

    def interrupted_at_the_second(work, name, step):
        started.append(name)
        if len(started) == 2:
            raise KeyboardInterrupt
        return resumable(work, name, step)

    monkeypatch.setattr(checkpoints, "SLOW_STEP_SECONDS", 0)
    monkeypatch.setattr(Coordinator, "resumable", interrupted_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        streamfim.mine(store, **query)
    if damaged:
        flip_bit(next(Path("shop.fim/resume").glob("*.arrow")), 300)
    result = streamfim.mine(store, **query)
    assert ("pairs" in [step["name"] for step in result.profile["steps"]]) == damaged
    assert any(line.startswith("Resumed after 1 step") for line in result.summary) != damaged
    assert csv_of(result) == csv_of(streamfim.mine("2024-01-01.txt", **query))
    assert not list(Path("shop.fim/resume").glob("*.arrow"))
