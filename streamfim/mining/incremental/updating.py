"""Bringing the known counts, and the bound on all others, up to date with a store."""

import contextlib
import dataclasses
import math

import numpy as np

from streamfim.counting.labelled import add_counts, carry_counts
from streamfim.errors import StreamfimError, TooManyResultsError
from streamfim.mining.incremental.known import (
    Known,
    Layer,
    UnprovenError,
    read_cache,
    write_cache,
)
from streamfim.mining.planner import find_itemsets
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.runtime.coordinator import Coordinator
from streamfim.sets.index import ABSENT
from streamfim.sets.join import CountTable
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import row_count
from streamfim.store.baskets import Baskets
from streamfim.store.durable.folder import StoreFolder
from streamfim.store.durable.snapshot import Snapshot
from streamfim.store.relabel import codes_among, relabel

# Beyond this share of a store, reading it all costs little more and gives a new start.
_LARGEST_SHARE = 0.5
_SPARE_ITEMSETS = 20_000


def uncounted(known: Known, snapshot: Snapshot) -> list[str]:
    """The ids of the chunks that came after the known counts."""
    if not known.coverage.versions.items() <= snapshot.versions.items():
        raise UnprovenError("the kept counts are of baskets that are gone")
    return [key for key in snapshot.versions if key not in known.coverage.versions]


def take_in(work: Coordinator, known: Known, snapshot: Snapshot, chunks: list[str]) -> Known:
    """Count the known itemsets in new chunks, and bound the others there."""
    if not _is_minor(snapshot, chunks):
        raise UnprovenError("most of the baskets are new")
    with snapshot.baskets_in(work, chunks) as baskets:
        parts = add_counts(work, baskets, known.parts, known.labels)
        layers = [*known.coverage.layers, Layer(chunks, _bound_unknown(work, known, baskets))]
    coverage = dataclasses.replace(known.coverage, versions=snapshot.versions, layers=layers)
    return Known(known.labels, parts, coverage)


def tighten(work: Coordinator, known: Known, snapshot: Snapshot) -> Known:
    """Bound all the later layers as one: the itemset that peaks in one seldom does in the next."""
    first, *later = known.coverage.layers
    chunks = [key for layer in later for key in layer.chunks]
    if len(later) < 2 or not _is_minor(snapshot, chunks):
        return known
    with snapshot.baskets_in(work, chunks) as baskets:
        layers = [first, Layer(chunks, _bound_unknown(work, known, baskets))]
    return known._replace(coverage=dataclasses.replace(known.coverage, layers=layers))


def carry_over(work: Coordinator, store: StoreFolder, before: Snapshot, after: Snapshot) -> None:
    """Take the baskets that have just left the store out of its cache, before their files go."""
    cache, kept = read_cache(work, store), None
    if cache.known:
        with contextlib.suppress(StreamfimError, UnprovenError):
            kept = _without_gone(work, cache.known, before, after)
    if kept is not cache.known:
        write_cache(store, cache._replace(known=kept))


def _without_gone(work: Coordinator, known: Known, before: Snapshot, after: Snapshot) -> Known:
    uncounted(known, before)
    counted = known.coverage.versions
    before, after = before.only(counted), after.only(counted)
    if not (gone := before.differing_from(after)):
        return known
    if not _is_minor(before, [key for key in gone if key not in after.versions]):
        raise UnprovenError("most of the baskets are gone")
    parts = carry_counts(work, known.parts, known.labels, before, after)
    layers: list[Layer] = []
    for layer in known.coverage.layers:
        left = [key for key in layer.chunks if key in after.versions]
        if left or not layers:
            layers.append(Layer(left, min(layer.bound, after.count(left))))
    coverage = dataclasses.replace(known.coverage, versions=after.versions, layers=layers)
    return Known(known.labels, parts, coverage)


def _is_minor(snapshot: Snapshot, chunks: list[str]) -> bool:
    return snapshot.count(chunks) <= snapshot.count(snapshot.chunks) * _LARGEST_SHARE


def _bound_unknown(work: Coordinator, known: Known, baskets: Baskets) -> int:
    """The highest count in the baskets of an unknown itemset of known items, or a little more.

    An itemset that just missed being kept has about the count at which the search starts. If far
    more itemsets reach that than are known, the answer is higher, and the search gives up early.
    """
    codes = codes_among(baskets.labels, known.labels)
    counts = np.where(codes == DROPPED, 0, baskets.item_counts)
    baskets = dataclasses.replace(baskets, item_counts=counts)
    expected = known.coverage.support * baskets.count
    least, most = int(expected + math.sqrt(expected)) + 1, 2 * row_count(known.parts)
    while True:
        query = ItemsetQuery(
            min_count=least,
            min_length=2,
            max_length=known.coverage.max_length,
            max_results=most + _SPARE_ITEMSETS,
        )
        try:
            found = relabel(work, find_itemsets(work, baskets, query, Method()).parts, codes)
            break
        except TooManyResultsError:
            least += 1 + least // 4
    bound = least - 1
    for part, in_known in zip(found, CountTable(work, known.parts).counts_of(found), strict=True):
        bound = part.load().counts.max(initial=bound, where=in_known.load().values == ABSENT)
    return int(bound)
