"""A sample of the baskets, spread over all of them and just large enough for a threshold."""

import math
from typing import NamedTuple

import numpy as np

from streamfim.runtime.budget import MB
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import lengths_of, where
from streamfim.store.baskets import Baskets, Chunk
from streamfim.store.segments import add_tallies

# An input up to this size is taken whole, and its figures are exact.
WHOLE_BYTES = 16 * MB
SMALLEST_SAMPLE_BYTES = 3 * MB
_LARGEST_SAMPLE_BYTES = 64 * MB
_SMALLEST_SHARE = 0.005
_LARGEST_SHARE = 0.2
# What the threshold should come to in the sample, and the least that says anything.
_WANTED_COUNT = 5
LEAST_COUNT = 4


class Sample(NamedTuple):
    """A `share` of the baskets. `seen` are all that were read, which are `seen_share` of them."""

    baskets: Baskets
    share: float
    seen: Baskets
    seen_share: float
    is_of_store: bool = False

    @property
    def total(self) -> int:
        """The number of baskets in the source."""
        return self._rounded(self.seen.count / self.seen_share)

    @property
    def items(self) -> int:
        """The number of distinct items in the source, by Chao's estimate of those not seen."""
        counts, share = self.seen.item_counts, self.seen_share
        once, twice = (int(np.count_nonzero(counts == times)) for times in (1, 2))
        unseen = once**2 / (2 * twice + once * share / (1 - share)) if once and share < 1 else 0
        return self._rounded(len(counts) + unseen)

    def _rounded(self, figure: float) -> int:
        return int(figure if self.seen_share == 1 else float(f"{figure:.3g}"))


def share_for(size: int, min_count: int | None) -> float:
    """The share to take of so many bytes of baskets."""
    if size <= WHOLE_BYTES:
        return 1.0
    wanted = max(_WANTED_COUNT / (min_count or math.inf), _SMALLEST_SHARE)
    return max(
        min(wanted, _LARGEST_SHARE, _LARGEST_SAMPLE_BYTES / size), SMALLEST_SAMPLE_BYTES / size
    )


def sample_of(work: Workspace, baskets: Baskets, min_count: int | None) -> Sample:
    """Draw from baskets that were all read."""
    share = share_for(sum(chunk.loaded_bytes for chunk in baskets.chunks), min_count)
    if share == 1:
        return Sample(baskets, 1.0, baskets, 1.0)
    with work.step("sample", scans=1):
        chunks, tallies = [], []
        counts = np.zeros_like(baskets.item_counts)
        for chunk, lengths in work.stream(_draw, enumerate(baskets.chunks), share):
            chunks.append(chunk)
            tallies.append(lengths)
        identity = np.arange(len(counts), dtype=np.uint32)
        for chunk in chunks:
            sets = chunk.load(identity, 0)
            np.add.at(counts, sets.items, np.repeat(sets.counts, lengths_of(sets)))
    drawn = Baskets(baskets.labels, counts, add_tallies(tallies), chunks)
    return Sample(drawn, max(drawn.count, 1) / baskets.count, baskets, 1.0)


def _draw(work: Workspace, job: tuple[int, Chunk], share: float) -> tuple[Chunk, np.ndarray]:
    """At random, as every n-th basket could fall in step with the input."""
    seed, chunk = job
    sets = chunk.baskets.load()
    drawn = where(sets, np.random.default_rng(seed).random(len(sets.counts)) < share)
    return Chunk(work.put(drawn), chunk.items), np.bincount(lengths_of(drawn))
