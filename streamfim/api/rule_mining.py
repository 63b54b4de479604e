"""From a source to its rules."""

from typing import Any

from streamfim.api.mining import mine
from streamfim.api.rule_result import Rules
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.options import refuse_unknown
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.rules import RuleQuery


def rules(source: Any, **options: Any) -> Rules:
    """Find the association rules of a source: `mine` and then `Itemsets.rules`, in one call.

    >>> found = rules([["milk", "bread"], ["milk"]], min_count=1, min_confidence=1)
    >>> [(rule.antecedent, rule.consequent) for rule in found]
    [(['bread'], ['milk'])]
    """
    refuse_unknown(options, ItemsetQuery, RuleQuery, Method, Reading, Resources)
    rule_options = RuleQuery.among(options).given()
    mine_options = {name: options[name] for name in options.keys() - RuleQuery.names()}
    return mine(source, **mine_options).rules(**rule_options)
