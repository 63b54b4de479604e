import contextlib
import gzip
import json
import shlex
from pathlib import Path
from unittest import mock

import numpy as np
import oracle
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES, following, letters, plans, shared, small_baskets

import streamfim
from streamfim.cli.group import streamfim_command
from streamfim.mining.estimating import curve, sample

BASKETS = FIXTURES / "baskets.csv"


def invoke(*arguments):
    outcome = CliRunner().invoke(streamfim_command, list(map(str, arguments)))
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


@contextlib.contextmanager
def sampling(smallest=20_000):
    """Make inputs of a few megabytes count as large."""
    with mock.patch.multiple(sample, WHOLE_BYTES=0, SMALLEST_SAMPLE_BYTES=smallest):
        yield


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """60,000 baskets of Zipf items, as lists and as a file with its lines in order."""
    draws = np.random.default_rng(0).zipf(1.25, (60_000, 10))
    baskets = [sorted({item for item in row if item < 5000} or {1}) for row in draws.tolist()]
    path = tmp_path_factory.mktemp("shop") / "sorted.dat"
    path.write_text("".join(sorted(" ".join(map(str, basket)) + "\n" for basket in baskets)))
    return {"lists": baskets, "sorted file": path}


@plans
@settings(max_examples=12)
@given(
    baskets=small_baskets(),
    min_count=st.integers(1, 4),
    kind=st.sampled_from(["all", "closed", "maximal"]),
    lengths=st.sampled_from([(1, None), (2, None), (1, 2), (2, 3)]),
)
def test_small_inputs_are_counted_exactly(plan, baskets, min_count, kind, lengths):
    query = {"kind": kind, "min_length": lengths[0], "max_length": lengths[1]}
    with following(plan):
        planned = streamfim.plan(baskets, min_count=min_count, **query)
    assert planned.planned in planned.thresholds
    assert planned.planned["min_count"] == min_count
    for row in planned.thresholds:
        assert row["itemsets"] == len(oracle.itemsets(baskets, row["min_count"], **query))
        assert row["basis"] == "exact"


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_included_and_excluded_items_are_heeded(kind):
    baskets = letters("abde bce abde abce abcde bcd")
    query = {"min_count": 2, "include": ["a", "c"], "exclude": "d", "kind": kind}
    planned = streamfim.plan(baskets, **query).planned
    assert planned["itemsets"] == len(streamfim.mine(baskets, **query))


@pytest.mark.parametrize("form", ["lists", "sorted file"])
@pytest.mark.parametrize("threshold", [{"min_count": 60}, {"min_support": "0.1%"}, {}])
def test_estimates_are_within_a_factor_of_two(shop, form, threshold):
    counts = streamfim.mine(shop[form], min_count=25).to_arrow()["count"].to_numpy()
    with sampling(smallest=100_000):
        planned = streamfim.plan(shop[form], **threshold)
    assert planned.sample_share < 0.15
    assert (planned.read_share < 0.15) == (form == "sorted file")
    assert planned.baskets == pytest.approx(60_000, rel=0.05)
    assert planned.thresholds[-1]["itemsets"] > 1000
    for row in planned.thresholds:
        assert row["basis"] == "sampled"
        assert 0.5 <= (row["itemsets"] + 1) / (np.sum(counts >= row["min_count"]) + 1) <= 2


def test_a_threshold_too_low_for_the_sample_is_said_to_be(shop):
    with sampling():
        planned = streamfim.plan(shop["sorted file"], min_count=5)
    assert planned.planned["basis"] == "extrapolated"
    assert any("out of a plan's reach" in warning for warning in planned.warnings)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_line_is_as_likely_to_be_drawn(ending):
    lines = ["a"] * 49 + [" ".join(f"item{number}" for number in range(60))]
    for number in range(40):
        Path(f"{number}.dat").write_bytes(ending.join(lines[::-1] * 100).encode())
    with sampling(smallest=300_000):
        planned = streamfim.plan("*.dat", min_count=3000, max_length=1)
    assert planned.read_share < 0.2
    assert planned.baskets == pytest.approx(200_000, rel=0.1)
    assert (planned.items, planned.planned["itemsets"]) == (61, 61)


def test_a_bad_line_in_a_sample_is_reported_at_its_place():
    Path("bad.csv").write_text("a,b\nc\n" * 50_000 + 'a,"b\n' * 50_000)
    with sampling(), pytest.raises(streamfim.InputError, match="line 100001:"):
        streamfim.plan("bad.csv", threads=1)


