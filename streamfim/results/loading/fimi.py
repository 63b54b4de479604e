"""FIMI's text as a table of itemsets: `milk bread (12)` on each line, with or without the count."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cells.cleaning import truths
from streamfim.readers.tables.batches import BatchRows
from streamfim.readers.tables.table import Rows, Table
from streamfim.readers.text.blocks import Block, Span
from streamfim.readers.text.texts import Text
from streamfim.runtime.arrays import as_texts, starts_of, to_arrow, to_numpy
from streamfim.runtime.workspace import Workspace

# What a spreadsheet saves as .txt is a table with tabs.
_HEADER = re.compile(rb'(?im)(^|[\t,;])"?(items|antecedent)"?[\t,;]')


def is_fimi(text: Text) -> bool:
    """Is it named .txt, and without the header of a result?"""
    return text.suffix == ".txt" and not _HEADER.search(text.head)


def fimi_table(work: Workspace, text: Text) -> Table:
    """Its columns are `items` and `count`, which is 0 where a line has none."""

    def parts(numbers: object) -> Iterator[_Lines]:
        return map(_Lines, text.spans(work, 0))

    return Table(text.name, "FIMI text", ["items", "count"], list, parts)


@dataclass(frozen=True)
class _Lines:
    span: Span

    @property
    def size(self) -> int:
        return self.span.size

    def rows(self, work: Workspace) -> Iterator[Rows]:
        return map(_rows_of, self.span.blocks(work))


def _rows_of(block: Block) -> Rows:
    text = block.data[: block.size]
    bounds = np.append(0, np.flatnonzero((text == ord("\n")) | (text == ord("\r"))) + 1)
    lines = pc.ascii_trim_whitespace(as_texts(bounds, text))
    if pc.any(pc.match_substring(lines, " -> ")).as_py():
        raise ValueError("rules in FIMI text lack the counts of their sides")
    # A line of only a count is the empty set, which other miners report.
    kept = ~truths(pc.match_substring_regex(lines, r"^(\(\d+\))?$"))
    batch = _itemsets(pc.ascii_split_whitespace(lines.filter(to_arrow(kept))))
    return BatchRows(batch, range(2), block.name, lambda row: block.place(bounds[:-1][kept][row]))


def _itemsets(lines: pa.ListArray) -> pa.RecordBatch:
    """Take each line's count from the end of its words."""
    words, offsets = lines.values, to_numpy(lines.offsets)
    last = words.take(to_arrow(offsets[1:] - 1))
    counted = truths(pc.match_substring_regex(last, r"^\(\d+\)$"))
    counts, is_item = np.zeros(len(lines), np.int64), np.ones(len(words), bool)
    counts[counted] = to_numpy(pc.ascii_trim(last.filter(to_arrow(counted)), "()").cast(pa.int64()))
    is_item[offsets[1:][counted] - 1] = False
    starts, items = to_arrow(offsets - starts_of(counted)), words.filter(to_arrow(is_item))
    return pa.record_batch(
        {"items": pa.LargeListArray.from_arrays(starts, items), "count": to_arrow(counts)}
    )
