"""Fuzz our own parsers with bounds checks on, each against a plain reference.

Any input must give the reference's answer, or where that has none, an answer or one of our errors.
A failure is shrunk and printed, with the seed that repeats it.

python scripts/fuzz.py [--seconds 120] [--seed 0] [TARGET...]
"""

import contextlib
import csv
import io
import itertools
import operator
import os
import re
import sys
import tempfile
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any
from unittest import mock

import click
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import streamfim
from streamfim.query import values
from streamfim.query.itemsets import ItemsetQuery
from streamfim.runtime import budget

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # Before numba is imported.
sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from reading import Read, bag

from streamfim.readers.text.blocks import block_of
from streamfim.readers.text.fields import UnclosedQuoteError, split_fields

CASES_A_ROUND = 200
FILE = Path("input.csv")
LONG = {"basket_id": "id", "item": "item"}
OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def pieces(*choices: str, most: int = 60) -> st.SearchStrategy[str]:
    return st.lists(st.sampled_from(choices), max_size=most).map("".join)


# Runs of 29 and 61 bytes carry what follows across the edges of the kernels' 64 bytes.
LABELS = pieces(*'ab1 ,;"é', "e\u0301", "\xa0", "x" * 29, most=4)
NOISE = pieces(*'a10,;| \t"\n\r\0é[]{}:#\ufeff\udcff', "id,item\n", "true", "sep=", "x" * 61)
NUMERALS = pieces(*"0123456789.,-+e% _", "E99999999", "٣", "nan", "inf", "9" * 20, most=7)
NUMBERS = st.decimals(-2000, 2000, places=2)
TASK_BYTES = st.sampled_from([600, 2_500, 6_000, budget.LARGEST_TASK_BYTES])


def read(text: str, task_bytes: int = budget.LARGEST_TASK_BYTES, **options: Any) -> Counter:
    """The baskets of a text, read in blocks that are sized by `task_bytes`."""
    FILE.write_bytes(text.encode(errors="surrogateescape"))
    with mock.patch.object(budget, "LARGEST_TASK_BYTES", task_bytes):
        return Read(FILE, threads=1, quiet=True, **options).baskets


def by_definition(baskets: Iterable[Iterable[str]]) -> Counter:
    """What `read` should give."""
    return bag(filter(None, map(cleaned, basket)) for basket in baskets)


def cleaned(label: str) -> str:
    return unicodedata.normalize("NFC", label).replace("\xa0", " ").strip()


def written(rows: Iterable[Iterable], **dialect: Any) -> str:
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def any_outcome(text: str, *settings: Any, **options: Any) -> None:
    with contextlib.suppress(streamfim.StreamfimError):
        read(text, *settings, **options)


