"""Bringing the known counts, and the bound on all others, up to date with a store."""

import contextlib
import dataclasses

from streamfim.counting.labelled import add_counts, carry_counts, count_ranked
from streamfim.errors import StreamfimError
from streamfim.mining.incremental.bounding import bound_unknown
from streamfim.mining.incremental.known import (
    Known,
    Layer,
    UnprovenError,
    read_cache,
    write_cache,
)
from streamfim.runtime.coordinator import Coordinator
from streamfim.store.durable.folder import WritableFolder
from streamfim.store.durable.snapshot import Snapshot

# Beyond this share of a store, reading it all costs little more and gives a new start.
_LARGEST_SHARE = 0.5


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
        counted = count_ranked(work, baskets, known.rows)
        layers = [
            *known.coverage.layers,
            Layer(chunks, bound_unknown(work, known, baskets, counted)),
        ]
    coverage = dataclasses.replace(known.coverage, versions=snapshot.versions, layers=layers)
    return Known(known.rows._replace(parts=add_counts(work, known.rows.parts, counted)), coverage)


def tighten(work: Coordinator, known: Known, snapshot: Snapshot) -> Known:
    """Bound all the later layers as one: the itemset that peaks in one seldom does in the next."""
    first, *later = known.coverage.layers
    chunks = [key for layer in later for key in layer.chunks]
    if len(later) < 2 or not _is_minor(snapshot, chunks):
        return known
    with snapshot.baskets_in(work, chunks) as baskets:
        counted = count_ranked(work, baskets, known.rows)
        layers = [first, Layer(chunks, bound_unknown(work, known, baskets, counted))]
    return known._replace(coverage=dataclasses.replace(known.coverage, layers=layers))


def carry_over(work: Coordinator, store: WritableFolder, before: Snapshot, after: Snapshot) -> None:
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
    parts = carry_counts(work, known.rows, before, after, count_ranked)
    layers: list[Layer] = []
    for layer in known.coverage.layers:
        left = [key for key in layer.chunks if key in after.versions]
        if left or not layers:
            layers.append(Layer(left, min(layer.bound, after.count(left))))
    coverage = dataclasses.replace(known.coverage, versions=after.versions, layers=layers)
    return Known(known.rows._replace(parts=parts), coverage)


def _is_minor(snapshot: Snapshot, chunks: list[str]) -> bool:
    return snapshot.count(chunks) <= snapshot.count(snapshot.chunks) * _LARGEST_SHARE
