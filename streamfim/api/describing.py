"""Describing a source."""

import dataclasses
from typing import Any

import numpy as np

from streamfim.api.reading import read_baskets
from streamfim.api.run import Run
from streamfim.query.options import refuse_unknown
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources

TOP_ITEMS = 10


@dataclasses.dataclass(frozen=True)
class Info:
    """How a source was read, and what it holds. Only a store has `batches`.

    >>> info([["milk", "bread"], ["milk"]]).top_items
    [{'item': 'milk', 'count': 2}, {'item': 'bread', 'count': 1}]
    """

    read_as: list[str]
    baskets: int
    items: int
    lengths: dict[str, float]
    top_items: list[dict[str, Any]]
    notes: list[str]
    batches: list[dict[str, Any]] | None


def info(source: Any, **options: Any) -> Info:
    """Read a source as `mine` would, and describe it.

    >>> described = info([["milk", "bread"], ["milk"]])
    >>> described.baskets, described.items, described.lengths["mean"]
    (2, 2, 1.5)
    """
    refuse_unknown(options, Reading, Resources)
    run = Run(source, options)
    with run.working():
        baskets = read_baskets(run, source)
    tally, counts = baskets.baskets_by_length, baskets.item_counts
    lengths = {
        "min": int(np.argmax(tally > 0)),
        "median": int(np.searchsorted(np.cumsum(tally), baskets.count / 2)),
        "mean": int(counts.sum()) / max(1, baskets.count),
        "max": len(tally) - 1,
    }
    top = np.argsort(-counts, kind="stable")[:TOP_ITEMS]
    top_items = [{"item": baskets.labels[item].as_py(), "count": int(counts[item])} for item in top]
    if baskets.names is not None:
        for each, item in zip(top_items, top, strict=True):
            each["name"] = baskets.names[item].as_py()
    notes = [line for line in run.summary if not line.startswith("Read ")]
    return Info(run.read_as, baskets.count, len(counts), lengths, top_items, notes, run.batches)
