"""Mining a source."""

from typing import Any

from streamfim.api.reading import read_baskets
from streamfim.api.results.change_options import with_changes
from streamfim.api.results.itemsets import Itemsets
from streamfim.api.run import Run
from streamfim.mining.planner import check_pairing, find_itemsets
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.options import refuse_unknown
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.store.matching import in_case_of_labels


@with_changes
def mine(source: Any, **options: Any) -> Itemsets:
    """Find the frequent itemsets of a file, several files, a store, or any iterable of baskets.

    The options are those of `streamfim mine`, with underscores. One threshold is needed.

    >>> for itemset in mine([["milk", "bread"], ["milk"]], min_support="100%", memory="512MB"):
    ...     print(itemset)
    Itemset(items=['milk'], length=1, count=2, support=1.0)
    """
    refuse_unknown(options, ItemsetQuery, Method, Reading, Resources)
    query, method = ItemsetQuery.among(options), Method.among(options)
    check_pairing(query, method)
    run = Run(source, options)
    with run.working() as work:
        run.baskets = baskets = read_baskets(run, source)
        query = in_case_of_labels(query, run.reading)
        if run.snapshot:
            from streamfim.api.stores.mining import mine_store

            table = mine_store(run, baskets, query, method)
        else:
            table = find_itemsets(work, baskets, query, method)
        return Itemsets(run, table, query, baskets)
