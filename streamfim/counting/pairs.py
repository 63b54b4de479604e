"""Level 2: one scan that ranks the baskets, writes them back and counts their pairs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from streamfim.counting.ranking import Ranking, deal, ranked_baskets
from streamfim.counting.triangular import (
    Band,
    TriangularCounter,
    bands_for,
    cell_bytes,
    frequent_cells,
)
from streamfim.counting.triples import (
    TRIPLE_BYTES,
    Packing,
    TripleCounter,
    frequent_triples,
    packing_for,
)
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.merge import merge_runs, take_all
from streamfim.sets.rows import Parts, Sets
from streamfim.sets.runs import StoredRun, key_sizes
from streamfim.store.baskets import Chunk

# What summing takes for each cell or triple, if all of them are frequent.
_SUMMING_BYTES = 32
_TRIANGLE_SHARE = 0.55


class PairPlan(NamedTuple):
    """The first `dense_rows` items have rows in the matrix, and the rest have triples."""

    counter: str
    dense_rows: int
    density: float
    triangular_bytes: int
    triples_bytes: int


class PairCounts(NamedTuple):
    """The frequent pairs as runs of `Triples` that cover every rank, and the ranked baskets."""

    pairs: list[StoredRun]
    baskets: Parts


class Guard(Protocol):
    """Gets to refuse a count that would explode, before its work is done."""

    def check_baskets(self, baskets: Sets) -> None: ...

    def check_pairs(self, frequent: int) -> None: ...


class _Counted(NamedTuple):
    bands: list[Stored[Values]]
    triples: list[StoredRun]
    baskets: Parts


def plan_pairs(counts: np.ndarray, baskets: int, counter: str, memory: int) -> PairPlan:
    """Choose a format by the bytes that each would take, if the items were independent.

    Density falls with rank, so the rows split where triples become smaller. Rows of the matrix
    that do not fit in `memory` also go to disk as triples, to be summed into their rows later.
    """
    cells = np.arange(len(counts), dtype=np.float64)
    occurrences = counts / max(baskets, 1) * (np.cumsum(counts) - counts)
    occupied = cells * -np.expm1(-occurrences / np.maximum(cells, 1))
    dense_bytes, sparse_bytes = cells * cell_bytes(counts), occupied * TRIPLE_BYTES
    extra_bytes = np.append(np.cumsum(dense_bytes - sparse_bytes)[::-1], 0)
    best = len(counts) - int(np.argmin(extra_bytes))
    rows = {"auto": best, "triangular": len(counts), "triples": 0}[counter]
    fitting = int(np.searchsorted(np.cumsum(dense_bytes), memory * _TRIANGLE_SHARE, side="right"))
    return PairPlan(
        counter="triangular" if 2 * rows**2 >= len(counts) ** 2 else "triples",
        dense_rows=min(rows, fitting),
        density=float(occupied.sum() / max(cells.sum(), 1)),
        triangular_bytes=int(dense_bytes.sum()),
        triples_bytes=int(sparse_bytes.sum()),
    )


def count_pairs(
    work: Workspace,
    chunks: Sequence[Chunk],
    ranking: Ranking,
    plan: PairPlan,
    min_count: int,
    guard: Guard,
) -> PairCounts:
    """Find the frequent pairs of ranked items."""
    bands = bands_for(ranking.counts[: plan.dense_rows])
    sparse = packing_for(ranking.counts, plan.dense_rows)
    shared = (ranking.ranks, bands, sparse, guard)
    counted = work.map(_count_chunks, deal(work, chunks), *shared, units=len(chunks))
    runs = merge_runs(work, take_all([each.triples for each in counted]), sparse.layout)
    jobs = [*_dense_jobs(work, bands, counted), *_sparse_jobs(work, sparse.items, runs)]
    pairs, found = [], 0
    for run in work.stream(_sum_rows, jobs, runs, sparse, min_count):
        pairs.append(run)
        guard.check_pairs(found := found + run.record.size("partners"))
    return PairCounts(pairs, [part for each in counted for part in each.baskets])


def _count_chunks(
    work: Workspace,
    chunks: Sequence[Chunk],
    ranks: Stored[Values],
    bands: list[Band],
    sparse: Packing,
    guard: Guard,
) -> _Counted:
    triangular, triples = TriangularCounter(bands), TripleCounter(work, sparse)
    ranked = []
    for baskets in ranked_baskets(work, chunks, ranks, 2):
        guard.check_baskets(baskets)
        triangular.add(baskets)
        if sparse.items:
            triples.add(baskets)
        ranked.append(work.put(baskets))
    cells = [work.put(Values(band), narrow=False) for band in triangular.cells]
    return _Counted(cells, triples.runs, ranked)


class _Summing(NamedTuple):
    """Rows to sum, from the copies of a band or else from runs of triples."""

    rows: range
    band: Band | None = None
    copies: Sequence[Stored[Values]] = ()


def _dense_jobs(work: Workspace, bands: list[Band], counted: list[_Counted]) -> Iterator[_Summing]:
    for number, band in enumerate(bands):
        copies = [each.bands[number] for each in counted]
        for rows in _divide(work, band.rows, np.arange(band.rows.start, band.rows.stop)):
            yield _Summing(rows, band, copies)


def _sparse_jobs(work: Workspace, rows: range, runs: list[StoredRun]) -> Iterator[_Summing]:
    sizes = key_sizes(runs, rows.stop, "starts")[rows.start :] + len(runs) // 4
    return map(_Summing, _divide(work, rows, sizes))


def _divide(work: Workspace, rows: range, sizes: np.ndarray) -> list[range]:
    jobs = work.divide(sizes * _SUMMING_BYTES, work.memory * 0.8)
    return [rows[job.start : job.stop] for job in jobs]


def _sum_rows(
    work: Workspace, job: _Summing, runs: list[StoredRun], sparse: Packing, min_count: int
) -> StoredRun:
    if job.band is None:
        triples = frequent_triples(work, job.rows, runs, sparse, min_count)
    else:
        triples = frequent_cells(job.band, job.rows, job.copies, min_count)
    return StoredRun(job.rows, work.put(triples))
