"""The most frequent name of each item."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cells.cleaning import end_to_end, joined
from streamfim.readers.cells.names import Pairs
from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.store.vocabulary import Vocabulary, as_text, merge_vocabularies, positions_in

_PARTS, _FEWEST_AT_ONCE = 8, 1 << 16


def put_pairs(work: Workspace, pairs: Pairs) -> Stored[Vocabulary]:
    """Keep a tally of names, as a vocabulary whose labels are an item joined to a name."""
    return work.put(Vocabulary(*end_to_end(joined(pairs.items, pairs.names)), pairs.counts))


def merge_pairs(work: Coordinator, tallies: Sequence[Stored[Vocabulary]], noun: str) -> Pairs:
    """The distinct pairs of all the tallies. It reserves the memory under the name `noun`."""
    merged = merge_vocabularies(work, tallies, noun)
    work.reserve(noun, 3 * merged.labels.nbytes, f"Holding the {noun}")  # Also parted, and indexed.
    return Pairs.parted(merged.labels, merged.counts)


def choose_names(
    work: Coordinator, labels: pa.Array, tallies: Sequence[Stored[Vocabulary]]
) -> pa.Array:
    """By item, its most frequent name, or of several the first in order, or else its label."""
    items, names, counts = merge_pairs(work, tallies, "names")
    labels = as_text(labels)
    # Hashing takes twice the size of the text, so it is done for a part of the items at a time.
    step = len(items) // _PARTS + _FEWEST_AT_ONCE
    owners = np.empty(len(items), np.uint32)
    for start in range(0, len(items), step):
        owners[start : start + step] = positions_in(labels, items[start : start + step])
    del items
    order = to_numpy(pc.sort_indices(names))
    order = order[np.argsort(-counts[order], kind="stable")]
    named, firsts = np.unique(owners[order], return_index=True)
    chosen = np.arange(len(labels)) + len(names)
    chosen[named[named != DROPPED]] = order[firsts[named != DROPPED]]
    names = pa.concat_arrays([names.cast(labels.type), labels]).take(to_arrow(chosen))
    work.reserve("names", names.nbytes, "Holding the names")
    return names
