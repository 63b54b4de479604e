"""Merging runs: all their rows of one key, or fewer and longer runs.

Both the runs and the ranges of keys grow with the input. Unless the runs were merged, reading the
ranges would be mostly overhead, and time would grow with the square of the input.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from streamfim.runtime.arrays import cut
from streamfim.runtime.jit import kernel, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts
from streamfim.sets.runs import (
    ROWS,
    Layout,
    StoredRun,
    gather,
    key_bytes,
    overlap,
    read_keys,
    slice_bytes,
)
from streamfim.sets.sink import store

# Merging this much takes about as long as one more read of a run does.
_SMALLEST_READ_BYTES = 384 << 10
_MOST_MERGED = 32
_PIECES_PER_TASK = 6


def merge_runs(work: Workspace, runs: list[StoredRun], layout: Layout) -> list[StoredRun]:
    """The same rows, in the same order within each key. Pass the only list that has the runs."""
    deepest = max(work.memory // _SMALLEST_READ_BYTES, 8)
    while (depth := _depth(runs)) > deepest:
        width = len(runs) / depth * min(deepest, _MOST_MERGED)
        groups = deque(runs[each.start : each.stop] for each in cut(np.ones(len(runs)), width))
        del runs  # So that each group's files go as soon as it is merged.
        runs = work.flat_map(_merge, (groups.popleft() for _ in range(len(groups))), layout)
        if _depth(runs) > depth / 2:
            break
    return runs


def take_all(lists: list[list[StoredRun]]) -> list[StoredRun]:
    """Move the runs into one list, which is then the only one that has them."""
    runs = [run for each in lists for run in each]
    for each in lists:
        each.clear()
    return runs


def rows_of_key(work: Workspace, runs: Sequence[StoredRun], key: int) -> Parts:
    """All the rows that have one key, however many."""
    runs = [run for run in runs if key in run.keys]
    jobs = work.divide(slice_bytes(runs, key, ROWS), work.memory / 4, jobs_each=1)
    return work.flat_map(_store_key, [runs[job.start : job.stop] for job in jobs], key)


def _store_key(work: Workspace, runs: list[StoredRun], key: int) -> Parts:
    return store(work, gather(runs, range(key, key + 1)).sets)


def _depth(runs: Sequence[StoredRun]) -> float:
    """How many runs a key is in, on average."""
    return sum(len(run.keys) for run in runs) / max(len(_span(runs)), 1)


def _span(runs: Sequence[StoredRun]) -> range:
    starts, stops = [run.keys.start for run in runs], [run.keys.stop for run in runs]
    return range(min(starts, default=0), max(stops, default=0))


def _merge(work: Workspace, runs: list[StoredRun], layout: Layout) -> list[StoredRun]:
    return [
        StoredRun(keys, work.put(_interleaved(sources, keys, layout)))
        for keys, sources in _pieces(runs, layout, work.memory / _PIECES_PER_TASK)
    ]


def _pieces(
    runs: list[StoredRun], layout: Layout, limit: float
) -> Iterator[tuple[range, list[StoredRun]]]:
    """Ranges of keys with their runs. A key that passes the limit comes in several pieces."""
    span = _span(runs)
    sizes = key_bytes(runs, span.stop, layout)[span.start :]
    for piece in cut(sizes + 8 * len(runs), limit):
        keys = span[piece.start : piece.stop]
        holding = [run for run in runs if overlap(run.keys, keys)]
        if sizes[piece.start] > limit:
            for some in cut(slice_bytes(holding, keys.start, layout), limit):
                yield keys, holding[some.start : some.stop]
        elif holding:
            yield keys, holding


def _interleaved(runs: list[StoredRun], keys: range, layout: Layout) -> tuple:
    merged = {}
    for starts_field, fields in layout.stretches.items():
        narrow = {
            name: np.result_type(*{run.record.dtype(name) for run in runs}) for name in fields
        }
        starts, *arrays = read_keys(runs, keys, starts_field, **narrow)
        merged[starts_field] = starts.sum(axis=0) - starts[:, 0].sum()
        for name, array in zip(fields, arrays, strict=True):
            merged[name] = np.empty_like(array)
            _interleave(starts, array.itemsize, array.view(np.uint8), merged[name].view(np.uint8))
    return layout.kind(**merged)


@kernel
def _interleave(starts: np.ndarray, width: int, source: np.ndarray, out: np.ndarray) -> None:
    """From run after run to key after key. The elements are `width` bytes each."""
    end = unsigned(0)
    for key in range(starts.shape[1] - 1):
        for run in range(len(starts)):
            start = unsigned(starts[run, key] * width)
            size = unsigned(starts[run, key + 1] * width) - start
            for byte in range(size):
                out[end + byte] = source[start + byte]
            end += size
