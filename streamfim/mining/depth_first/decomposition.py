"""The way of every depth-first algorithm through baskets that need not fit in memory.

Count the pairs, project the baskets onto each item, and search each projection on its own. One
that is too large for the budget is baskets like any others, and takes the same three steps itself.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from streamfim.counting.head import NO_CUT, Partners, cut_as_rows, cut_projections, row_bytes
from streamfim.counting.masks import MASK_BYTES
from streamfim.counting.pairs import PairCounts
from streamfim.counting.projections import (
    StoredProjections,
    project_baskets,
    projection_bytes,
    read_pairs,
)
from streamfim.counting.ranking import Ranking, rank_items
from streamfim.counting.reprojection import Masked, project_again
from streamfim.mining.depth_first.dominance import drop_dominated
from streamfim.mining.depth_first.families import admit, forget
from streamfim.mining.depth_first.listing import list_in_order
from streamfim.mining.depth_first.projection import Projections, Searcher, allocate_path
from streamfim.mining.levelwise.levels import frequent_pairs
from streamfim.mining.limits import ALL, MAXIMAL, NO_LIMIT, Limits
from streamfim.mining.watch import Watch
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.merge import rows_of_key
from streamfim.sets.rows import Parts, from_lengths
from streamfim.sets.runs import gather, overlap
from streamfim.sets.sink import Collector, store
from streamfim.store.baskets import Baskets, Chunk

# Of a task's memory: the projections that it reads, and what a searcher makes of each.
_ROWS_SHARE = 0.3
_SEARCH_SHARE = 0.4


class Search(NamedTuple):
    """How to search, and for what. A searcher that takes no masks is given them as rows."""

    searcher: Searcher
    pair_counter: str
    watch: Watch
    takes_masks: bool = False


class Found(NamedTuple):
    """Families, and the nodes and height of the largest tree that was built to find them."""

    families: Parts
    largest_tree: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class _Database:
    """The baskets that hold a family. Code `c` in them is `items[c]`, with `counts[c]`."""

    family: np.ndarray
    count: int
    items: np.ndarray
    counts: np.ndarray
    chunks: Sequence[Chunk]
    masked: Masked | None = None  # In place of chunks.


class _Ranked(NamedTuple):
    items: np.ndarray
    counts: np.ndarray


class _Projected(NamedTuple):
    """A database after its two scans."""

    family: np.ndarray
    ranked: Stored[_Ranked]
    stored: StoredProjections


class _Job(NamedTuple):
    """Projections that are searched together, and the most bytes that they take."""

    ranks: range
    size: int


def search_baskets(work: Workspace, baskets: Baskets, search: Search) -> Parts:
    """The families of all the projections."""
    items = np.arange(len(baskets.item_counts), dtype=np.uint32)
    root = _Database(items[:0], baskets.count, items, baskets.item_counts, baskets.chunks)
    return _search_database(work, root, search).families


def itemsets_of(work: Workspace, families: Parts, watch: Watch) -> Parts:
    """The rows of the result."""
    with work.step("expand" if watch.limits.kind == ALL else "drop dominated"):
        watch.settle(work, families)
        finish = list_in_order if watch.limits.kind == ALL else drop_dominated
        return finish(work, families, watch)


def _search_database(work: Workspace, database: _Database, search: Search) -> Found:
    watch, counts = search.watch, database.counts
    kind, perfect = watch.limits.kind, counts == database.count
    family = np.append(database.family, database.items[perfect] << 1 | (kind == ALL))
    ranking = rank_items(work, counts, (counts >= watch.min_count) & ~perfect)
    own = Found([])
    if len(family) and not (kind == MAXIMAL and len(ranking.items)):
        row = from_lengths(np.array([len(family)]), family, database.count)
        own = Found(store(work, admit(watch, row)))
    room = _room_below(family, watch.limits)
    if not len(ranking.items) or room < 1:
        return own
    stored = StoredProjections([])
    if room >= 2 and len(ranking.items) >= 2:
        stored = _scanned(work, database, ranking, search, pairs_only=room == 2)
    ranked = work.put(_Ranked(database.items[ranking.items], ranking.counts), narrow=False)
    below = partial(_search_projected, work, _Projected(family, ranked, stored), search)
    return _united([own, watch.resumable(work, f"search {database.count}", below)])


def _room_below(family: np.ndarray, limits: Limits) -> int:
    """How many more items the search may add. Whether a set is closed depends on all the others."""
    if limits.kind == ALL:
        return limits.max_length - int(np.count_nonzero(~family & 1))
    return NO_LIMIT * (len(family) <= limits.max_length)


def _scanned(
    work: Workspace, database: _Database, ranking: Ranking, search: Search, pairs_only: bool
) -> StoredProjections:
    watch = search.watch
    if database.masked:
        stored = project_again(work, database.masked, ranking.items, watch.min_count)
        return StoredProjections(stored.pairs) if pairs_only else stored
    counted = frequent_pairs(work, database, ranking, search.pair_counter, watch)
    if pairs_only:
        return StoredProjections(counted.pairs)
    project = partial(_project, work, counted, ranking.counts)
    return watch.resumable(work, f"project {database.count}", project)


def _project(work: Workspace, counted: PairCounts, counts: np.ndarray) -> StoredProjections:
    with work.step("project") as step:
        stored = project_baskets(work, counted, counts)
        step.scans = int(bool(stored.rows or stored.masks))
    return stored


def _search_projected(work: Workspace, projected: _Projected, search: Search) -> Found:
    with work.step("search") as step:
        found = _search_ranks(work, projected, search)
        if found.largest_tree[0]:
            step.details = dict(zip(("nodes", "height"), found.largest_tree, strict=True))
    return found


def _search_ranks(work: Workspace, projected: _Projected, search: Search) -> Found:
    stored, limit = projected.stored, work.memory * _ROWS_SHARE
    sizes = projection_bytes(stored, projected.ranked.read("counts"))
    # Masks are merged as they are read, and may then take much less.
    sizes[: stored.head] = sizes[: stored.head].clip(max=int(limit))
    jobs = [
        _Job(ranks, int(sizes[ranks.start : ranks.stop].sum()))
        for job in work.divide(sizes, limit, jobs_each=8)
        for ranks in (overlap(job, range(stored.head)), overlap(job, range(stored.head, job.stop)))
        if ranks
    ]
    # The rarest items have the most partners, and go first so that no long task is left for last.
    # A threshold that rises does so sooner the other way round.
    jobs = jobs[:: 1 if search.watch.rises else -1]
    # One that is too large for memory goes first too. One too large for a worker is shared by all.
    share = max(limit, sizes.sum() / (2 * work.workers))
    tasks = sorted((job for job in jobs if job.size <= share), key=lambda job: job.size <= limit)
    found = work.map(_search_range, tasks, projected, search)
    shared = [job.ranks.start for job in jobs if job.size > share]
    return _united(found + [_search_alone(work, projected, rank, search) for rank in shared])


def _search_range(work: Workspace, job: _Job, projected: _Projected, search: Search) -> Found:
    found, too_large = _search_in_memory(work, job, projected, search)
    return _united(found + [_search_alone(work, projected, rank, search) for rank in too_large])


def _load(work: Workspace, job: _Job, projected: _Projected, search: Search) -> Projections | None:
    """The job's projections, if they fit."""
    (ranks, size), stored, limit = job, projected.stored, work.memory * _ROWS_SHARE
    if size > limit:
        return None
    ranked, pairs = projected.ranked.load(), read_pairs(stored.pairs, ranks)
    with_rows = partial(Projections, projected.family, *ranked, ranks.start, pairs)
    if ranks.start >= stored.head:
        return with_rows(gather(stored.rows, ranks), NO_CUT)
    partners = Partners(pairs, ranked.counts[ranks.start :])
    cut = cut_projections(work, stored.masks, ranks, partners, size // MASK_BYTES)
    if cut and search.takes_masks:
        return with_rows(gather([], ranks), cut)
    return with_rows(cut_as_rows(cut, pairs), NO_CUT) if cut and row_bytes(cut) <= limit else None


def _search_in_memory(
    work: Workspace, job: _Job, projected: _Projected, search: Search
) -> tuple[list[Found], list[int]]:
    """The families of those projections whose search fits, and the ranks of the others."""
    ranks, projections = job.ranks, _load(work, job, projected, search)
    if projections is None:
        return [], list(ranks)
    watch, memory = search.watch, int(work.memory * _SEARCH_SHARE)
    found, too_large, pending = [], [], [np.arange(len(ranks))]
    while pending:
        keys = pending.pop()
        with Collector(work, len(allocate_path(projections)), partial(admit, watch)) as families:
            failed, tree = search.searcher(projections, keys, watch.goal, memory, families.sink)
        if failed < 0:
            found.append(Found(families.parts, tree))
        else:
            # What the failed search reported is mixed with the rest, so those before it run again.
            forget(watch, families.parts)
            too_large.append(ranks[failed])
            pending += [keys[keys > failed], keys[keys < failed]]
    return found, too_large


def _search_alone(work: Workspace, projected: _Projected, rank: int, search: Search) -> Found:
    """Search one item's projection as a database of its own."""
    stored, (items, counts) = projected.stored, projected.ranked.load()
    pairs = read_pairs(stored.pairs, range(rank, rank + 1))
    masked = (
        Masked(stored.masks, rank, Partners(pairs, counts[rank:])) if rank < stored.head else None
    )
    chunks = [] if masked else list(map(Chunk, rows_of_key(work, stored.rows, rank)))
    family = np.append(projected.family, items[rank] << 1 | (search.watch.limits.kind != ALL))
    partners = items[pairs.partners], pairs.counts
    database = _Database(family, int(counts[rank]), *partners, chunks, masked)
    return _search_database(work, database, search)


def _united(pieces: Iterable[Found]) -> Found:
    families, trees = zip(Found([]), *pieces, strict=True)
    return Found([part for parts in families for part in parts], max(trees))
