"""From a source to its rules."""

from typing import Any

from streamfim.api.change_options import with_changes
from streamfim.api.mining import mine
from streamfim.api.rule_result import Rules, check_query
from streamfim.associations.top import leading_in, top_rules
from streamfim.mining.planner import check_pairing
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.options import refuse_unknown
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.rules import RuleQuery


@with_changes
def rules(source: Any, **options: Any) -> Rules:
    """Find the association rules of a source: `mine` and then `Itemsets.rules`, in one call.

    With `top`, that many rules are found, however many itemsets it takes.

    >>> found = rules([["milk", "bread"], ["milk"]], min_count=1, min_confidence=1)
    >>> [(rule.antecedent, rule.consequent) for rule in found]
    [(['bread'], ['milk'])]
    """
    refuse_unknown(options, ItemsetQuery, RuleQuery, Method, Reading, Resources)
    asked, method = ItemsetQuery.among(options), Method.among(options)
    query = check_query(options, asked.kind)
    others = {name: options[name] for name in options.keys() - RuleQuery.names()}
    if not asked.top:
        return mine(source, **others).rules(**query.given())
    check_pairing(asked, method)
    # The least that `mine` can be asked, for the sake of its baskets.
    reading = {name: others[name] for name in others.keys() - ItemsetQuery.names() - {"algorithm"}}
    commonest = mine(source, top=1, max_length=1, **reading)
    assert commonest._baskets is not None
    with commonest._run.working() as work:
        leading = leading_in(work, commonest._baskets, asked, method, query)
        return Rules(commonest._run, top_rules(work, leading, query, asked.top, asked.max_results))
