"""Which rules to derive from the itemsets."""

from dataclasses import dataclass

from streamfim.query import values
from streamfim.query.options import Options, option

RULES = "Rules"


@dataclass(frozen=True, kw_only=True)
class RuleQuery(Options):
    """The thresholds on a rule. All are inclusive."""

    min_confidence: float = option(
        RULES, "Least share of the antecedent's baskets.", values.fraction, "SHARE", 0.5
    )
    min_lift: float | None = option(RULES, "Least lift.", values.number, "X")
    min_interest: float | None = option(
        RULES, "Least confidence minus the consequent's support.", values.number, "X"
    )
