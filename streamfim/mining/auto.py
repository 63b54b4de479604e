"""The tuned path: count the pairs, project the baskets onto each item, and search depth-first.

A projection that is too large for the budget is baskets like any others, and takes the same three
steps itself.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.projections import project_baskets, read_pairs
from streamfim.counting.ranking import rank_items
from streamfim.counting.triples import TRIPLE_BYTES
from streamfim.mining.dominance import drop_dominated
from streamfim.mining.families import count_members, expand_families
from streamfim.mining.levels import frequent_pairs
from streamfim.mining.limits import ALL, MAXIMAL, Watch
from streamfim.mining.roots import Projections, search_projections
from streamfim.query.itemsets import Method
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import ITEM_BYTES, ROW_BYTES, Parts, Sets, from_lengths, longest_of
from streamfim.sets.runs import StoredRun, gather, key_sizes
from streamfim.sets.sink import Collector, store
from streamfim.store.baskets import Baskets, Chunk

# Of a task's memory: the projections that it reads, and the bitmaps that it makes of each.
_ROWS_SHARE = 0.3
_SEARCH_SHARE = 0.4


class _Database(NamedTuple):
    """The baskets that hold a family. Code `c` in them is `items[c]`, with `counts[c]`."""

    family: np.ndarray
    baskets: int
    items: np.ndarray
    counts: np.ndarray
    chunks: Sequence[Chunk]


class _Ranked(NamedTuple):
    items: np.ndarray
    counts: np.ndarray


class _Projected(NamedTuple):
    """A database after its two scans."""

    family: np.ndarray
    ranked: Stored[_Ranked]
    pairs: list[StoredRun]
    rows: list[StoredRun]


def auto(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """All, closed or maximal itemsets, in no order."""
    items = np.arange(len(baskets.item_counts), dtype=np.uint32)
    root = _Database(items[:0], baskets.count, items, baskets.item_counts, baskets.chunks)
    families = _search_database(work, root, method.pair_counter, watch)
    with work.step("expand" if watch.limits.kind == ALL else "drop dominated"):
        if watch.limits.kind == ALL:
            return expand_families(work, families, watch.limits)
        return drop_dominated(work, families, watch.limits)


def _search_database(work: Workspace, database: _Database, counter: str, watch: Watch) -> Parts:
    """The families at and below a database."""
    limits, counts = watch.limits, database.counts
    perfect = counts == database.baskets
    family = np.append(database.family, database.items[perfect] << 1 | (limits.kind == ALL))
    ranking = rank_items(work, counts, (counts >= limits.min_count) & ~perfect)
    found = []
    if len(family) and not (limits.kind == MAXIMAL and len(ranking.items)):
        own = from_lengths(np.array([len(family)]), family, database.baskets)
        watch.add(_tally(own, watch))
        found.append(work.put(own))
    room = limits.max_length - np.count_nonzero(~family & 1) if limits.kind == ALL else np.inf
    if not len(ranking.items) or room < 1:
        return found
    pairs: list[StoredRun] = []
    rows: list[StoredRun] = []
    if room >= 2 and len(ranking.items) >= 2:
        counted = frequent_pairs(work, database.chunks, database.baskets, ranking, counter, watch)
        pairs = counted.pairs
        if room >= 3:
            with work.step("project") as step:
                rows = project_baskets(work, counted, ranking.counts)
                step.scans = int(bool(rows))
        del counted
    ranked = work.put(_Ranked(database.items[ranking.items], ranking.counts), narrow=False)
    with work.step("search"):
        return found + _search_ranks(work, _Projected(family, ranked, pairs, rows), counter, watch)


def _search_ranks(work: Workspace, projected: _Projected, counter: str, watch: Watch) -> Parts:
    ranks = projected.ranked.size("items")
    sizes = (
        key_sizes(projected.rows, ranks, "row_starts") * (ROW_BYTES + ITEM_BYTES)
        + key_sizes(projected.rows, ranks, "item_starts") * ITEM_BYTES
        + key_sizes(projected.pairs, ranks, "starts") * TRIPLE_BYTES
        + (len(projected.rows) + 1) * 16
    )
    limit = work.memory * _ROWS_SHARE
    # The rarest items have the most partners, and go first so that no long task is left for last.
    jobs = work.divide(sizes, limit, jobs_each=16)[::-1]
    fitting = [job for job in jobs if sizes[job.start] <= limit]
    found = work.flat_map(_search_range, fitting, projected, counter, watch)
    for job in jobs:
        if sizes[job.start] > limit:
            found += _search_database(
                work, _database_of(work, projected, job.start, watch), counter, watch
            )
    return found


def _search_range(
    work: Workspace, ranks: range, projected: _Projected, counter: str, watch: Watch
) -> Parts:
    found, too_large = _search_in_memory(work, ranks, projected, watch)
    for rank in too_large:
        found += _search_database(work, _database_of(work, projected, rank, watch), counter, watch)
    return found


def _search_in_memory(
    work: Workspace, ranks: range, projected: _Projected, watch: Watch
) -> tuple[Parts, list[int]]:
    """The families of those projections whose search fits, and the ranks of the others."""
    pairs, rows = read_pairs(projected.pairs, ranks), gather(projected.rows, ranks)
    projections = Projections(projected.family, *projected.ranked.load(), ranks.start, pairs, rows)
    longest = len(projected.family) + int(np.diff(pairs.starts).max()) + 1
    memory = int(work.memory * _SEARCH_SHARE)
    tallies: list[float] = []

    def count(families: Sets) -> Sets:
        tallies.append(_tally(families, watch))
        watch.add(tallies[-1])
        return families

    found: Parts = []
    too_large: list[int] = []
    pending = [np.arange(len(ranks))]
    while pending:
        keys = pending.pop()
        with Collector(work, longest, count) as families:
            failed = search_projections(projections, keys, watch.limits, memory, families.sink)
        if failed < 0:
            found += families.parts
        else:
            # What the failed search reported is mixed with the rest, so those before it run again.
            watch.add(-sum(tallies))
            too_large.append(ranks[failed])
            pending += [keys[keys > failed], keys[keys < failed]]
        tallies.clear()
    return found, too_large


def _database_of(work: Workspace, projected: _Projected, rank: int, watch: Watch) -> _Database:
    """One item's projection, as chunks."""
    keys = range(rank, rank + 1)
    items, counts = projected.ranked.load()
    pairs = read_pairs(projected.pairs, keys)
    runs = [run for run in projected.rows if rank in run.keys]
    chunks = [Chunk(part) for run in runs for part in store(work, gather([run], keys).sets)]
    family = np.append(projected.family, items[rank] << 1 | (watch.limits.kind != ALL))
    return _Database(family, int(counts[rank]), items[pairs.partners], pairs.counts, chunks)


def _tally(families: Sets, watch: Watch) -> float:
    """The fewest rows of the result that these families will give."""
    if watch.limits.kind != ALL:
        return 0
    watch.check_length(longest_of(families))
    return count_members(families, watch.limits)