@st.composite
def dialects(draw: Callable) -> dict[str, Any]:
    return {
        "delimiter": draw(st.sampled_from(",;|\t")),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n", "\r"])),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    }


def basket_lines(draw: Callable) -> None:
    """Lines that a CSV writer made, and then any bytes."""
    baskets, dialect = draw(st.lists(st.lists(LABELS, max_size=6), max_size=12)), draw(dialects())
    baskets.append(["last"])
    options = {"layout": "baskets", "no_header": True, "separator": dialect["delimiter"]}
    found = read(written(baskets, **dialect), draw(TASK_BYTES), **options)
    assert found == by_definition(basket for basket in baskets if any(map(cleaned, basket)))
    form = draw(st.sampled_from([{}, options, options | {"separator": "space"}]))
    any_outcome(noise := draw(NOISE), draw(TASK_BYTES), **form)
    text = noise.encode(errors="surrogateescape")
    assert fields_by_kernel(text) == fields_by_pattern(text)


def fields_by_kernel(text: bytes) -> list[list[bytes]] | None:
    """The fields of each line, between commas, or None if a quote is not closed."""
    block = block_of("", text)
    try:
        (data, starts, stops), offsets = split_fields(block.data, block.size, ",")
    except UnclosedQuoteError:
        return None
    fields = [data[start:stop].tobytes() for start, stop in zip(starts, stops, strict=True)]
    return [fields[start:stop] for start, stop in itertools.pairwise(offsets)]


def fields_by_pattern(text: bytes) -> list[list[bytes]] | None:
    lines = [re.findall(rb' *+(?:"[^"]*")++[^,]*|[^,]+', line) for line in text.splitlines()]
    unclosed = re.compile(rb' *+(?:"[^"]*")*+"')
    return None if any(map(unclosed.match, itertools.chain(*lines))) else [*filter(None, lines)]


def delimited(draw: Callable) -> None:
    """Order lines with anything in the unused columns, and then any bytes in each layout."""
    note = pieces(*'a ,;"\n\r\t|', "x" * 61, most=5)
    rows = draw(st.lists(st.tuples(note, st.integers(0, 3), LABELS, note), min_size=1, max_size=12))
    text = written(
        [("x", "id", "item", "y"), *rows], **draw(dialects()) | {"lineterminator": "\r\n"}
    )
    baskets = [[row[2] for row in rows if row[1] == key] for key in {row[1] for row in rows}]
    assert read(text, draw(TASK_BYTES), header=True, **LONG) == by_definition(baskets)
    forms = [LONG, {"layout": "table"}, {"layout": "one-hot"}, {"header": True}]
    form = draw(st.sampled_from([*forms, {"item_separator": ","}]))
    any_outcome(draw(NOISE), draw(TASK_BYTES), **form)


def where(draw: Callable) -> None:
    """Plain numbers against exact arithmetic, and then any condition on any cells."""

    def table(cells: list) -> str:
        return written([("id", "item", "x"), *((n, n, cell) for n, cell in enumerate(cells))])

    cells, sign = (
        draw(st.lists(NUMBERS, min_size=1, max_size=8)),
        draw(st.sampled_from([*OPERATORS])),
    )
    value = draw(st.sampled_from(cells) | NUMBERS)
    kept = [[str(n)] for n, cell in enumerate(cells) if OPERATORS[sign](cell, value)]
    assert read(table(cells), where=f"x {sign} {value}", **LONG) == by_definition(kept)
    odd = pieces(*"10.,-+eT:/'\"<=é ٣−\0", "2024-01-31", "09:00", "true", "e999", most=5)
    condition = draw(st.sampled_from(["x", '"x"', "'", ""])) + draw(st.sampled_from([sign, ""]))
    options = draw(st.sampled_from([{}, {"decimal": "comma"}, {"missing": "1"}])) | LONG
    any_outcome(table(draw(st.lists(odd, max_size=4))), where=condition + draw(odd), **options)


def sizes(draw: Callable) -> None:
    """Sizes against exact arithmetic, and then any text."""
    number, power = draw(st.decimals(1, 4096, places=3)), draw(st.integers(0, 4))
    unit = ["", "k", "M", "G", "t"][power] + draw(st.sampled_from(["", "B", "b", "iB"]))
    text = f"{number}{draw(st.sampled_from(['', ' ']))}{unit}"
    assert values.size(text) == int(Fraction(number) * 1024**power)
    with contextlib.suppress(ValueError):
        assert 0 < values.size(draw(NUMERALS) + unit) <= values.LARGEST_COUNT


def thresholds(draw: Callable) -> None:
    """The least count that meets a support against a search for it, and then any text."""
    share, baskets = draw(st.decimals(Decimal("0.0001"), 1, places=4)), draw(st.integers(1, 3000))
    least = next(count for count in range(1, baskets + 1) if count / baskets >= float(share))
    for text in (str(share), f"{share * 100}%"):
        assert ItemsetQuery(min_support=text).min_count_in(baskets) == least
    name = draw(st.sampled_from(["min_support", "min_count", "top"]))
    with contextlib.suppress(streamfim.UsageError):
        assert ItemsetQuery(**{name: draw(NUMERALS)}).min_count_in(baskets) >= 1


TARGETS = {each.__name__: each for each in (basket_lines, delimited, where, sizes, thresholds)}


def fuzz(target: Callable, seconds: float, first_seed: int) -> int:
    """Run rounds, each with the next seed, and return the number of cases."""
    cases, end = 0, time.monotonic() + seconds

    def case(data: st.DataObject) -> None:
        nonlocal cases
        cases += 1
        target(data.draw)

    rules = settings(
        max_examples=CASES_A_ROUND,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    for number in itertools.takewhile(
        lambda _: time.monotonic() < end, itertools.count(first_seed)
    ):
        try:
            seed(number)(rules(given(st.data())(case)))()
        except Exception as error:
            error.add_note(f"To repeat it: fuzz.py {target.__name__} --seed {number}")
            raise
    return cases


@click.command(help=__doc__)
@click.argument("targets", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--seconds", default=120.0, help="How long to run each target.")
@click.option("--seed", "first_seed", default=0)
def main(targets: tuple[str, ...], seconds: float, first_seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in targets or TARGETS:
            print(f"{name}: {fuzz(TARGETS[name], seconds, first_seed):,} cases passed", flush=True)


if __name__ == "__main__":
    main()
