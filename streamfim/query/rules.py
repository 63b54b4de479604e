"""Which rules to derive from the itemsets, and how to recommend from them."""

from dataclasses import dataclass
from typing import Any

from streamfim.query import values
from streamfim.query.itemsets import label
from streamfim.query.options import Options, option

RULES = "Rules"


def measure_name(value: Any) -> str:
    """A measure as its column is spelt: `Odds ratio` and `odds-ratio` are `odds_ratio`."""
    return "_".join(str(value).lower().replace("-", " ").split())


def _measures() -> Any:
    return option(RULES, "Add a column, such as odds_ratio, or all.", measure_name, "NAME", ())


@dataclass(frozen=True, kw_only=True)
class RuleQuery(Options):
    """The constraints on a rule, and its further columns. All thresholds are inclusive."""

    min_confidence: float = option(
        RULES, "Least share of the antecedent's baskets.", values.fraction, "SHARE", 0.5
    )
    min_lift: float | None = option(RULES, "Least lift.", values.number, "X")
    min_interest: float | None = option(
        RULES, "Least confidence minus the consequent's support.", values.number, "X"
    )
    max_p_value: float | None = option(
        RULES, "Largest p of Fisher's exact test, one-sided.", values.fraction, "P"
    )
    antecedent: tuple[str, ...] = option(
        RULES, "The left side holds only these items. * is a wildcard.", label, "ITEM", ()
    )
    consequent: tuple[str, ...] = option(
        RULES, "The right side holds only these items. * is a wildcard.", label, "ITEM", ()
    )
    max_consequent_length: int | None = option(
        RULES, "Most items on the right side.", values.positive, "N"
    )
    non_redundant: bool = option(
        RULES,
        "Drop a rule if one with part of its antecedent is as confident.",
        values.switch,
        default=False,
    )
    one_per_itemset: bool = option(
        RULES, "Keep each itemset's most confident rule.", values.switch, default=False
    )
    measure: tuple[str, ...] = _measures()


@dataclass(frozen=True, kw_only=True)
class Recommending(Options):
    """How many items to recommend, and with which columns."""

    top: int | None = option(RULES, "Most items for each basket.", values.positive, "K")
    measure: tuple[str, ...] = _measures()
