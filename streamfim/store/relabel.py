"""Carrying rows from one numbering of the items to another, by their labels."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED, codes_for, recode
from streamfim.sets.rows import Parts, Sets
from streamfim.store.baskets import Baskets
from streamfim.store.vocabulary import as_text, positions_in

# What Arrow takes to look a label up, beside its text.
_LOOKUP_BYTES = 96


class Labelled(NamedTuple):
    """Rows in which item `i` is `labels[i]`, shown with --item-name as `names[i]`."""

    parts: Parts
    labels: pa.Array
    names: pa.Array | None = None


def items_used(parts: Parts, item_count: int) -> np.ndarray:
    """By item, whether any row holds it."""
    used = np.zeros(item_count, bool)
    for part in parts:
        used[part.load().items] = True
    return used


def compacted(work: Workspace, rows: Labelled) -> Labelled:
    """The same rows with only the labels that they use."""
    items = np.flatnonzero(items_used(rows.parts, len(rows.labels)))
    names = None if rows.names is None else rows.names.take(to_arrow(items))
    parts = relabel(work, rows.parts, codes_for(items, len(rows.labels)))
    return Labelled(parts, rows.labels.take(to_arrow(items)), names)


def on_common_labels(work: Workspace, first: Labelled, second: Labelled) -> list[Labelled]:
    """Both under one numbering, in the order of the labels. The first one's names prevail."""
    used = [r.labels.filter(to_arrow(items_used(r.parts, len(r.labels)))) for r in (first, second)]
    used = [labels for labels in used if len(labels)] or used[:1]
    alike = used[0].type == used[-1].type
    labels = pc.unique(pa.concat_arrays(used if alike else list(map(as_text, used)))).sort()
    names = None
    if first.names is not None:
        names = pc.coalesce(*(_names_of(labels, rows) for rows in (first, second)), as_text(labels))
    return [
        Labelled(relabel(work, rows.parts, positions_in(labels, rows.labels)), labels, names)
        for rows in (first, second)
    ]


def share_labels(
    work: Coordinator, baskets: Baskets, labels: pa.Array
) -> tuple[Baskets, np.ndarray]:
    """The baskets with an item for each of these labels too, and each label's item.

    The integer 7 and the text `7` are one label.
    """
    own = baskets.labels
    size = 3 * (own.nbytes + labels.nbytes) + _LOOKUP_BYTES * len(labels) + 32 * len(own)
    work.reserve("matching labels", size, "Matching the labels of the itemsets")
    if own.type != labels.type:
        own, labels = as_text(own), as_text(labels)
    items = positions_in(own, labels)
    if len(unknown := np.flatnonzero(items == DROPPED)):
        items[unknown] = len(own) + np.arange(len(unknown))
        baskets, renumbered = _with_more(work, baskets, own, labels.take(to_arrow(unknown)))
        items = renumbered[items]
    work.reserve(
        "matching labels", baskets.labels.nbytes * (len(unknown) > 0), "Holding the labels"
    )
    return baskets, items


def relabel(work: Workspace, parts: Parts, codes: np.ndarray) -> Parts:
    """The same rows in the same parts, with `codes[item]` for each item, in order."""
    return work.map(_recoded, parts, work.put(Values(codes)))


def _recoded(work: Workspace, part: Stored[Sets], codes: Stored[Values]) -> Stored[Sets]:
    return work.put(recode(part.load(), codes.load().values))


def _names_of(labels: pa.Array, rows: Labelled) -> pa.Array:
    if rows.names is None:
        return pa.nulls(len(labels), pa.large_string())
    codes = positions_in(rows.labels, labels)
    valid = to_arrow(codes != DROPPED).buffers()[1]
    places = pa.Array.from_buffers(pa.uint32(), len(codes), [valid, pa.py_buffer(codes)])
    return as_text(rows.names.take(places))


def _with_more(
    work: Coordinator, baskets: Baskets, own: pa.Array, new: pa.Array
) -> tuple[Baskets, np.ndarray]:
    """The baskets with further labels, and the new numbers of the old items and of those."""
    labels = pa.concat_arrays([own, new])
    order = to_numpy(pc.sort_indices(labels))
    renumbered = codes_for(order, len(order))
    codes = np.append(renumbered[: len(own)], DROPPED)
    maps = {
        items: work.put(Values(codes.take(items.load().values, mode="clip") if items else codes))
        for items in {chunk.items for chunk in baskets.chunks}
    }
    names = baskets.names
    if names is not None:
        names = pa.concat_arrays([names, new.cast(names.type)]).take(to_arrow(order))
    more = dataclasses.replace(
        baskets,
        labels=labels.take(to_arrow(order)),
        item_counts=np.pad(baskets.item_counts, (0, len(new)))[order],
        chunks=[chunk._replace(items=maps[chunk.items]) for chunk in baskets.chunks],
        names=names,
    )
    return more, renumbered
