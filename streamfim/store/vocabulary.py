"""Labels with their counts, and merging those that the tasks found."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.runtime.arrays import to_numpy
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.jit import kernel, signed
from streamfim.runtime.scratch import Stored, Values
from streamfim.sets.labels import LabelTable, Texts, text_key
from streamfim.sets.recode import DROPPED

# An item's count, its place in the order of the labels, and that order's inverse.
_BYTES_PER_ITEM = 24
_ONE_IN, _SPREAD = 128, np.uint64(0xD6E8FEB86659FD93)


class Vocabulary(NamedTuple):
    """Code `c` is the label `text[offsets[c]:offsets[c + 1]]`, found in `counts[c]` baskets."""

    offsets: np.ndarray
    text: np.ndarray
    counts: np.ndarray


class Merged(NamedTuple):
    """The labels in the order first seen, as bytes, and each vocabulary's codes for them."""

    labels: pa.Array
    counts: np.ndarray
    codes: list[Stored[Values]]


def merge_vocabularies(
    work: Coordinator, vocabularies: Sequence[Stored[Vocabulary]], noun: str = "labels"
) -> Merged:
    """Labels with no count are dropped. It reserves the memory under the name `noun`."""
    most_text = min(sum(each.size("text") for each in vocabularies), work.budget.limit)
    table, counts, all_codes = LabelTable(most_text), np.zeros(0, np.int64), []
    unread = sum(vocabulary.size("counts") for vocabulary in vocabularies)
    for vocabulary in vocabularies:
        offsets, text, own_counts = vocabulary.load()
        used = np.flatnonzero(own_counts)
        known = len(table)
        codes = np.full(len(own_counts), DROPPED)
        codes[used] = table.code(Texts(text, offsets[used], offsets[used + 1]))
        counts.resize(len(table), refcheck=False)
        np.add.at(counts, codes[used], own_counts[used])
        all_codes.append(work.put(Values(codes)))
        unread -= len(codes)
        if len(table) == known:
            continue
        text_bytes = table.labels().buffers()[2].size
        _require_room(
            work, noun, len(table), text_bytes, unread * (len(table) - known) / max(1, len(codes))
        )
        work.reserve(noun, _peak_bytes(len(table), text_bytes), f"Holding the {noun}")
    return Merged(table.labels(), counts, all_codes)


def as_text(labels: pa.Array) -> pa.Array:
    """Labels in the type in which any two can be compared."""
    return labels.cast(pa.large_string())


def in_label_order(labels: pa.Array, integers: bool) -> tuple[pa.Array, np.ndarray]:
    """Merged labels as sorted text or integers, and where each of those was before."""
    labels = as_text(labels)
    labels = labels.cast(pa.int64()) if integers else labels
    order = pc.sort_indices(labels)
    return labels.take(order), to_numpy(order)


def positions_in(labels: pa.Array, wanted: pa.Array) -> np.ndarray:
    """Where each wanted label is among distinct ones, or `DROPPED`. They are compared as text."""
    labels, wanted = as_text(labels), as_text(wanted)
    places = None
    if len(wanted) < len(labels):  # Hash only the shorter list: the longer may fill the budget.
        places = pc.indices_nonzero(pc.is_in(labels, wanted))
        labels = labels.take(places)
    found = pc.index_in(wanted, labels)
    found = found if places is None else places.take(found)
    positions = np.full(len(wanted), DROPPED)
    positions[to_numpy(pc.indices_nonzero(found.is_valid()))] = to_numpy(found.drop_null())
    return positions


class LabelGauge:
    """Estimates the distinct labels from a sample of their hashes, to refuse too many early."""

    def __init__(self, work: Coordinator) -> None:
        self._work = work
        self._unsampled: list[Stored[Vocabulary]] = []
        self._sample: set[int] = set()
        self._labels = self._text_bytes = 0

    def check(self, vocabularies: list[Stored[Vocabulary]], share_read: float) -> None:
        """Take more vocabularies, and refuse if those so far clearly cannot be merged."""
        self._unsampled += vocabularies
        self._labels += sum(each.size("counts") for each in vocabularies)
        self._text_bytes += sum(each.size("text") for each in vocabularies)
        if _peak_bytes(self._labels, self._text_bytes) <= self._work.budget.reservable:
            return
        share_new = 0.0
        while self._unsampled:
            offsets, text, counts = self._unsampled.pop(0).load()
            hashes = hashes_of(Texts(text, offsets[:-1], offsets[1:]))[counts > 0]
            sampled = set(hashes[hashes * _SPREAD < 2**64 // _ONE_IN].tolist())
            share_new = len(sampled - self._sample) / len(sampled) if sampled else share_new
            self._sample |= sampled
        distinct = _ONE_IN * len(self._sample)
        # The estimate may be some standard errors off, either way.
        error = 5 * _ONE_IN * math.isqrt(len(self._sample))
        surely = max(0, distinct - error)
        to_come = 2 * error + share_new * self._labels * max(0, 1 / share_read - 1)
        _require_room(
            self._work, "labels", surely, self._text_bytes * surely // self._labels, to_come
        )


def hashes_of(texts: Texts) -> np.ndarray:
    """A number for each text, which is the same for equal ones and hardly ever for others."""
    hashes = np.empty(len(texts.starts), np.uint64)
    _hash_each(texts, hashes)
    return hashes


def _require_room(
    work: Coordinator, noun: str, count: int, text_bytes: int, to_come: float
) -> None:
    """Refuse so many labels if they do not fit, naming the budget for those to come too."""
    reserved = work.budget.reserved[noun]
    if _peak_bytes(count, text_bytes) - reserved > work.budget.reservable:
        expected = count + int(to_come)
        needed = _peak_bytes(expected, text_bytes * expected // max(1, count))
        work.budget.require(needed - reserved, f"Holding about {expected:,} distinct {noun}")


def _peak_bytes(labels: int, text_bytes: int) -> int:
    """What it takes to collect and then sort so many labels."""
    sorting = 2 * (text_bytes + 8 * labels)
    return max(LabelTable.peak_bytes(labels, text_bytes), sorting) + _BYTES_PER_ITEM * labels


@kernel
def _hash_each(texts: Texts, hashes: np.ndarray) -> None:
    for text in range(len(hashes)):
        hashes[text] = text_key(texts.data, signed(texts.starts[text]), signed(texts.stops[text]))
