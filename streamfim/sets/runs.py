"""The one way to regroup more rows than fit: store runs sorted by a key, then read a range of keys.

It serves pairs and projections (the key is an item), sorting (a range of rows) and joins (a hash).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamfim.runtime.arrays import starts_of
from streamfim.runtime.jit import kernel
from streamfim.runtime.scratch import Stored
from streamfim.sets.rows import Sets, from_lengths, lengths_of, take


class Run(NamedTuple):
    """Rows grouped by key. The `k`-th key starts at `row_starts[k]` and `item_starts[k]`."""

    row_starts: np.ndarray
    item_starts: np.ndarray
    lengths: np.ndarray
    items: np.ndarray
    counts: np.ndarray


class Layout(NamedTuple):
    """A kind of run: for each of its arrays of starts, the arrays that it cuts and their types."""

    kind: Any
    stretches: dict[str, dict[str, Any]]

    def unit_bytes(self, starts_field: str) -> int:
        """What one step of an array of starts takes once it is read."""
        return sum(np.dtype(dtype).itemsize for dtype in self.stretches[starts_field].values())


ROWS = Layout(
    Run,
    {"item_starts": {"items": np.uint32}, "row_starts": {"lengths": np.uint32, "counts": np.int64}},
)


class StoredRun(NamedTuple):
    """A record whose arrays are grouped by key, and the keys that it covers."""

    keys: range
    record: Stored


class Gathered(NamedTuple):
    """The rows of a range of keys. In run `r`, its `k`-th key starts at row `starts[r, k]`."""

    sets: Sets
    starts: np.ndarray


def group_by_key(sets: Sets, keys: np.ndarray, key_count: int) -> tuple[Run, np.ndarray]:
    """Sort rows by their keys, stably. Also return the old number of each row."""
    row_starts = starts_of(np.bincount(keys, minlength=key_count))
    order = np.empty(len(keys), np.uint32)
    _place_rows(keys.astype(np.uint32, copy=False), row_starts.copy(), order)
    sets = take(sets, order)
    return Run(row_starts, sets.offsets[row_starts], lengths_of(sets), *sets[1:]), order


def key_sizes(runs: Sequence[StoredRun], key_count: int, starts_field: str) -> np.ndarray:
    """How much of all the runs each key has, as measured by one of their arrays of starts."""
    sizes = np.zeros(key_count, np.int64)
    for keys, record in runs:
        starts: np.ndarray = record.read(starts_field).astype(np.int64)
        sizes[keys.start : keys.stop] += np.diff(starts)
    return sizes


def key_bytes(runs: Sequence[StoredRun], key_count: int, layout: Layout) -> np.ndarray:
    """What each key takes when it is read from all the runs."""
    sizes = (
        key_sizes(runs, key_count, each) * layout.unit_bytes(each) for each in layout.stretches
    )
    return sum(sizes, np.zeros(key_count, np.int64))


def slice_bytes(runs: Sequence[StoredRun], key: int, layout: Layout) -> np.ndarray:
    """What one key takes when it is read from each of these runs, which all have it."""
    sizes = np.zeros(len(runs), np.int64)
    for field in layout.stretches:
        [starts] = read_keys(runs, range(key, key + 1), field)
        sizes += np.diff(starts)[:, 0] * layout.unit_bytes(field)
    return sizes


def overlap(keys: range, other: range) -> range:
    """The keys that are in both ranges."""
    return range(max(keys.start, other.start), min(keys.stop, other.stop))


def read_keys(
    runs: Sequence[StoredRun], keys: range, starts_field: str, **dtypes: Any
) -> tuple[np.ndarray, ...]:
    """Read these keys' stretch of the named arrays, run after run.

    Returns where each run's keys start in what was read, and then the arrays.
    """
    runs = [run for run in runs if overlap(run.keys, keys)]
    starts, end, stretches = np.empty((len(runs), len(keys) + 1), np.int64), 0, []
    for row, (run_keys, record) in zip(starts, runs, strict=True):
        shared = overlap(run_keys, keys)
        first, last = shared.start - keys.start, shared.stop - keys.start
        own = row[first : last + 1]
        record.read_into(own, starts_field, shared.start - run_keys.start)
        stretches.append((record, int(own[0]), end, end := end + int(own[-1] - own[0])))
        own += end - own[-1]
        row[:first], row[last:] = own[0], end
    arrays = {field: np.empty(end, dtype) for field, dtype in dtypes.items()}
    for record, source, start, stop in stretches:
        for field, array in arrays.items():
            record.read_into(array[start:stop], field, source)
    return starts, *arrays.values()


def gather(runs: Sequence[StoredRun], keys: range) -> Gathered:
    """Read the rows of these keys, run after run."""
    (_, items), (starts, lengths, counts) = (
        read_keys(runs, keys, field, **dtypes) for field, dtypes in ROWS.stretches.items()
    )
    return Gathered(from_lengths(lengths, items, counts), starts)


@kernel
def _place_rows(keys: np.ndarray, next_place: np.ndarray, order: np.ndarray) -> None:
    for row in range(len(keys)):
        order[next_place[keys[row]]] = row
        next_place[keys[row]] += 1
