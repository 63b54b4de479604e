"""Two one-thread Dask workers on this machine, beside two local threads, and the serial share.

python scripts/benchmark_cluster.py [--quick]
"""

import filecmp
import json
import resource
import tempfile
from pathlib import Path

import click
from distributed import LocalCluster
from timing import ROOT, generated, print_row, require_equal, run_command

REPEATS = 2
PROJECTED_BASKETS, PROJECTED_WORKERS = 10**10, 64


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="A million baskets.")
def main(quick: bool) -> None:
    baskets = 1_000_000 if quick else 20_000_000
    job = ("mine", generated("zipf", baskets), "--min-support", "0.01%", "--memory", "512MB")
    with tempfile.TemporaryDirectory() as folder:
        here, there, profile = (Path(folder) / name for name in ("a.csv", "b.csv", "run.json"))
        local = run_command(*job, "--threads", 2, "-o", here, repeats=REPEATS)
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster:
            options = ("--cluster", cluster.scheduler_address, "--profile", profile)
            before = children_seconds()
            run_command("info", ROOT / "fixtures/baskets.csv", *options, repeats=REPEATS)
            start_up = (children_seconds() - before) / (REPEATS + 1)
            before = children_seconds()
            remote = run_command(*job, *options, "-o", there, repeats=REPEATS)
            whole = (children_seconds() - before) / (REPEATS + 1)
        require_equal(True, filecmp.cmp(here, there, shallow=False), "the cluster")
        figures = json.loads(profile.read_text())
    tasks = sum(step["task_seconds"] for step in figures["steps"])
    serial, scale = whole - start_up, PROJECTED_BASKETS / baskets
    traffic = (figures["spilled_bytes"] + figures["bytes_read"]) * scale
    print_row(f"{baskets:,} baskets", "Figure", header=True)
    print_row("Two local threads", f"{local.seconds:.1f} s")
    print_row("Two workers", f"{remote.seconds:.1f} s, {remote.seconds / local.seconds:.2f} times")
    print_row("The coordinator's peak", f"{remote.peak_mb:.0f} MB")
    print_row(f"{sum(step['tasks'] for step in figures['steps']):,} tasks", f"{tasks:.1f} s")
    print_row("The coordinator's CPU time", f"{start_up:.2f} s to start, then {serial:.2f} s")
    shares = f"{serial / (serial + tasks):.1%}, or {whole / (whole + tasks):.1%} with start-up"
    print_row("Serial share", shares)
    print_row("Scratch written", f"{figures['spilled_bytes'] / 1e9:.1f} GB")
    print_row("Source and scratch read", f"{figures['bytes_read'] / 1e9:.1f} GB")
    print(
        f"\nProjection to {PROJECTED_BASKETS:,} baskets on {PROJECTED_WORKERS} workers: "
        f"{tasks * scale / PROJECTED_WORKERS / 60:.1f} minutes of tasks on each, "
        f"{serial * scale / 60:.1f} minutes on the coordinator, and {traffic / 1e12:.1f} TB "
        "to and from the file system."
    )


if __name__ == "__main__":
    main()
