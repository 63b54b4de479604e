"""Reading a source once, into segments of clean baskets."""

from collections.abc import Callable
from typing import Any, NamedTuple

from streamfim.query.reading import Reading
from streamfim.query.wording import counted
from streamfim.readers.coding import LeftOut
from streamfim.readers.opening import open_source
from streamfim.readers.source import Source
from streamfim.readers.texts import EVERYTHING
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored
from streamfim.store.grouping import Target, rebuild
from streamfim.store.segments import Segment, scan
from streamfim.store.vocabulary import Vocabulary, end_to_end, merge_vocabularies


class Ingested(NamedTuple):
    """The baskets of a source, the tallies of their items' names, and words for the summary."""

    segments: list[Segment]
    integers: bool
    names: list[Stored[Vocabulary]]
    read_as: list[str]
    left_out: list[str]


def ingest(
    work: Coordinator,
    source: Any,
    reading: Reading,
    keep_ids: bool = False,
    part: range | None = None,
    adapt: Callable[[Source], Source] = lambda opened: opened,
) -> Ingested:
    """Read a source, or `part` of the bytes of a text. `adapt` may change the pieces to read."""
    opened = adapt(open_source(work, source, reading, EVERYTHING if part is None else part))
    scanned = scan(work, opened)
    segments = [each.segment for each in scanned if each.segment.chunks]
    names = [tally for each in scanned for tally in each.names]
    integers = bool(scanned) and all(each.integers for each in scanned)
    left_out = sum((each.left_out for each in scanned), LeftOut())
    longest = max((len(segment.baskets_by_length) - 1 for segment in segments), default=0)
    if any(each.runs for each in scanned) or longest > (reading.max_basket_size or longest):
        labels, counts, codes = merge_vocabularies(work, [e.segment.vocabulary for e in scanned])
        target = Target(len(labels), reading.max_basket_size, keep_ids)
        stored = work.put(Vocabulary(*end_to_end(labels), counts))
        del labels, counts
        work.reserve("labels", 0, "")
        segment, dropped = rebuild(work, scanned, codes, stored, target)
        segments, left_out = [segment], left_out + dropped
    words = [f"{counted(count, noun)} {cause}" for (noun, cause), count in left_out.items()]
    return Ingested(segments, integers, names, opened.read_as, words)
