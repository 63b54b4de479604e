"""Exact frequent itemsets and association rules, in data far larger than RAM.

>>> import streamfim
>>> itemsets = streamfim.mine([["milk", "bread"], ["milk"]], min_count=1)
>>> len(itemsets), len(itemsets.rules(min_confidence=1))
(3, 1)
"""

import lazy_loader

# The names are in __init__.pyi, and are imported on first use: `--help` needs no numba or pyarrow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
