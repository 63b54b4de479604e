"""A rule's measures, each one formula over its four counts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Counts(NamedTuple):
    """The baskets that hold both sides, the antecedent, the consequent, and anything."""

    both: np.ndarray
    antecedent: np.ndarray
    consequent: np.ndarray
    baskets: np.ndarray


# Each is a ratio of integers, divided once, so that 7/10 less 5/10 is 0.2 and not just below it.
MEASURES: dict[str, Callable[[Counts], np.ndarray]] = {
    "support": lambda n: n.both / n.baskets,
    "confidence": lambda n: n.both / n.antecedent,
    "lift": lambda n: n.both * n.baskets / (n.antecedent * n.consequent),
    "interest": lambda n: (
        (n.both * n.baskets - n.antecedent * n.consequent) / (n.antecedent * n.baskets)
    ),
}


def measure(name: str, counts: Counts) -> np.ndarray:
    """One measure of many rules."""
    # Floats cannot overflow, and the product of two counts is exact while it fits the mantissa.
    exact = np.float64 if int(counts.baskets) ** 2 < 2**53 else np.longdouble
    floats = Counts(*(np.asarray(count, exact) for count in counts))
    return MEASURES[name](floats).astype(np.float64, copy=False)
