"""Set `plan` beside the run that it describes, and the profile's peak beside the system's.

python scripts/benchmark_plan.py [--quick]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
from timing import MAIN_INPUTS, generated, measure, print_row, rows_and_sum, run_command

MB = 2**20
COMMAND = [sys.executable, "-m", "streamfim"]


def planned(*arguments: Any) -> dict[str, Any]:
    """The plan, as its JSON."""
    line = [*COMMAND, "plan", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def compare(name: str, arguments: list[Any], folder: Path) -> None:
    """Print one row: each estimate beside what the run came to."""
    result, profile = folder / "result.parquet", folder / "profile.json"
    run = run_command("mine", *arguments, "-o", result)
    planning, plan = run_command("plan", *arguments, repeats=5), planned(*arguments)
    profiled = measure(*COMMAND, "mine", *arguments, "-o", result, "--profile", profile)
    recorded = json.loads(profile.read_text())
    print_row(
        name,
        f"{planning.seconds:.2f} / {run.seconds:.2f} = {planning.seconds / run.seconds:.2f}",
        f"{plan['planned']['itemsets']:,} / {rows_and_sum(result)[0]:,}",
        f"{plan['memory_bytes'] / MB:,.0f} / {run.peak_mb:,.0f}",
        f"{plan['scratch_bytes'] / MB:,.0f} / {recorded['spilled_bytes'] / MB:,.0f}",
        f"{recorded['peak_memory_bytes'] / MB:,.0f} / {profiled.peak_mb:,.0f}",
    )


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Use inputs of a fifth the size.")
def main(quick: bool) -> None:
    scale = 5 if quick else 1
    print_row(
        "Input",
        "Seconds, plan / run",
        "Itemsets, plan / run",
        "Memory MB, plan / run",
        "Scratch MB, plan / written",
        "Peak MB, profile / system",
        header=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        for shape, baskets, min_count in MAIN_INPUTS:
            arguments = [generated(shape, baskets // scale), "--min-count", min_count // scale]
            compare(shape, arguments, Path(folder))
            compare(f"{shape}, 512MB", [*arguments, "--memory", "512MB"], Path(folder))


if __name__ == "__main__":
    main()
