"""From closed itemsets to all the frequent ones."""

from typing import Any

from streamfim.api.loading import load
from streamfim.api.results.itemsets import Itemsets
from streamfim.errors import InputError
from streamfim.query.itemsets import Derivation
from streamfim.query.options import refuse_unknown
from streamfim.query.resources import Resources


def expand(closed: Any, **options: Any) -> Itemsets:
    """All the frequent itemsets and their counts, from a file of closed ones.

    >>> streamfim.mine([["milk", "bread"]], min_count=1, kind="closed").write("closed.parquet")
    >>> [row.items for row in expand("closed.parquet")]
    [['bread'], ['milk'], ['bread', 'milk']]
    """
    refuse_unknown(options, Derivation, Resources)
    limit = Derivation.among(options).given()
    if not isinstance(closed, Itemsets):
        loaded = load(closed, "itemsets", **Resources.among(options).given())
        if not isinstance(loaded, Itemsets):
            raise InputError(f"Cannot expand {closed}: it holds rules. Give closed itemsets.")
        closed = loaded
    return closed.expand(**limit)
