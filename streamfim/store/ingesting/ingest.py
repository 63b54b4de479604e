"""Reading a source once, into segments of clean baskets."""

from collections.abc import Callable
from typing import Any, NamedTuple

from streamfim.query.reading import Reading
from streamfim.query.wording import counted
from streamfim.readers.cells.cleaning import end_to_end
from streamfim.readers.cells.coding import LeftOut, Spellings
from streamfim.readers.opening import open_source
from streamfim.readers.source import Source
from streamfim.readers.text.texts import EVERYTHING
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored
from streamfim.sets.recode import DROPPED
from streamfim.store.ingesting.grouping import Target, rebuild
from streamfim.store.ingesting.lookalikes import refuse_respelled_ids
from streamfim.store.ingesting.lookups import by_level, find_levels, names_by_level, read_lookup
from streamfim.store.ingesting.scanning import scan
from streamfim.store.segments import Segment
from streamfim.store.vocabulary import Vocabulary, merge_vocabularies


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
    lookup = read_lookup(work, reading)
    opened = adapt(open_source(work, source, lookup.reading, EVERYTHING if part is None else part))
    scanned = scan(work, opened)
    work.scratch.count(read=opened.size)
    refuse_respelled_ids(sum((each.id_spellings for each in scanned), Spellings()))
    segments = [each.segment for each in scanned if each.segment.chunks]
    names = [tally for each in scanned for tally in each.names] + (lookup.names or [])
    integers = lookup.levels is None and bool(scanned) and all(each.integers for each in scanned)
    left_out = sum((each.left_out for each in scanned), LeftOut())
    longest = max((len(segment.baskets_by_length) - 1 for segment in segments), default=0)
    too_long = longest > (reading.max_basket_size or longest)
    if too_long or lookup.levels is not None or any(each.runs for each in scanned):
        merged = merge_vocabularies(work, [each.segment.vocabulary for each in scanned])
        if lookup.levels is not None:
            levels = find_levels(work, merged.labels, lookup.levels, reading)
            names = names and names_by_level(work, merged.labels, levels, names)
            left_out["item", f"with no {reading.level}"] = int((levels.codes == DROPPED).sum())
            merged = by_level(work, merged, levels)
        target = Target(len(merged.labels), reading.max_basket_size, keep_ids)
        labels, codes = (
            work.put(Vocabulary(*end_to_end(merged.labels), merged.counts)),
            merged.codes,
        )
        del merged
        work.reserve("labels", 0, "Grouping")
        segment, dropped = rebuild(work, scanned, codes, labels, target)
        segments, left_out = [segment], left_out + dropped
    words = [f"{counted(count, noun)} {cause}" for (noun, cause), count in left_out.items()]
    return Ingested(segments, integers, names, opened.read_as, words)
