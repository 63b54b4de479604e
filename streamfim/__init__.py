"""Exact frequent itemsets and association rules, in data far larger than RAM.

>>> import streamfim
>>> itemsets = streamfim.mine([["milk", "bread"], ["milk"]], min_count=1)
>>> len(itemsets), len(itemsets.rules(min_confidence=1))
(3, 1)
"""

import importlib
from typing import Any

from streamfim.errors import ClusterError as ClusterError
from streamfim.errors import InputError as InputError
from streamfim.errors import MemoryLimitError as MemoryLimitError
from streamfim.errors import OutputError as OutputError
from streamfim.errors import StoreError as StoreError
from streamfim.errors import StreamfimError as StreamfimError
from streamfim.errors import TooManyResultsError as TooManyResultsError
from streamfim.errors import UsageError as UsageError

# Imported on first use, so that `streamfim --help` loads neither numba nor pyarrow.
_MODULE_OF = {
    "Info": "describing",
    "Itemsets": "itemset_result",
    "Plan": "planning",
    "Recommendations": "recommending",
    "Rules": "rule_result",
    "Store": "stores",
    "count": "counting",
    "expand": "expanding",
    "info": "describing",
    "load": "loading",
    "mine": "mining",
    "minimal_transversals": "transversals",
    "plan": "planning",
    "recommend": "recommending",
    "rules": "rule_mining",
}
__all__ = sorted([*_MODULE_OF, *(name for name in dir() if name.endswith("Error"))])


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'streamfim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"streamfim.api.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})
