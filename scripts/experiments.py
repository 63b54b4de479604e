"""Repeat the experiments of the lectures. Each prints a table and draws a picture into docs/.

python scripts/experiments.py [density|levels|budget|baskets|support]...
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np
from experiment_charts import Chart
from timing import DATA, ROOT, generated, measure, require_equal, rows_and_sum

MB = 2**20
REPEATS = 2


def profiled(source: Path, *options: Any) -> dict[str, Any]:
    """The profile of the fastest of a few runs, with its `answer` and the system's figures."""
    profiles = []
    with tempfile.TemporaryDirectory() as folder:
        result, profile = Path(folder, "result.parquet"), Path(folder, "profile.json")
        line = [sys.executable, "-m", "streamfim", "mine", source, *options]
        for _ in range(REPEATS):
            outside = measure(*line, "-o", result, "--profile", profile)
            profiles.append(json.loads(profile.read_text()) | {"outside": outside})
        return min(profiles, key=lambda each: each["seconds"]) | {"answer": rows_and_sum(result)}


def require_one_answer(profiles: list[dict[str, Any]], job: str) -> None:
    """No setting may change the result."""
    for profile in profiles:
        require_equal(profile["answer"], profiles[0]["answer"], job)


def added_mb(profile: dict[str, Any], step: dict[str, Any]) -> float:
    """How far a step took the memory above what the process held when it began."""
    earlier = [
        each for each in profile["samples"] if each["seconds"] <= step["start_seconds"] + 1e-3
    ]
    return (step["peak_memory_bytes"] - earlier[-1]["resident_bytes"]) / MB


def crossover(densities: np.ndarray, triangular: list[float], triples: list[float]) -> float | None:
    """The density from which on the matrix is ahead, between the two measurements around it."""
    lead = np.log(np.array(triples) / triangular)
    behind = np.flatnonzero(lead < 0)
    if not len(behind) or behind[-1] == len(lead) - 1:
        return None
    around = slice(behind[-1], behind[-1] + 2)
    return float(np.exp(np.interp(0, lead[around], np.log(densities[around]))))


def dealt_baskets(items: int, rounds: int, length: int) -> Path:
    """Baskets of one length, dealt from shuffled decks so that every item has the same count."""
    path = DATA / f"dealt-{items}-{rounds}-{length}.dat"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        decks = np.random.default_rng(length).permuted(
            np.tile(np.arange(items), (rounds, 1)), axis=1
        )
        np.savetxt(path, decks.reshape(-1, length), fmt="%d")
    return path


