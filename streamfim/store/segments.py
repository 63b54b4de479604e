"""Baskets as tasks and stores keep them: under a numbering of the items of their own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.runtime.scratch import Stored
from streamfim.sets.rows import Parts
from streamfim.store.vocabulary import Vocabulary


class Ids(NamedTuple):
    """Basket `b` of a chunk has the id `text[offsets[b]:offsets[b + 1]]`."""

    offsets: np.ndarray
    text: np.ndarray


class Segment(NamedTuple):
    """Chunks that share a vocabulary of their own, so that tasks need no common table."""

    vocabulary: Stored[Vocabulary]
    chunks: Parts
    baskets_by_length: np.ndarray
    ids: Sequence[Stored[Ids]] = ()


def add_tallies(tallies: list[np.ndarray]) -> np.ndarray:
    """Sum arrays of unequal lengths."""
    total = np.zeros(max(map(len, tallies), default=1), np.int64)
    for tally in tallies:
        total[: len(tally)] += tally
    return total
