"""Nights on a store, and its other commands, each beside a fresh run on the same files.

python scripts/benchmark_store.py [--quick]
"""

import re
import statistics
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
from timing import (
    DATA,
    PUBLIC_DATA,
    STREAMFIM,
    Measured,
    generated,
    measure,
    print_row,
    print_titles,
    require_equal,
    time_call,
)

import streamfim

INVOICES = {"basket_id": "InvoiceNo", "item": "StockCode", "where": "Quantity>0"}
CUSTOMERS = INVOICES | {"basket_id": "CustomerID", "where": ["Quantity>0", "CustomerID>0"]}


def run(*arguments: Any) -> Measured:
    return measure(*STREAMFIM, *arguments, "--memory", "512MB")


def large_nights(folder: Path, baskets: int, count: int) -> None:
    """Whole commands: `add` of a two-hundredth more, and `mine`."""
    store, files = folder / "large.fim", [generated("zipf", baskets)]
    ours, theirs = folder / "night.csv", folder / "fresh.csv"
    query = ["--min-support", "0.01%", "-o"]
    run("add", store, *files)
    run("mine", store, *query, ours)
    nights, peaks, incremental = [], [], 0
    for night in range(1, count + 1):
        files.append(generated("zipf", baskets // 200, part=night))
        added, mined = run("add", store, *files), run("mine", store, *query, ours)
        nights.append(added.seconds + mined.seconds)
        peaks += [added.peak_mb, mined.peak_mb]
        incremental += "Incremental run" in mined.message
    fresh = run("mine", *files, *query, theirs).seconds
    job = f"{baskets:,} baskets and {baskets // 200:,} a night, commands"
    require_equal(ours.read_bytes(), theirs.read_bytes(), job)
    report_nights(job, nights, [fresh], incremental, f"{max(peaks):.0f} MB")


def retail_nights(folder: Path, days: list[Path], count: int, reading: dict, support: str) -> None:
    """Calls from Python: `add`, `drop` and `rules`, each night compared with a fresh run."""
    store = streamfim.Store(folder / f"{reading['basket_id']}.fim")
    ours, theirs = folder / "night.csv", folder / "fresh.csv"
    store.add(days[-count - 90 : -count], **reading)
    nights, fresh, incremental = [], [], 0

    def night(day: Path) -> list[str]:
        store.add(day)
        store.drop(keep_days=90)
        (rules := streamfim.rules(store, min_support=support)).write(ours)
        return rules.summary

    def afresh(files: list[str]) -> None:
        streamfim.rules(files, min_support=support, **reading).write(theirs)

    for day in days[-count:]:
        seconds, summary = time_call(lambda day=day: night(day))
        nights.append(seconds)
        incremental += any(line.startswith("Incremental run") for line in summary)
        live = [batch["path"] for batch in store.batches]
        fresh.append(time_call(lambda live=live: afresh(live))[0])
        require_equal(ours.read_bytes(), theirs.read_bytes(), day.name)
    job = f"Online Retail by {reading['basket_id']}, 90 days, from Python"
    report_nights(job, nights, fresh, incremental, "")


def report_nights(
    job: str, nights: list[float], fresh: list[float], incremental: int, peak: str
) -> None:
    night, afresh = statistics.median(nights), statistics.median(fresh)
    times = [f"{seconds:.2f} s" for seconds in (night, max(nights), afresh)]
    print_row(job, f"{incremental} of {len(nights)}", *times, f"{afresh / night:.1f}x", peak)


def time_commands(folder: Path, days: list[Path], copy: str) -> dict[str, Measured]:
    """Each command once, on a new store of all the days."""
    store, ours, theirs = folder / f"{copy}.fim", folder / "ours.csv", folder / "theirs.csv"
    reading = ["--basket-id", "InvoiceNo", "--item", "StockCode", "--where", "Quantity>0"]
    query = ["--min-support", "1%", "-o"]
    times = {
        "`rules` on the files": run("rules", *days[1:], *reading, *query, theirs),
        f"`add` of {len(days) - 1} files": run("add", store, *days[:-1], *reading),
        "`rules`, full": run("rules", store, *query, ours),
        "`add` of one more among them": run("add", store, *days),
        "`drop` of one": run("drop", store, "--keep-last", len(days) - 1),
        "`rules`, incremental": run("rules", store, *query, ours),
        "`add` with nothing new": run("add", store, *days),
        "`info`": run("info", store),
        "`check`": run("check", store),
    }
    require_equal(ours.read_bytes(), theirs.read_bytes(), "the store of all days")
    return times


def time_changes(folder: Path, query: list[str], copy: str) -> dict[str, Measured]:
    """A result of the chess positions, compared with that of all but the last hundred."""
    lines = (PUBLIC_DATA / "fimi" / "chess.dat").read_text().splitlines(keepends=True)
    files = [folder / "early.dat", folder / "late.dat"]
    files[0].write_text("".join(lines[:-100]))
    files[1].write_text("".join(lines[-100:]))
    store, earlier, later = (folder / f"{copy}-{query[0]}.{s}" for s in ("fim", "arrow", "parquet"))
    changes = [folder / "last-run.parquet", folder / "against.parquet"]
    run("add", store, files[0])
    run(*query, store, "-o", earlier, "--changes", changes[0])
    run("add", store, files[1])
    fresh = [*query, *files, "-o", later]
    plain = run(*fresh)
    stored = run(*query, store, "-o", later, "--changes", changes[0])
    against = run(*fresh, "--changes", changes[1], "--against", earlier)
    require_equal(
        *(re.findall("Changes: [^.]*", each.message) for each in (stored, against)), query[0]
    )
    found = re.findall(r"Found (\S+ \w+)", plain.message)[0]
    return {
        f"{found} from files": plain,
        "On a store, with `--changes`": stored,
        "With `--against`": against,
    }


def report_commands(timed: Callable[[str], dict[str, Measured]], repeats: int) -> None:
    """The first job is the baseline. The first round only compiles."""
    rounds = [timed(f"round{number}") for number in range(repeats + 1)][1:]
    medians = {job: statistics.median(each[job].seconds for each in rounds) for job in rounds[0]}
    for job, seconds in medians.items():
        peak = max(each[job].peak_mb for each in rounds)
        share = seconds / next(iter(medians.values()))
        print_row(job, f"{seconds:.2f} s", f"{share:.2f}", f"{peak:.0f} MB")


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Use small inputs.")
def main(quick: bool) -> None:
    print_titles("Job|Incremental nights|Median night|Slowest|Fresh run|Ratio|Peak")
    DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as name:
        folder, repeats = Path(name), 1 if quick else 3
        large_nights(folder, *((1_000_000, 3) if quick else (20_000_000, 10)))
        if not PUBLIC_DATA.exists():
            return
        with tarfile.open(PUBLIC_DATA / "wild" / "online-retail-by-day.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        days = sorted((folder / "online-retail-by-day").iterdir())
        retail_nights(folder, days, 5 if quick else 80, INVOICES, "1%")
        retail_nights(folder, days, 5 if quick else 20, CUSTOMERS, "2%")
        print()
        print_titles("Command|Time|Times the fresh run's|Peak")
        report_commands(partial(time_commands, folder, days[-90:] if quick else days), repeats)
        for query in ("mine --min-support 50%", "rules --min-support 78% --min-confidence 0.9"):
            report_commands(partial(time_changes, folder, query.split()), 1)


if __name__ == "__main__":
    main()
