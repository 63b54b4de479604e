"""Mining only the itemsets that can give a wanted rule."""

import dataclasses

import numpy as np

from streamfim.associations.constraints import NEITHER, RIGHT, roles_of
from streamfim.associations.sides import Mined
from streamfim.mining.planner import find_itemsets
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.rules import RuleQuery
from streamfim.runtime.coordinator import Coordinator
from streamfim.store.baskets import Baskets

# Mining only the itemsets with a consequent costs a scan for their antecedents. That pays while at
# most this share of the baskets holds one.
_RARE_SHARE = 0.25


def mine_for_rules(
    work: Coordinator, baskets: Baskets, asked: ItemsetQuery, method: Method, query: RuleQuery
) -> Mined:
    """The asked itemsets, less some that give no rule. `top` counts only those that can."""
    roles, usable = roles_of(baskets.labels, query), baskets
    if asked.kind == "all":  # Closedness depends on the other items too.
        counts = np.where(roles == NEITHER, 0, baskets.item_counts)
        usable = dataclasses.replace(baskets, item_counts=counts)
    is_rare = baskets.item_counts[roles & RIGHT > 0].sum() <= _RARE_SHARE * baskets.count
    side = (query.consequent or query.antecedent) if asked.top else query.consequent * bool(is_rare)
    narrowed = dataclasses.replace(
        asked,
        include=asked.include or side,
        min_length=min(max(asked.min_length, 2), asked.max_length or 2**31),
    )
    return Mined(find_itemsets(work, usable, narrowed, method), narrowed, baskets)
