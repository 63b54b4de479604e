"""Run the worst inputs at --memory 512MB, and check each answer and each peak from outside.

python scripts/check_limits.py [WORDS OF A CASE]...

It needs about 25 GB of disk for inputs and scratch. Cases on absent public data are skipped.
"""

import filecmp
import re
import shutil
import sys
import tarfile
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import duckdb
from timing import DATA, PUBLIC_DATA, Measured, generated, measure, print_row, rows_and_sum

from streamfim.query.wording import counted

LIMIT_MB = 512
QUICK_SECONDS = 10
RETAIL, CHESS = PUBLIC_DATA / "fimi/retail.dat", PUBLIC_DATA / "fimi/chess.dat"
FOLDER = tempfile.TemporaryDirectory()
OUT = Path(FOLDER.name) / "out.parquet"


class Outcome(NamedTuple):
    """One run, what it gave, and whether that is what it should give."""

    job: str
    run: Measured
    gave: str
    right: bool


def run(*arguments: Any, output: Path = OUT, memory: str = f"{LIMIT_MB}MB") -> Measured:
    output.unlink(missing_ok=True)
    line = [sys.executable, "-m", "streamfim", *arguments, "--memory", memory, "-o", output]
    return measure(*line, "--quiet", check=False)


def exact(job: str, measured: Measured, expected: tuple[int, int | None]) -> Outcome:
    """Compare the rows of the last result and, if it is known, the sum of their counts."""
    if measured.status:
        return Outcome(job, measured, measured.message, False)
    rows, total = rows_and_sum(OUT)
    right = rows == expected[0] and expected[1] in (total, None)
    return Outcome(job, measured, counted(rows, "row"), right)


def refused(job: str, measured: Measured, advice: str) -> Outcome:
    found = re.search(advice, measured.message)
    right = measured.status == 1 and measured.seconds < QUICK_SECONDS and not OUT.exists()
    gave = f"Refused: `{found[0]}`" if found else measured.message
    return Outcome(job, measured, gave, right and bool(found))


def written(name: str, write: Callable[[Any], Any]) -> Path:
    """An input, written on first use."""
    if not (path := DATA / name).exists():
        DATA.mkdir(parents=True, exist_ok=True)
        with (draft := path.with_suffix(".part")).open("wb") as file:
            write(file)
        draft.rename(path)
    return path


def line_of(items: range) -> bytes:
    return " ".join(map(str, items)).encode() + b"\n"


def ten_times_the_budget() -> Iterator[Outcome]:
    """Ten copies of the 8M baskets must give the same itemsets, with ten times the counts."""
    small = generated("zipf", 8_000_000)

    def ten_copies(file: Any) -> None:
        for _ in range(10):
            with small.open("rb") as source:
                shutil.copyfileobj(source, file)

    large, answer = written("zipf-ten-times.dat", ten_copies), None
    for algorithm in ("auto", "apriori"):
        options = ("--min-support", "0.01%", "--algorithm", algorithm)
        run("mine", small, *options)
        first = run("mine", small, *options)
        rows, total = answer = answer or rows_and_sum(OUT)
        yield exact(f"8M baskets, `{algorithm}`", first, answer)
        job = f"80M baskets, {large.stat().st_size / 1e9:.1f} GB, `{algorithm}`"
        outcome = exact(job, run("mine", large, *options), (rows, 10 * total))
        ratio = outcome.run.seconds / first.seconds
        gave = f"{outcome.gave}, in {ratio:.1f} times the time"
        yield outcome._replace(gave=gave, right=outcome.right and ratio <= 12)


def dense_tables() -> Iterator[Outcome]:
    """The answer is that of a run in which every projection fits."""
    for rows in (1_000_000, 10_000_000):
        job = ("mine", generated("table", rows), "--min-support", "20%")
        run(*job, memory="16GB")
        answer = rows_and_sum(OUT)
        run(*job)  # It may compile.
        yield exact(f"A dense table of {rows // 10**6}M rows", run(*job), answer)


def large_results() -> Iterator[Outcome]:
    for output in (OUT, OUT.with_suffix(".csv")):
        measured = run("mine", RETAIL, "--min-count", 3, output=output)
        items = "items" if output == OUT else "from_json(items, '[\"VARCHAR\"]')"
        rows, disordered = duckdb.sql(
            f"SELECT count(*), count_if(key <= previous) FROM (SELECT key, lag(key) OVER () AS "
            f"previous FROM (SELECT (-count, length, {items}) AS key FROM '{output}'))"
        ).fetchall()[0]
        gave = f"{rows:,} rows, {disordered} out of order"
        right = (rows, disordered) == (20_647_331, 0)
        yield Outcome(f"retail at count 3, to {output.suffix}", measured, gave, right)
    closed = run("mine", CHESS, "--min-count", 959, "--kind", "closed")
    yield exact("chess at 959, closed", closed, (5_316_467, None))


