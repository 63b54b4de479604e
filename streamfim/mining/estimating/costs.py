"""The pair counter, memory and scratch disk that a run would need."""

from typing import NamedTuple

import numpy as np

from streamfim.counting.pairs import PairPlan, plan_pairs
from streamfim.counting.triangular import cell_bytes
from streamfim.mining.estimating.curve import Point
from streamfim.mining.estimating.sample import Sample
from streamfim.mining.estimating.trial import Trial
from streamfim.runtime.budget import MB
from streamfim.runtime.coordinator import Coordinator
from streamfim.sets.labels import LabelTable

# Stored, with narrow integers: a triple, and a basket or an itemset apart from its items.
_TRIPLE_BYTES = 5
_ROW_BYTES = 5
# The result exists as families, as itemsets, as these are scattered for the sort, and sorted.
_RESULT_COPIES = 4
# What a task's buffers come to when memory is plentiful, beside its triangular matrix.
_BUFFER_BYTES = 56 * MB


class Costs(NamedTuple):
    """Estimates for one threshold."""

    frequent_items: int
    pairs: PairPlan
    label_bytes: int
    memory_bytes: int
    scratch_bytes: int


def costs_at(
    work: Coordinator, sample: Sample, point: Point, trial: Trial | None, counter: str
) -> Costs:
    """Scale up the records of a trial, and add the pair counters and the result."""
    counts = np.round(sample.seen.item_counts / sample.seen_share).astype(np.int64)
    counts = -np.sort(-counts[(counts >= point.min_count) & (counts < sample.total)])
    pairs = plan_pairs(counts, sample.total, counter, work.memory)
    dense = counts[: pairs.dense_rows]
    matrix = int(np.arange(len(dense)) @ cell_bytes(dense))
    # Each chunk has triples of its own, so a pair that is rare is stored whenever it occurs.
    occurrences = counts / max(sample.total, 1) * (np.cumsum(counts) - counts)
    counters = work.workers * matrix + occurrences[pairs.dense_rows :].sum() * _TRIPLE_BYTES

    item_bytes, rows = np.min_scalar_type(sample.items).itemsize, sample.total * _ROW_BYTES
    occurring = sample.seen.item_counts.sum() / sample.seen_share
    chunks = 0 if sample.is_of_store else rows + occurring * item_bytes
    ranked = rows + counts.sum() * np.min_scalar_type(len(counts)).itemsize
    scanned = trial.record_bytes / sample.share if trial else ranked
    length = trial.mean_length if trial else 0
    result = point.itemsets * (_ROW_BYTES + max(length, 1) * item_bytes) * _RESULT_COPIES
    records = chunks + max(ranked + counters, scanned, result)

    budget, (labels, collecting) = work.budget, _label_bytes(sample)
    held = min(records, budget.held_limit)
    buffers = min(work.workers * _BUFFER_BYTES, records) + work.workers * matrix
    tasks = min(buffers, work.workers * work.allowance)
    memory = min(budget.floor + labels + held + tasks, budget.limit)
    return Costs(len(counts), pairs, collecting, int(memory), int(records - held))


def _label_bytes(sample: Sample) -> tuple[int, int]:
    """What the labels of the whole source take with their counts, and while they are collected."""
    items, seen = sample.items, sample.seen.labels
    labels = seen.nbytes * items // max(1, len(seen))
    return labels + 8 * items, LabelTable.peak_bytes(items, labels) + 16 * items
