"""Giving baskets and a result that was made elsewhere one numbering of their items."""

import dataclasses

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Values
from streamfim.sets.recode import DROPPED, codes_for
from streamfim.store.baskets import Baskets
from streamfim.store.relabel import codes_among

# What Arrow takes to look a label up, beside its text.
_LOOKUP_BYTES = 96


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
        own, labels = own.cast(pa.large_string()), labels.cast(pa.large_string())
    items = codes_among(labels, own)
    if len(unknown := np.flatnonzero(items == DROPPED)):
        items[unknown] = len(own) + np.arange(len(unknown))
        baskets, renumbered = _with_more(work, baskets, own, labels.take(to_arrow(unknown)))
        items = renumbered[items]
    work.reserve(
        "matching labels", baskets.labels.nbytes * (len(unknown) > 0), "Holding the labels"
    )
    return baskets, items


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
