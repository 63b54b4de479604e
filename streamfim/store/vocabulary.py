"""Labels with their counts, and merging those that the tasks found."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.sets.labels import LabelTable, Texts, texts_of
from streamfim.sets.recode import DROPPED

# An item's count, its place in the order of the labels, and that order's inverse.
_BYTES_PER_ITEM = 24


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
    table, counts, all_codes = LabelTable(), np.zeros(0, np.int64), []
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
        # A refusal names the budget for all the labels, supposing that new ones keep coming.
        expected = len(table) + unread * (len(table) - known) // max(1, len(codes))
        if _peak_bytes(table, len(table)) > work.budget.reservable + work.budget.reserved[noun]:
            purpose = f"Holding about {expected:,} distinct {noun}"
            work.reserve(noun, _peak_bytes(table, expected), purpose)
        work.reserve(noun, _peak_bytes(table, len(table)), f"Holding the {noun}")
    return Merged(table.labels(), counts, all_codes)


def positions_in(labels: pa.Array, wanted: pa.Array) -> np.ndarray:
    """Where each wanted text is among distinct labels, or `DROPPED`."""
    table = LabelTable()
    table.code(texts_of(labels))
    codes = table.code(texts_of(wanted))
    codes[codes >= len(labels)] = DROPPED
    return codes


def _peak_bytes(table: LabelTable, labels: int) -> int:
    """What it takes to collect and then sort so many labels like those in the table."""
    text = table.labels().buffers()[2].size * labels // max(1, len(table))
    sorting = 2 * (text + 8 * labels)
    return max(LabelTable.peak_bytes(labels, text), sorting) + _BYTES_PER_ITEM * labels