def density(chart: Chart, scale: int) -> None:
    """Triangular against triples, as more of the pairs occur."""
    items, rounds, lengths = 16_000 // scale, 50, np.array([2, 4, 8, 16, 32, 80, 160, 400])
    densities = 1 - (1 - (lengths - 1) / (items - 1)) ** rounds
    options = ["--min-count", rounds // 2, "--max-length", 2, "--threads", 1, "--memory", "2GB"]
    memory: dict[str, list[float]] = {"triangular": [], "triples": []}
    seconds: dict[str, list[float]] = {"triangular": [], "triples": []}
    for length in lengths:
        source = dealt_baskets(items, rounds, length)
        profiles = [profiled(source, *options, "--pair-counter", counter) for counter in memory]
        require_one_answer(profiles, source.name)
        for counter, profile in zip(memory, profiles, strict=True):
            step = next(step for step in profile["steps"] if step["level"] == 2)
            memory[counter].append(added_mb(profile, step))
            seconds[counter].append(step["seconds"])
    chart.begin(f"Counting the pairs of {items:,} items", "Pairs that occur, %", densities * 100)
    for measured, series in [("Memory added, MB", memory), ("Seconds", seconds)]:
        chart.lines(measured, series, log="xy")
        if point := crossover(densities, **series):
            chart.mark(point * 100, f"crossover at {point:.1%}")
        print(f"Crossover ({measured}): {f'{point:.1%}' if point else 'none in this range'}")


def levels(chart: Chart, scale: int) -> None:
    """Apriori's memory at each level."""
    baskets = 1_000_000 // scale
    options = [
        "--min-count",
        35 // scale,
        "--algorithm",
        "apriori",
        "--threads",
        1,
        "--memory",
        "4GB",
    ]
    # So far below the limit, glibc would keep what one level freed for the next.
    with mock.patch.dict(os.environ, MALLOC_MMAP_THRESHOLD_="131072"):
        profile = profiled(generated("uniform", baskets), *options)
    steps = [step for step in profile["steps"] if step["level"]]
    peaks = {step["name"]: step["peak_memory_bytes"] / MB for step in profile["steps"]}
    memory = [max(peaks[s["name"]], peaks.get(f"candidates {s['level']}", 0)) for s in steps]
    chart.begin(
        f"Apriori on {baskets:,} baskets of 200,000 items", "Level", [s["level"] for s in steps]
    )
    chart.bars("Peak memory, MB", {"memory": memory})
    counted = {name: [step[name] for step in steps] for name in ("candidates", "frequent")}
    chart.bars("Itemsets", counted, log="y")


def budget(chart: Chart, scale: int) -> None:
    """Time against the memory limit."""
    baskets, limits = 5_000_000 // scale, [256, 320, 384, 512, 1024, 2048]
    source = generated("zipf", baskets)
    profiles = [profiled(source, "--min-support", "0.01%", "--memory", f"{n}MB") for n in limits]
    require_one_answer(profiles, source.name)
    chart.begin(f"{baskets:,} baskets at 0.01% support", "--memory, MB", limits)
    chart.lines("Seconds", {"time": [p["outside"].seconds for p in profiles]}, log="x")
    sizes = {
        "peak memory": [profile["outside"].peak_mb for profile in profiles],
        "spilled to disk": [profile["spilled_bytes"] / MB for profile in profiles],
    }
    chart.lines("MB", sizes, log="x")
    chart.guide(limits, "limit")


def baskets(chart: Chart, scale: int) -> None:
    """Time against the number of baskets."""
    sizes = [millions * 1_000_000 // scale for millions in (1, 2, 5, 8)]
    options = ["--min-support", "0.1%", "--memory", "512MB", "--algorithm"]
    runs = {
        algorithm: [profiled(generated("zipf", size), *options, algorithm) for size in sizes]
        for algorithm in ("apriori", "auto")
    }
    for profiles in zip(*runs.values(), strict=True):
        require_one_answer(list(profiles), "the two algorithms")
    chart.begin("0.1% support within 512MB", "Baskets, millions", np.array(sizes) / 1e6)
    for measured, figure in [("Seconds", "seconds"), ("Peak memory, MB", "peak_mb")]:
        series = {
            name: [getattr(p["outside"], figure) for p in each] for name, each in runs.items()
        }
        chart.lines(measured, series)
    chart.guide([512] * len(sizes), "limit")


def support(chart: Chart, scale: int) -> None:
    """Apriori against FP-growth, as the threshold falls."""
    baskets, supports = 500_000 // scale, [2, 0.5, 0.1, 0.03, 0.01]
    source = generated("quest", baskets)
    runs = {
        algorithm: [
            profiled(source, "--min-support", f"{n}%", "--algorithm", algorithm) for n in supports
        ]
        for algorithm in ("apriori", "fpgrowth", "auto")
    }
    for profiles in zip(*runs.values(), strict=True):
        require_one_answer(list(profiles), "the three algorithms")

    def searching(profile: dict[str, Any]) -> float:
        shared = ("ingest", "sort", "write")
        return sum(step["seconds"] for step in profile["steps"] if step["name"] not in shared)

    chart.begin(f"{baskets:,} baskets like T10I4", "Minimum support, %", supports)
    series = {name: [searching(profile) for profile in each] for name, each in runs.items()}
    chart.lines("Seconds of search", series, log="xy")
    chart.lines("Itemsets", {"itemsets": [p["answer"][0] for p in runs["auto"]]}, log="xy")


EXPERIMENTS = {each.__name__: each for each in (density, levels, budget, baskets, support)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
@click.option("--folder", type=Path, default=ROOT / "docs", help="Where the pictures go.")
@click.option("--quick", is_flag=True, help="Use inputs of a tenth the size.")
def main(names: tuple[str, ...], folder: Path, quick: bool) -> None:
    for name in names or EXPERIMENTS:
        print(f"\n## {EXPERIMENTS[name].__doc__}\n")
        chart = Chart()
        EXPERIMENTS[name](chart, 10 if quick else 1)
        chart.finish(folder / f"experiment-{name}.png")


if __name__ == "__main__":
    main()
