"""What the tests of readers share: a source's baskets as Python's sets, and its refusal."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from streamfim import StreamfimError
from streamfim.api.reading import read_baskets
from streamfim.api.run import Run


class Read:
    """A source as the miners get it."""

    def __init__(self, source, **options):
        run = Run(source, options)
        with run.working():
            found = read_baskets(run, source)
        labels = found.labels.to_pylist()
        self.in_order = []
        for chunk in found.chunks:
            sets = chunk.load(np.arange(len(labels) + 1, dtype=np.uint32), 0)
            rows = np.split(sets.items, sets.offsets[1:-1])
            self.in_order += [[labels[item] for item in row] for row in rows]
        self.baskets = bag(self.in_order)
        self.summary = " ".join(run.summary)
        self.names = found.names and dict(zip(labels, found.names.to_pylist(), strict=True))
        counts = Counter(item for basket in self.in_order for item in basket)
        assert dict(zip(labels, found.item_counts, strict=True)) == counts
        tally = {length: count for length, count in enumerate(found.baskets_by_length) if count}
        assert tally == Counter(map(len, self.in_order))


def bag(baskets):
    """Baskets in no order."""
    return Counter(map(frozenset, baskets))


def saved(text, name="data.csv", encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return name


def refusal(source, **options):
    with pytest.raises(StreamfimError) as caught:
        Read(source, **options)
    return caught.value
