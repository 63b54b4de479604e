"""A rule's measures, each one formula over its four counts. The docs' table is made from it."""

import difflib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamfim.errors import UsageError
from streamfim.results.fisher import p_values

COUNT_COLUMNS = ("count", "antecedent_count", "consequent_count")
DEFAULT_MEASURES = ("support", "confidence", "lift", "interest", "leverage", "conviction")


class Counts:
    """Of `n` baskets, `x` hold the antecedent, `y` the consequent and `xy` both."""

    def __init__(self, xy: np.ndarray, x: np.ndarray, y: np.ndarray, n: int) -> None:
        # Floats cannot overflow, and the product of two counts is exact while it fits the mantissa.
        exact: Any = np.float64 if n**2 < 2**53 else np.longdouble
        self.xy, self.x, self.y = (count.astype(exact) for count in (xy, x, y))
        self.n = exact(n)

    @cached_property
    def excess(self) -> np.ndarray:
        """`n` times what `xy` has above the count of independent sides."""
        return self.xy * self.n - self.x * self.y

    def measure(self, name: str) -> np.ndarray:
        """One measure of each rule. Dividing by zero gives infinity, or NaN for 0 / 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return MEASURES[name].formula(self).astype(np.float64, copy=False)


class Measure(NamedTuple):
    """A formula, what it tells, and where it is special."""

    formula: Callable[[Counts], np.ndarray]
    meaning: str
    edge: str = ""


def _divide(top: np.ndarray, bottom: np.ndarray, otherwise: float) -> np.ndarray:
    return np.where(bottom == 0, otherwise, top / bottom)


_UNIVERSAL = "a side is in every basket"

# Where it can be, each is a ratio of integers divided once: 7/10 less 5/10 is then 0.2, not less.
MEASURES = {
    "support": Measure(lambda c: c.xy / c.n, "Share of all baskets that hold both sides"),
    "confidence": Measure(
        lambda c: c.xy / c.x, "Share of the antecedent's baskets that also hold the consequent"
    ),
    "lift": Measure(
        lambda c: c.xy * c.n / (c.x * c.y), "How many times as often as by chance the sides meet"
    ),
    "interest": Measure(
        lambda c: c.excess / (c.x * c.n), "Confidence minus the consequent's support"
    ),
    "leverage": Measure(lambda c: c.excess / (c.n * c.n), "Support minus what chance would give"),
    "conviction": Measure(
        lambda c: _divide(c.x * (c.n - c.y), c.n * (c.x - c.xy), np.inf),
        "How many times as often the rule would fail by chance",
        "Infinite if the rule never fails",
    ),
    "antecedent_support": Measure(lambda c: c.x / c.n, "Share of baskets with the antecedent"),
    "consequent_support": Measure(lambda c: c.y / c.n, "Share of baskets with the consequent"),
    "all_confidence": Measure(
        lambda c: c.xy / np.maximum(c.x, c.y), "The lower confidence of the rule and its reverse"
    ),
    "max_confidence": Measure(
        lambda c: c.xy / np.minimum(c.x, c.y), "The higher confidence of the rule and its reverse"
    ),
    "kulczynski": Measure(
        lambda c: c.xy * (c.x + c.y) / (2 * c.x * c.y), "The mean of those two confidences"
    ),
    "cosine": Measure(
        lambda c: c.xy / np.sqrt(c.x * c.y), "The geometric mean of those two confidences"
    ),
    "jaccard": Measure(
        lambda c: c.xy / (c.x + c.y - c.xy), "Share of the baskets with either side that hold both"
    ),
    "imbalance_ratio": Measure(
        lambda c: abs(c.x - c.y) / (c.x + c.y - c.xy), "How unequal the sides' counts are, 0 to 1"
    ),
    "laplace": Measure(
        lambda c: (c.xy + 1) / (c.x + 2), "Confidence, drawn towards a half where counts are small"
    ),
    "certainty": Measure(
        lambda c: _divide(c.excess, c.x * (c.n - c.y), 0),
        "Interest as a share of the most that it could be",
        "0 if the consequent is in every basket",
    ),
    "zhangs_metric": Measure(
        lambda c: _divide(c.excess, np.maximum(c.xy * (c.n - c.x), c.x * (c.y - c.xy)), 0),
        "From -1 (the sides exclude each other) to 1 (the consequent needs the antecedent)",
        f"0 if {_UNIVERSAL}",
    ),
    "relative_risk": Measure(
        lambda c: c.xy * (c.n - c.x) / (c.x * (c.y - c.xy)),
        "The consequent's rate with the antecedent, over its rate without",
        "Infinite if it never comes without; undefined if the antecedent is in every basket",
    ),
    "odds_ratio": Measure(
        lambda c: c.xy * (c.n - c.x - c.y + c.xy) / ((c.x - c.xy) * (c.y - c.xy)),
        "The consequent's odds with the antecedent, over its odds without",
        f"Infinite if one side implies the other; undefined if {_UNIVERSAL}",
    ),
    "yules_q": Measure(
        lambda c: c.excess / (c.excess + 2 * (c.x - c.xy) * (c.y - c.xy)),
        "The odds ratio on a scale from -1 to 1",
        f"Undefined if {_UNIVERSAL}",
    ),
    "kappa": Measure(
        lambda c: 2 * c.excess / (c.x * (c.n - c.y) + c.y * (c.n - c.x)),
        "Cohen's agreement of the sides beyond chance",
        "Undefined if both sides are in every basket",
    ),
    "phi": Measure(
        lambda c: c.excess / np.sqrt(c.x * c.y * (c.n - c.x) * (c.n - c.y)),
        "The correlation of the sides, -1 to 1",
        f"Undefined if {_UNIVERSAL}",
    ),
    "chi_squared": Measure(
        lambda c: c.n * c.excess**2 / (c.x * c.y * (c.n - c.x) * (c.n - c.y)),
        "Pearson's statistic, with no continuity correction",
        f"Undefined if {_UNIVERSAL}",
    ),
    "p_value": Measure(
        lambda c: p_values(c.xy, c.x, c.y, c.n),
        "Fisher's exact test: the chance that independent sides would meet this often or more",
        "0 where it is too small for a float",
    ),
    "representativity": Measure(
        lambda c: np.ones_like(c.xy),
        "Share of baskets in which no item of the rule is unknown, as in mlxtend",
        "Always 1, as an empty cell counts as an absent item",
    ),
}


def named_measures(names: Iterable[str]) -> list[str]:
    """The measures that `--measure` names, once each. A name that is none is refused."""
    chosen = [each for name in names for each in (MEASURES if name == "all" else [name])]
    for name in chosen:
        _require(name, "--measure")
    return list(dict.fromkeys(chosen))


def sorting_measure(sort: str | None) -> tuple[str, ...]:
    """The measure that rules need to be sorted by this column, if any. A wrong name is refused."""
    if sort is None or sort in COUNT_COLUMNS:
        return ()
    _require(sort, "--sort")
    return (sort,)


def _require(name: str, flag: str) -> None:
    if name not in MEASURES:
        close = difflib.get_close_matches(name, MEASURES, 1)
        advice = f"Did you mean {close[0]}?" if close else f"There are {', '.join(MEASURES)}."
        raise UsageError(f"{flag} {name} names no measure. {advice}")
