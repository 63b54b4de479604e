"""The tuned path: three scans, and then a depth-first search of each projection over bitmaps."""

from streamfim.mining.depth_first.decomposition import Search, itemsets_of, search_baskets
from streamfim.mining.depth_first.descent import search_bitmaps
from streamfim.mining.limits import BORDER
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts
from streamfim.store.baskets import Baskets


def auto(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """The itemsets of any kind."""
    if watch.limits.kind == BORDER:
        from streamfim.mining.levelwise.border import negative_border

        return negative_border(work, baskets, method, watch, free_only=True)
    return itemsets_of(work, search_families(work, baskets, method, watch), watch)


def search_families(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """What the search reports, before it is expanded or checked against the rarer items."""
    search = Search(search_bitmaps, method.pair_counter, watch, takes_masks=True)
    return search_baskets(work, baskets, search)
