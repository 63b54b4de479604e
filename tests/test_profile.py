import json
import time
from pathlib import Path

import numpy as np
import pytest
from browser import opened
from support import FIXTURES, following, letters

import streamfim
from streamfim.query.resources import Resources
from streamfim.results.pages.profile import write_profile
from streamfim.runtime.budget import MB
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Values
from streamfim.runtime.timeline import MOST_SAMPLES, Sample, Timeline

BASKETS = FIXTURES / "baskets.csv"


def test_each_level_has_its_candidates_and_survivors():
    profile = streamfim.mine(letters("acd bce abce be"), min_count=2, algorithm="apriori").profile
    levels = [(s["level"], s["candidates"], s["frequent"]) for s in profile["steps"] if s["level"]]
    assert levels == [(1, 5, 4), (2, 6, 4), (3, 1, 1)]
    assert (profile["scans"], profile["spilled_bytes"], profile["error"]) == (3, 0, None)


def test_steps_follow_one_another_on_a_clock_that_stops_between_calls():
    itemsets = streamfim.mine(BASKETS, min_count=20)
    itemsets.rules()
    before = itemsets.profile["seconds"]
    time.sleep(0.2)
    started = time.perf_counter()
    profile = itemsets.rules().profile
    assert 0 < profile["seconds"] - before < time.perf_counter() - started
    times = [
        t for s in profile["steps"] for t in (s["start_seconds"], s["start_seconds"] + s["seconds"])
    ]
    assert min(np.diff([0, *times, profile["seconds"]])) > -1e-9


def test_spilling_shows_in_the_steps_and_the_totals():
    with following("spill everything"):
        profile = streamfim.mine(BASKETS, min_count=40).profile
    for figure in ("spilled_bytes", "bytes_read"):
        assert 0 < sum(step[figure] for step in profile["steps"]) <= profile[figure]
    assert profile["budget"]["held_bytes"] == 0 < profile["steps"][0]["record_bytes"]


def test_the_parts_of_the_budget_are_told_apart():
    work = Coordinator(Resources(memory="300MB"))
    with work.running(), work.step("fill"):
        work.reserve("labels", 5 * MB, "")
        record = work.put(Values(np.ones(10 * MB, np.uint8)))
        buffer = np.ones(150 * MB, np.uint8)
        time.sleep(0.01)
    del buffer
    budget = work.profile.to_dict()["budget"]
    assert (budget["limit_bytes"], budget["reserved_bytes"]) == (300 * MB, {"labels": 5 * MB})
    assert budget["held_bytes"] == record.stored_bytes
    assert budget["floor_bytes"] + budget["task_bytes"] == pytest.approx(145 * MB, rel=0.1)


def test_a_long_timeline_stays_small_and_keeps_its_peak():
    timeline = Timeline()
    for tick in range(50_000):
        timeline.add(Sample(tick * 0.02, 999 if tick == 777 else tick % 100, 0, {}, 0, 0))
    times = [sample.seconds for sample in timeline.samples]
    assert MOST_SAMPLES / 2 <= len(times) <= MOST_SAMPLES
    assert 0 < min(np.diff(times)) <= max(np.diff(times)) < 5
    assert max(sample.resident_bytes for sample in timeline.samples) == 999


def test_a_failed_run_writes_its_profile():
    with pytest.raises(streamfim.TooManyResultsError) as refusal:
        streamfim.mine([range(40)] * 2, min_count=2, profile="run.json")
    profile = json.loads(Path("run.json").read_text())
    assert profile["error"] == str(refusal.value)
    assert profile["steps"][0]["name"] == "ingest"


def test_the_page_draws_the_run():
    result = streamfim.mine(BASKETS, min_count=20, algorithm="apriori", profile="run.html")
    with opened(Path("run.html")) as page:
        drawn = page.evaluate("document.getElementById('memory').data.map(trace => trace.name)")
        assert {"Resident", "Held records", "Labels"} <= set(drawn)
        bars = page.evaluate("document.getElementById('levels').data[1].y")
        assert sum(bars) == len(result)
        assert page.locator("#steps tr").count() == len(result.profile["steps"]) + 1


def test_an_error_stays_text_on_the_page():
    profile = Coordinator(Resources()).profile.to_dict()
    error = "</script><img src=x onerror=alert(1)> matches no item"
    write_profile(profile | {"error": error}, Path("run.html"))
    with opened(Path("run.html")) as page:
        assert page.locator("p.notice").first.inner_text() == error
