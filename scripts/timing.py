"""What the benchmarks share: generated inputs, timed runs and a Markdown table."""

import gzip
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.compute as pc
import pyarrow.parquet as pq
from generate import write_baskets

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("STREAMFIM_BENCHMARK_DATA", ROOT / "benchmark-data"))
PUBLIC_DATA = Path(os.environ.get("STREAMFIM_PUBLIC_DATA", ROOT.parent / "shared" / "data"))

STREAMFIM = (sys.executable, "-m", "streamfim")

# The main inputs: their shape, baskets and minimum count.
MAIN_INPUTS = [("zipf", 5_000_000, 500), ("quest", 5_000_000, 2500), ("uniform", 3_000_000, 100)]

# A child's peak starts at its parent's size, so a small process stands between the two.
_MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
figures = time.perf_counter() - started, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status)
open(sys.argv[1], "w").write(" ".join(map(str, figures)))
"""


# A call that takes less is repeated.
_SHORT_SECONDS = 0.5

# The rows of a result, and the sum of their counts.
Answer = tuple[int, int]


class Measured(NamedTuple):
    """One run of a process, seen from outside."""

    seconds: float
    peak_mb: float
    status: int
    message: str


def generated(shape: str, baskets: int, seed: int = 1, part: int = 0) -> Path:
    """A basket file, written on first use."""
    path = DATA / f"{shape}-{baskets}-{seed}-{part}.dat"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        write_baskets(draft := path.with_suffix(f".{os.getpid()}"), shape, baskets, seed, part)
        draft.rename(path)
    return path


def measure(*command: Any, check: bool = True) -> Measured:
    """Run a process. With `check`, a failure ends the benchmark."""
    with tempfile.NamedTemporaryFile("r") as figures:
        line = [sys.executable, "-S", "-c", _MEASURE, figures.name, *map(str, command)]
        message = subprocess.run(line, capture_output=True, text=True, check=True).stderr.strip()
        seconds, peak, status = figures.read().split()
    if check and int(status):
        sys.exit(f"{' '.join(map(str, command))} failed:\n{message}")
    return Measured(float(seconds), float(peak), int(status), message)


def run_command(*arguments: Any, repeats: int = 3) -> Measured:
    """The whole `streamfim` command after one warm-up: its median time and its highest peak."""
    runs = [measure(*STREAMFIM, *arguments) for _ in range(repeats + 1)]
    seconds = statistics.median(run.seconds for run in runs[1:])
    return runs[-1]._replace(seconds=seconds, peak_mb=max(run.peak_mb for run in runs[1:]))


def time_call(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median time of a call, and its last result."""
    times, result = [], None
    for _ in range(repeats):
        result = None  # Freed outside the timing.
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def time_result(call: Callable, repeats: int = 3, warm_up: bool = True) -> tuple[float, Answer]:
    """The median time of one of our calls, up to its Arrow table, and what that holds."""
    if warm_up:
        call().to_arrow()
    seconds, table = time_call(lambda: call().to_arrow(), repeats)
    return seconds, _answer_of(table)


def load_lists(path: Path) -> list[list]:
    """A basket file as the peers take it. Items that are parted by commas are text."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return [
            line.rstrip().split(",") if line[0].isalpha() else list(map(int, line.split()))
            for line in file
        ]


def rows_and_sum(path: Path) -> Answer:
    """What a Parquet result holds."""
    return _answer_of(pq.read_table(path, columns=["count"]))


def _answer_of(table: Any) -> Answer:
    return len(table), pc.sum(table["count"]).as_py() or 0


def require_equal(ours: Any, theirs: Any, job: str) -> None:
    """End the benchmark if two answers differ."""
    if ours != theirs:
        sys.exit(f"The answers for {job} differ: {ours} against {theirs}")


def print_titles(titles: str) -> None:
    """Start a Markdown table whose titles are parted by bars."""
    print_row(*titles.split("|"), header=True)


def print_row(*cells: Any, header: bool = False) -> None:
    """Print a row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def print_header(title: str) -> None:
    """Start a table for `compare`."""
    print(f"\n{title}\n")
    print_row("Job", "streamfim, s", "Peer", "Peer, s", "Ratio", header=True)


def compare(job: str, ours: Callable, peer: str, theirs: Callable, same: Callable) -> None:
    """Print both times. `same` gives the two answers in forms that must be equal."""
    ours()  # It may compile.
    (our_seconds, our_answer), (their_seconds, their_answer) = _timed(ours), _timed(theirs)
    require_equal(*same(our_answer, their_answer), job)
    ratio = their_seconds / our_seconds
    print_row(job, f"{our_seconds:.3f}", peer, f"{their_seconds:.3f}", f"{ratio:.1f}")


def _timed(call: Callable) -> tuple[float, Any]:
    first = time_call(call)
    return time_call(call, repeats=3) if first[0] < _SHORT_SECONDS else first
