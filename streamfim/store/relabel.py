"""Carrying rows from one numbering of the items to another, by their labels."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED, codes_for, recode
from streamfim.sets.rows import Parts, Sets


class Labelled(NamedTuple):
    """Rows in which item `i` is `labels[i]`, shown with --item-name as `names[i]`."""

    parts: Parts
    labels: pa.Array
    names: pa.Array | None = None


def as_text(labels: pa.Array) -> pa.Array:
    """Labels in the type in which any two can be compared."""
    return labels.cast(pa.large_string())


def compacted(work: Workspace, rows: Labelled) -> Labelled:
    """The same rows with only the labels that they use."""
    items = _items_in(rows)
    names = None if rows.names is None else rows.names.take(to_arrow(items))
    parts = relabel(work, rows.parts, codes_for(items, len(rows.labels)))
    return Labelled(parts, rows.labels.take(to_arrow(items)), names)


def on_common_labels(work: Workspace, first: Labelled, second: Labelled) -> list[Labelled]:
    """Both under one numbering, in the order of the labels. The first one's names prevail."""
    used = [rows.labels.take(to_arrow(_items_in(rows))) for rows in (first, second)]
    used = [labels for labels in used if len(labels)] or used[:1]
    alike = used[0].type == used[-1].type
    labels = pc.unique(pa.concat_arrays(used if alike else list(map(as_text, used)))).sort()
    names = None
    if first.names is not None:
        names = pc.coalesce(*(_names_of(labels, rows) for rows in (first, second)), as_text(labels))
    return [
        Labelled(relabel(work, rows.parts, codes_among(rows.labels, labels)), labels, names)
        for rows in (first, second)
    ]


def codes_among(labels: pa.Array, others: pa.Array) -> np.ndarray:
    """For each label, its place among the others, or `DROPPED`."""
    # Only the shorter list is hashed, as the longer may be all that the budget holds.
    few, many = sorted([as_text(labels), as_text(others)], key=len)
    found = pc.index_in(many, value_set=few)
    in_many, in_few = to_numpy(pc.indices_nonzero(found.is_valid())), to_numpy(found.drop_null())
    own, other = (in_few, in_many) if len(labels) <= len(others) else (in_many, in_few)
    codes = np.full(len(labels), DROPPED)
    codes[own] = other
    return codes


def relabel(work: Workspace, parts: Parts, codes: np.ndarray) -> Parts:
    """The same rows in the same parts, with `codes[item]` for each item, in order."""
    return work.map(_recoded, parts, work.put(Values(codes)))


def _recoded(work: Workspace, part: Stored[Sets], codes: Stored[Values]) -> Stored[Sets]:
    return work.put(recode(part.load(), codes.load().values))


def _items_in(rows: Labelled) -> np.ndarray:
    used = np.zeros(len(rows.labels), bool)
    for part in rows.parts:
        used[part.load().items] = True
    return np.flatnonzero(used)


def _names_of(labels: pa.Array, rows: Labelled) -> pa.Array:
    if rows.names is None:
        return pa.nulls(len(labels), pa.large_string())
    codes = codes_among(labels, rows.labels)
    valid = to_arrow(codes != DROPPED).buffers()[1]
    places = pa.Array.from_buffers(pa.uint32(), len(codes), [valid, pa.py_buffer(codes)])
    return as_text(rows.names.take(places))
