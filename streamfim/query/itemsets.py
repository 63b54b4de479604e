"""Which itemsets to find, and how."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from streamfim.errors import UsageError
from streamfim.query import values
from streamfim.query.options import Options, choice, flag_of, option

THRESHOLD, WHAT, EXPERIMENTS = "Threshold, one of", "What to find", "Experiments"
DEFAULT_MAX_RESULTS = 100_000_000

# The kinds that each algorithm gives.
KINDS_OF = {
    "auto": ("all", "closed", "maximal", "negative-border"),
    "apriori": ("all", "negative-border"),
    "eclat": ("all",),
    "fpgrowth": ("all",),
    "pincer": ("maximal",),
    "dualize": ("maximal", "negative-border"),
    "divide": ("closed",),
}


def label(value: Any) -> str:
    """An item's label as text, in which `*` may be a wildcard."""
    text = str(value).strip() if isinstance(value, str | Integral) else ""
    if not text or text != text.encode(errors="replace").decode():
        raise ValueError("an item's label")
    return text


def _max_results() -> Any:
    help = "Fail early rather than find more rows."
    return option(WHAT, help, values.positive, "N", DEFAULT_MAX_RESULTS)


@dataclass(frozen=True, kw_only=True)
class ItemsetQuery(Options):
    """The options that decide the rows of the result."""

    min_support: float | None = option(
        THRESHOLD, "Least share of the baskets, such as 0.01 or 1%.", values.support, "SHARE"
    )
    min_count: int | None = option(THRESHOLD, "Least number of baskets.", values.positive, "N")
    top: int | None = option(
        THRESHOLD, "The most frequent rows, and all that tie with the last.", values.positive, "K"
    )
    kind: str = choice(WHAT, "Which itemsets.", *KINDS_OF["auto"], default="all")
    min_length: int = option(WHAT, "Fewest items in an itemset.", values.positive, "N", 1)
    max_length: int | None = option(WHAT, "Most items in an itemset.", values.positive, "N")
    include: tuple[str, ...] = option(
        WHAT, "Only itemsets with any of these items. * is a wildcard.", label, "ITEM", ()
    )
    exclude: tuple[str, ...] = option(
        WHAT, "Take this item out of the baskets. * is a wildcard.", label, "ITEM", ()
    )
    max_results: int = _max_results()

    def check(self) -> None:
        thresholds = ("min_support", "min_count", "top")
        given = [flag_of(name) for name in thresholds if getattr(self, name)]
        if not given:
            raise MissingThresholdError(
                "Give a threshold: --min-support (a share of the baskets, such as 1%), "
                "--min-count or --top."
            )
        if len(given) > 1:
            raise UsageError(f"Give one threshold, not {' and '.join(given)}.")
        if self.top and self.kind not in ("all", "closed"):
            raise UsageError(
                f"--kind {self.kind} depends on the threshold, so --top cannot choose one. "
                "Give --min-support or --min-count."
            )
        if self.max_length and self.max_length < self.min_length:
            raise UsageError("--min-length is above --max-length, so nothing could be found.")

    def min_count_in(self, baskets: int) -> int:
        """The smallest count that meets the threshold among so many baskets: 1 with `top`."""
        if self.min_support is None:
            return self.min_count or 1
        # The product can round either way: 0.28 * 25 is above 7, yet 7 / 25 meets 0.28.
        count = max(1, math.floor(self.min_support * baskets) - 1)
        while count < baskets and count / baskets < self.min_support:
            count += 1
        return count


@dataclass(frozen=True, kw_only=True)
class Derivation(Options):
    """The options of listing sets that follow from other sets."""

    max_results: int = _max_results()


@dataclass(frozen=True, kw_only=True)
class CountQuery(Options):
    """Which itemsets to count."""

    itemsets: Any = option(WHAT, "A result file of itemsets or rules.", lambda given: given, "FILE")
    closure: bool = option(
        WHAT,
        "Add the items common to all the baskets that hold each.",
        values.switch,
        default=False,
    )

    def check(self) -> None:
        if self.itemsets is None:
            raise UsageError("Give --itemsets, a file that `streamfim mine` or `rules` wrote.")


class MissingThresholdError(UsageError):
    """No threshold was given. The command adds a line to paste."""


@dataclass(frozen=True, kw_only=True)
class Method(Options):
    """The options that change how the rows are found, and never the rows."""

    algorithm: str = choice(EXPERIMENTS, "How to search.", *KINDS_OF, default="auto")
    pair_counter: str = choice(
        EXPERIMENTS, "How to count pairs.", "auto", "triangular", "triples", default="auto"
    )
    candidate_counter: str = choice(
        EXPERIMENTS,
        "How to count longer candidates.",
        "auto",
        "bitmaps",
        "hash-tree",
        default="auto",
    )