def large_rules() -> Iterator[Outcome]:
    """The answer is that of a run with all the memory that it wants."""
    for job, *options in [
        ("Rules from more itemsets than fit", CHESS, "--min-count", 1225, "--min-confidence", 1),
        ("More rules than fit", CHESS, "--min-count", 2150, "--min-confidence", 0.7),
    ]:
        options += ["--max-consequent-length", 1] * ("itemsets" in job)
        tight, roomy = OUT.with_suffix(".csv"), OUT.with_name("roomy.csv")
        measured = run("rules", *options, output=tight)
        right = not run("rules", *options, output=roomy, memory="16GB").status + measured.status
        right = right and filecmp.cmp(tight, roomy, shallow=False)
        rows = duckdb.sql(f"SELECT count(*) FROM '{tight}'").fetchall()[0][0] if right else 0
        yield Outcome(job, measured, f"{rows:,} rules, the bytes of a 16GB run", right)


def many_labels() -> Iterator[Outcome]:
    def labels(number: int) -> Path:
        """Baskets of ten new labels, and then the first 100 again."""

        def write(file: Any) -> None:
            for first in [*range(0, number, 10), *range(0, 1000, 10)]:
                ids = (uuid.UUID(int=each * 3**79 % 2**128) for each in range(first, first + 10))
                file.write(" ".join(map(str, ids)).encode() + b"\n")

        return written(f"labels-{number}.dat", write)

    two = run("mine", labels(2_000_000), "--min-count", 2)
    yield exact("2M labels of 36 bytes", two, (100 * 1023, 200 * 1023))
    twenty = run("mine", labels(20_000_000), "--min-count", 2)
    yield refused("20M labels of 36 bytes", twenty, r"--memory \d+.B")


def long_baskets() -> Iterator[Outcome]:
    long = line_of(range(10**6, 10**6 + 100_000))
    extended = written("retail-and-long.dat", lambda file: file.write(RETAIL.read_bytes() + long))
    measured = run("mine", extended, "--min-count", 89)
    yield exact("retail and a basket of 100,000 new items", measured, (7589, 1_859_296))
    twins, job = written("twins.dat", lambda file: file.write(2 * long)), "Two of those baskets"
    yield exact(f"{job}, closed", run("mine", twins, "--min-count", 1, "--kind", "closed"), (1, 2))
    yield refused(f"{job}, all", run("mine", twins, "--min-count", 1), "--kind closed")


def explosions() -> Iterator[Outcome]:
    forty = written("forty.dat", lambda file: file.write(2 * line_of(range(40))))
    yield refused(
        "Two baskets of 40 items, `--top 1`", run("mine", forty, "--top", 1), "--max-length"
    )
    with tarfile.open(PUBLIC_DATA / "wild/online-retail-by-day.tar.gz") as packed:
        first = min(name for name in packed.getnames() if name.endswith(".csv"))
        day = written("first-day.csv", lambda file: file.write(packed.extractfile(first).read()))
    measured = run(
        "mine", day, "--basket-id", "InvoiceNo", "--item", "StockCode", "--min-support", "1%"
    )
    yield refused("Online Retail's first day at 1%", measured, "--kind closed")


def too_little() -> Iterator[Outcome]:
    job = ("mine", generated("zipf", 8_000_000), "--min-support", "0.01%")
    yield refused("`--memory 100MB`", run(*job, memory="100MB"), r"--memory \d+MB")
    # A user namespace lets anyone mount a small disk.
    mount = 'mount -t tmpfs -o size=50m none "$0" && exec "$@"'
    with tempfile.TemporaryDirectory() as disk:
        line = [sys.executable, "-m", "streamfim", *job, "--memory", f"{LIMIT_MB}MB", "-o", OUT]
        line += ["--temp-dir", disk]
        measured = measure("unshare", "-rm", "sh", "-c", mount, disk, *line, check=False)
    yield refused("50 MB of scratch disk", measured, r"needs at least \d+.B")


CASES = [
    ten_times_the_budget,
    dense_tables,
    large_results,
    large_rules,
    many_labels,
    long_baskets,
    explosions,
    too_little,
]
NEED_PUBLIC_DATA = {large_results, large_rules, long_baskets, explosions}


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
def main(words: tuple[str, ...]) -> None:
    print_row("Input", "Outcome", "Seconds", "Peak MB", "Holds", header=True)
    failures = 0
    for case in CASES:
        chosen = not words or any(word in case.__name__ for word in words)
        if chosen and (PUBLIC_DATA.exists() or case not in NEED_PUBLIC_DATA):
            for job, measured, gave, right in case():
                holds = right and measured.peak_mb <= LIMIT_MB
                failures += not holds
                figures = f"{measured.seconds:.1f}", f"{measured.peak_mb:.0f}"
                print_row(job, gave, *figures, "yes" if holds else "NO")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
