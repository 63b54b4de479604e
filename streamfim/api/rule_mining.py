"""From a source to its rules."""

import dataclasses
from typing import Any

from streamfim.api.mining import mine
from streamfim.api.reading import read_baskets
from streamfim.api.results.change_options import with_changes
from streamfim.api.results.rules import Rules, check_query
from streamfim.api.run import Run, store_among
from streamfim.associations.derive import derive_rules
from streamfim.associations.narrowing import mine_for_rules
from streamfim.associations.top import leading_in, top_rules
from streamfim.mining.planner import check_pairing
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.options import refuse_unknown
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.rules import RuleQuery
from streamfim.readers.paths import paths_of
from streamfim.store.matching import in_case_of_labels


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
    # A store serves the whole query from what it has kept, which a narrower one would replace.
    narrows = (query.antecedent or query.consequent) and not store_among(paths_of(source))
    if not (asked.top or narrows):
        others = {name: options[name] for name in options.keys() - RuleQuery.names()}
        return mine(source, **others).rules(**query.given())
    check_pairing(asked, method)
    run = Run(source, options)
    with run.working() as work:
        run.baskets = read_baskets(run, source)
        asked, query = in_case_of_labels(asked, run.reading), in_case_of_labels(query, run.reading)
        search = work, run.baskets, asked, method, query
        if asked.top:
            table = top_rules(work, leading_in(*search), query, asked.top, asked.max_results)
        else:
            table = derive_rules(work, mine_for_rules(*search), query, asked.max_results)
    return Rules(run, dataclasses.replace(table, about={**table.about, "query": asked.given()}))
