"""The public calls."""

from streamfim.api.describing import Info, info
from streamfim.api.itemset_result import Itemsets
from streamfim.api.mining import mine
from streamfim.api.rule_mining import rules
from streamfim.api.rule_result import Rules

__all__ = ["Info", "Itemsets", "Rules", "info", "mine", "rules"]
