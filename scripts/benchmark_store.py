"""A night on a store against a fresh run on its files, on large synthetic and small real data.

python scripts/benchmark_store.py [--quick]
"""

import statistics
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import click
from timing import (
    DATA,
    PUBLIC_DATA,
    Measured,
    generated,
    measure,
    print_row,
    require_equal,
    time_call,
)

import streamfim

NIGHTS = 10
# A fresh run takes long, so only these nights have one.
FRESH_NIGHTS = (1, 5, 10)
RETAIL = {"basket_id": "InvoiceNo", "item": "StockCode", "where": "Quantity>0"}


def run(*arguments: Any) -> Measured:
    return measure(sys.executable, "-m", "streamfim", *arguments, "--memory", "512MB")


def large(folder: Path, baskets: int) -> None:
    """Whole commands: `add` of a two-hundredth more, and `mine`."""
    store, files = folder / "large.fim", [generated("zipf", baskets)]
    ours, theirs = folder / "night.csv", folder / "fresh.csv"
    query = ["--min-support", "0.01%", "-o"]
    run("add", store, *files)
    run("mine", store, *query, ours)
    nights, fresh, peaks, incremental = [], [], [], 0
    for night in range(1, NIGHTS + 1):
        files.append(generated("zipf", baskets // 200, part=night))
        added, mined = run("add", store, *files), run("mine", store, *query, ours)
        nights.append(added.seconds + mined.seconds)
        peaks += [added.peak_mb, mined.peak_mb]
        incremental += "Incremental run" in mined.message
        if night in FRESH_NIGHTS:
            fresh.append(run("mine", *files, *query, theirs).seconds)
            require_equal(ours.read_bytes(), theirs.read_bytes(), f"night {night}")
    job = f"{baskets:,} baskets and {baskets // 200:,} a night, commands"
    report(job, nights, fresh, incremental, f"{max(peaks):.0f} MB")


def retail(folder: Path, last_days: int) -> None:
    """Calls from Python: `add`, `drop` and `rules`, each night compared with a fresh run."""
    with tarfile.open(PUBLIC_DATA / "wild" / "online-retail-by-day.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    days = sorted((folder / "online-retail-by-day").iterdir())
    store, ours, theirs = streamfim.Store(folder / "retail.fim"), folder / "a.csv", folder / "b.csv"
    store.add(days[:-last_days], **RETAIL)
    nights, fresh, incremental = [], [], 0

    def night(day: Path) -> list[str]:
        store.add(day)
        store.drop(keep_days=90)
        (rules := streamfim.rules(store, min_support="1%")).write(ours)
        return rules.summary

    def afresh(files: list[str]) -> None:
        streamfim.rules(files, min_support="1%", **RETAIL).write(theirs)

    for day in days[-last_days:]:
        seconds, summary = time_call(lambda day=day: night(day))
        nights.append(seconds)
        incremental += any(line.startswith("Incremental run") for line in summary)
        live = [batch["path"] for batch in store.batches]
        fresh.append(time_call(lambda live=live: afresh(live))[0])
        require_equal(ours.read_bytes(), theirs.read_bytes(), day.name)
    report("Online Retail, a window of 90 days, from Python", nights, fresh, incremental, "")


def report(job: str, nights: list[float], fresh: list[float], incremental: int, peak: str) -> None:
    night, afresh = statistics.median(nights), statistics.median(fresh)
    times = [f"{seconds:.2f} s" for seconds in (night, max(nights), afresh)]
    print_row(job, f"{incremental} of {len(nights)}", *times, f"{afresh / night:.1f}x", peak)


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Use small inputs.")
def main(quick: bool) -> None:
    columns = ["Incremental nights", "Median night", "Slowest", "Fresh run", "Ratio", "Peak"]
    print_row("Job", *columns, header=True)
    DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        large(Path(folder), 1_000_000 if quick else 20_000_000)
        if PUBLIC_DATA.exists():
            retail(Path(folder), 5 if quick else 80)


if __name__ == "__main__":
    main()
