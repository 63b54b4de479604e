"""Small versions of scripts/check_limits.py. Peaks are measured from outside the process."""

import gc
import re
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from generate import write_baskets
from hypothesis import given
from hypothesis import strategies as st
from support import following
from timing import measure, rows_and_sum

import streamfim
from streamfim.query.resources import Resources
from streamfim.runtime.coordinator import Coordinator
from streamfim.sets.merge import merge_runs
from streamfim.sets.rows import from_lengths, take
from streamfim.sets.runs import ROWS, StoredRun, gather, group_by_key

OUT = Path("out.parquet")


def run(*arguments, memory="256MB"):
    """The run that compiles may need more than so small a budget, and is done again."""
    line = [sys.executable, "-m", "streamfim", *arguments, "--memory", memory, "-o", OUT]
    measured = measure(*line, check=False)
    return measure(*line, check=False) if "Compiling" in measured.message else measured


def test_many_baskets_on_many_threads():
    write_baskets(Path("baskets.dat"), "zipf", 500_000)
    roomy = streamfim.mine("baskets.dat", min_count=100).to_arrow()
    tight = run("mine", "baskets.dat", "--min-count", 100, "--threads", 64)
    assert tight.peak_mb <= 256, tight
    assert streamfim.load(OUT).to_arrow().equals(roomy)


@pytest.mark.parametrize(
    ("command", "items", "rows"), [("mine", 21, 2**21 - 1), ("rules", 13, 3**13 - 2**14 + 1)]
)
def test_a_result_that_is_larger_than_the_budget(command, items, rows):
    Path("one.dat").write_text(" ".join(map(str, range(items))))
    assert run(command, "one.dat", "--min-count", 1).peak_mb <= 256
    assert rows_and_sum(OUT) == (rows, rows)


@pytest.mark.parametrize(("labels", "memory"), [(10, "100MB"), (700_000, "256MB")])
def test_a_refusal_names_a_budget_that_is_enough(labels, memory):
    lines = (f"{label:036x} same\n" for label in range(labels))
    Path("labels.dat").write_text("".join(lines))
    refusal = run("mine", "labels.dat", "--min-count", 2, memory=memory)
    assert (refusal.status, OUT.exists()) == (1, False)
    assert refusal.peak_mb <= 256
    needed = int(re.search(r"--memory (\d+)MB", refusal.message)[1])
    enough = run("mine", "labels.dat", "--min-count", 2, memory=f"{needed}MB")
    assert (enough.status, rows_and_sum(OUT)) == (0, (1, labels)), enough
    assert enough.peak_mb <= needed


def test_too_little_scratch_disk_is_foreseen():
    write_baskets(Path("baskets.dat"), "quest", 100_000)
    Path("scratch").mkdir()
    nearly_full = shutil.disk_usage(".")._replace(free=500_000)
    with (
        following((1 << 20, 0)),
        mock.patch("shutil.disk_usage", return_value=nearly_full),
        pytest.raises(streamfim.OutputError, match=r"needs at least [23]MB.*--temp-dir"),
    ):
        streamfim.mine("baskets.dat", min_count=100, temp_dir="scratch")
    assert not list(Path("scratch").glob("*/*.arrow"))


@given(seed=st.integers(0, 1000), keys=st.sampled_from([1, 3, 40]), runs=st.integers(9, 90))
def test_merging_runs_keeps_each_keys_rows_in_order(seed, keys, runs):
    draw, work = np.random.default_rng(seed), Coordinator(Resources())

    def some_run():
        lengths, first = draw.integers(0, 5, draw.integers(0, 12)), int(draw.integers(keys)) // 8
        items = draw.integers(10 ** draw.integers(1, 7), size=lengths.sum())
        sets = from_lengths(lengths, items, draw.integers(1, 1000, len(lengths)))
        chosen = draw.zipf(2, len(lengths)) % (keys - first)
        return StoredRun(range(first, keys), work.put(group_by_key(sets, chosen, keys - first)[0]))

    def rows_by_key(runs):
        sets, starts = gather(runs, range(keys))
        rows = [[r for run in starts for r in range(run[k], run[k + 1])] for k in range(keys)]
        return [[array.tolist() for array in take(sets, np.array(each))] for each in rows]

    with following((12_000, 1)), work.running():
        unmerged = [some_run() for _ in range(runs + 3)]
        merged = merge_runs(work, unmerged.copy(), ROWS)
    assert rows_by_key(merged) == rows_by_key(unmerged)
    assert sum(keys - 1 in run.keys for run in merged) < runs


def test_a_results_records_go_with_it_and_wait_for_no_collection():
    gc.disable()
    try:
        rules = streamfim.rules([list("abcdef")] * 2 + [list("abc")], min_count=1)
        scratch = rules._run.work.scratch
        assert scratch.records()
        del rules._table, rules._run.baskets
        assert not scratch.records()
    finally:
        gc.enable()
