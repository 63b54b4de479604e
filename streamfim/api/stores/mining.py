"""Mining a store, with what its earlier runs have counted."""

import dataclasses

from streamfim.api.run import Run
from streamfim.errors import OutputError, StoreError
from streamfim.mining.incremental.known import Cache, read_cache, write_cache
from streamfim.mining.incremental.planner import StoreMiner
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.results.table import ItemsetTable
from streamfim.store.baskets import Baskets
from streamfim.store.durable.folder import reading, writing
from streamfim.store.durable.snapshot import Snapshot, snapshot_of

# The result is ready, and the cache is not worth a long wait.
_CACHE_WAIT_SECONDS = 5


def mine_store(run: Run, baskets: Baskets, query: ItemsetQuery, method: Method) -> ItemsetTable:
    """The result for the run's snapshot."""
    work, snapshot = run.work, run.snapshot
    assert snapshot is not None
    with reading(snapshot.path, run.resources, work.scratch) as store:
        cache = read_cache(work, store)
    miner = StoreMiner(work, snapshot, baskets, cache)
    table = miner.mine(query, method)
    run.summary += miner.notes
    if miner.cache.known is not cache.known or miner.cache.crowding != cache.crowding:
        try:
            _keep(run, snapshot, miner.cache)
        except (OutputError, StoreError) as error:
            run.summary.append(f"No counts were kept for the next run. {error}")
    return table


def _keep(run: Run, snapshot: Snapshot, cache: Cache) -> None:
    briefly = dataclasses.replace(run.resources, wait=min(run.resources.wait, _CACHE_WAIT_SECONDS))
    with run.work.step("save counts"), writing(snapshot.path, briefly, run.work.scratch) as store:
        # Otherwise baskets left while this run counted them.
        unchanged = store.catalog.settings.generation == snapshot.generation
        if unchanged or not snapshot.differing_from(snapshot_of(store)):
            write_cache(store, cache)
