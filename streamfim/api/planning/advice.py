"""What a plan tells the user to do: a threshold, its command, and warnings."""

import math
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from streamfim.api.planning.result import percent, spell_itemsets
from streamfim.mining.estimating.costs import Costs
from streamfim.mining.estimating.curve import EXACT, SAMPLED, Point
from streamfim.mining.estimating.sample import Sample
from streamfim.query import values
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.options import flag_of
from streamfim.query.wording import format_size
from streamfim.runtime.coordinator import Coordinator

THRESHOLDS = ("min_support", "min_count", "top")
# So many can be searched in a spreadsheet or a report, and their rules are quick to find.
EASY_ITEMSETS = 10_000
_EXPLOSION = 10_000_000


def suggest(points: list[Point], query: ItemsetQuery) -> Point | None:
    """The lowest threshold whose result is easy to handle, or else the highest that has one."""
    known = [point for point in points if point.basis in (EXACT, SAMPLED)]
    possible = [point for point in known if 0 < point.itemsets <= query.max_results]
    # What occurs once is no pattern.
    easy = [point for point in possible if point.itemsets <= EASY_ITEMSETS and point.min_count > 1]
    return easy[-1] if easy else next(iter(possible), None)


def worth_showing(points: list[Point], *kept: Point | None) -> Iterator[Point]:
    """Leave out the thresholds at which little changes."""
    shown = 0
    for point in points:
        if point in kept or not shown / 2 <= point.itemsets <= shown * 2:
            shown = point.itemsets
            yield point


def command_for(source: Any, options: Mapping[str, Any], point: Point) -> str:
    """The same call as a `mine` at this point: for the shell, if the source has a name there."""
    support = percent(point.min_support)
    is_round = values.number(support) == point.min_support
    kept = ({"min_support": support} if is_round else {"min_count": point.min_count}) | {
        name: value
        for name, value in options.items()
        if name not in (*THRESHOLDS, "profile") and value is not None and value is not False
    }
    names = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        arguments = ", ".join(f"{name}={value!r}" for name, value in kept.items())
        return f"streamfim.mine(source, {arguments})"
    words = ["streamfim", "mine", *map(os.fspath, names)]
    for name, value in kept.items():
        for each in value if isinstance(value, list | tuple) else [value]:
            words += [flag_of(name)] if each is True else [flag_of(name), str(each)]
    return shlex.join(words)


def about_results(point: Point, query: ItemsetQuery, costs: Costs) -> Iterator[str]:
    """Warn of a result that explodes, is empty, or could not be estimated."""
    place = f"At a count of {point.min_count:,}"
    if point.itemsets > min(query.max_results, _EXPLOSION):
        refusal = f", and a run stops at {query.max_results:,} (--max-results)"
        closed = "use --kind closed, which loses nothing, " * (query.kind == "all")
        yield (
            f"{place} the result explodes to {spell_itemsets(point._asdict())} itemsets"
            f"{refusal * (point.itemsets > query.max_results)}. "
            f"Raise the threshold, {closed}or set --max-length."
        )
    elif point.basis not in (EXACT, SAMPLED):
        yield (
            f"{place} the itemsets are out of a plan's reach: too many to count quickly, or too "
            "rare for the sample. The figure may be far off, and is more often too low."
        )
    elif not point.itemsets and query.kind != "negative-border":
        yield f"{place} no itemset is expected."
    if query.kind == "negative-border":
        pairs = math.comb(costs.frequent_items, 2)
        yield (
            "The table counts the frequent itemsets. Their negative border holds every infrequent "
            f"one among {pairs:,} pairs of frequent items, and more."
        )


def about_resources(work: Coordinator, sample: Sample, costs: Costs) -> Iterator[str]:
    """Warn of labels that would not fit the memory, and of scratch files that would not fit."""
    missing = costs.label_bytes - work.budget.reserved["labels"] - work.budget.reservable
    if missing > 0:
        yield str(work.budget.refusal(missing, f"Holding about {sample.items:,} distinct labels"))
    folder = work.scratch.parent
    if costs.scratch_bytes > (free := shutil.disk_usage(folder).free):
        yield (
            f"The run needs about {format_size(costs.scratch_bytes)} of scratch disk, and {folder} "
            f"has {format_size(free)} free. Choose another folder with --temp-dir."
        )