def test_a_stream_among_plain_files_is_read_whole():
    Path("a.dat").write_text("1 2\n3\n" * 20_000)
    Path("b.dat.gz").write_bytes(gzip.compress(b"4 5\n" * 10_000))
    with sampling():
        planned = streamfim.plan(["a.dat", "b.dat.gz"], min_count=5000)
    assert (planned.baskets, planned.read_share, planned.planned["itemsets"]) == (50_000, 1, 7)
    assert planned.sample_share < 0.1


def test_a_store_is_sampled(shop):
    streamfim.Store("shop.fim").add(shop["sorted file"])
    with sampling():
        planned = streamfim.plan(streamfim.Store("shop.fim"), min_count=200)
    assert (planned.baskets, planned.planned["basis"]) == (60_000, "sampled")
    assert 0.5 < planned.planned["itemsets"] / len(streamfim.mine("shop.fim", min_count=200)) < 2


def test_a_search_that_takes_too_long_is_given_up():
    baskets = [
        np.flatnonzero(row).tolist() for row in np.random.default_rng(0).random((200, 60)) < 0.7
    ]
    with mock.patch.multiple(curve, PATIENCE=20_000, PATIENCE_WHEN_ASKED=20_000):
        planned = streamfim.plan(baskets, min_count=50, max_results=10_000)
    assert planned.planned["basis"] == "extrapolated"
    assert 1 / 4 < planned.planned["itemsets"] / len(streamfim.mine(baskets, min_count=50)) < 4
    assert "a run stops at 10,000" in planned.warnings[0]


@pytest.mark.parametrize("threshold", [{"min_count": 2}, {"top": 1}, {}])
@pytest.mark.parametrize(
    ("items", "row"), [(40, (2**40 - 1, "exact")), (5000, (int(1e30), "at least"))]
)
def test_an_explosion_is_warned_of(threshold, items, row):
    planned = streamfim.plan([range(items)] * 2, **threshold)
    assert (planned.planned["itemsets"], planned.planned["basis"]) == row
    assert "--kind closed" in planned.warnings[0]
    assert planned.suggested is None


@pytest.mark.parametrize("baskets", [[], [[]], [["a"], ["b"]]])
def test_an_empty_result_is_warned_of(baskets):
    assert "no itemset is expected" in repr(streamfim.plan(baskets, min_count=2))


def test_the_counter_is_the_one_that_a_run_takes():
    sparse = [[item, item + 1] for item in range(2000)]
    for source, counter in [(BASKETS, "triangular"), (sparse, "triples")]:
        planned = streamfim.plan(source, min_count=2)
        steps = streamfim.mine(source, min_count=2).profile["steps"]
        [step] = [step for step in steps if step["level"] == 2]
        assert planned.pair_counter == step["counter"] == counter
        assert planned.triples_bytes == step["triples_bytes"]


def test_too_little_disk_is_warned_of(shop):
    small_disk = mock.patch("shutil.disk_usage", return_value=mock.Mock(free=200_000))
    with sampling(), following((2**20, 0)), small_disk:
        planned = streamfim.plan(shop["sorted file"], min_count=600)
    assert "--temp-dir" in planned.warnings[0]


def test_labels_that_will_not_fit_are_warned_of():
    path = Path("unique.dat")
    path.write_text("".join(f"{number:036} milk\n" for number in range(600_000)))
    planned = streamfim.plan(path, memory="90MB")
    assert planned.items == pytest.approx(600_000, rel=0.05)
    assert "distinct labels" in planned.warnings[0]
    with pytest.raises(streamfim.MemoryLimitError):
        streamfim.mine(path, min_count=2, memory="90MB")


def test_the_suggested_command_gives_what_was_promised():
    Path("my baskets.csv").write_bytes(BASKETS.read_bytes())
    options = ["my baskets.csv", "--kind", "closed", "--exclude", "m*", "-o", "out.parquet"]
    planned = json.loads(invoke("plan", *options, "--json"))
    assert planned["command"] in invoke("plan", *options)
    assert not Path("out.parquet").exists()
    invoke(*shlex.split(planned["command"])[1:])
    assert len(streamfim.load("out.parquet")) == planned["suggested"]["itemsets"] > 0


def test_a_suggested_count_is_not_rounded_to_a_support():
    planned = streamfim.plan(letters("ab×2 a c×4"), min_count=2)
    assert planned.command == "streamfim.mine(source, min_count=2)"


@pytest.mark.parametrize(
    ("name", "query", "itemsets"),
    [
        ("mushroom.dat", {"min_count": 813}, 574_431),
        ("chess.dat", {"min_count": 2557, "kind": "closed"}, 5_083),
    ],
)
def test_known_answers(name, query, itemsets):
    assert streamfim.plan(shared(f"fimi/{name}"), **query).planned["itemsets"] == itemsets
