"""Reading the rows of any table in any layout: filter them, find their items, note their ids."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cells.cleaning import BadCellError, as_bytes, is_filled, joined, truths
from streamfim.readers.cells.coding import Coder, grouped_by_row
from streamfim.readers.layouts.filters import Filter
from streamfim.readers.layouts.kinds import Entries, Layout
from streamfim.readers.source import Coded
from streamfim.readers.tables.table import Part, Rows, flat_column
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets


@dataclass(frozen=True)
class Roles:
    """What the columns of a table are for. In a text file, a label holds no line break."""

    layout: Layout
    ids: tuple[int, ...]
    name: int | None
    filters: tuple[Filter, ...]
    is_text: bool

    @property
    def used(self) -> list[int] | None:
        """The columns to read, or None for all."""
        if self.layout.item is None:
            return None
        numbers = {self.layout.item, *self.ids, self.name, *(each.column for each in self.filters)}
        return sorted(number for number in numbers if number is not None)


@dataclass(frozen=True)
class TablePiece:
    """Some rows of a table."""

    part: Part
    roles: Roles

    @property
    def size(self) -> int:
        """About how many bytes it has to work through."""
        return self.part.size

    def read(self, work: Workspace, coder: Coder) -> Iterator[Coded]:
        """Yield the baskets of each block, or with ids, its rows."""
        for rows in filter(len, self.part.rows(work)):
            try:
                coded = self._code(rows, coder)
            except BadCellError as error:
                raise rows.explain(error) from None
            yield coded

    def _code(self, rows: Rows, coder: Coder) -> Coded:
        kept = np.ones(len(rows), bool)
        for each in self.roles.filters:
            kept = _leave_out(kept, each.met(rows, kept), each.cause, coder)
        if not self.roles.ids:
            offsets, codes = self._items(rows, kept, coder)
            raw = Sets(offsets[np.append(True, kept)], codes, np.ones(kept.sum(), np.int64))
            return Coded(coder.baskets(raw, self._clean, keep_empty=True))
        ids, has_id, bounds = self._ids(rows, kept, coder)
        if not has_id.all():
            kept = _leave_out(kept, np.repeat(has_id, np.diff(bounds)), "with no basket id", coder)
            ids, bounds = ids.filter(to_arrow(has_id)), bounds[np.append(has_id, True)]
        offsets, codes = self._items(rows, kept, coder)
        # Rows that a filter dropped still go to be grouped, to count the baskets that they cost.
        raw = Sets(offsets[bounds], codes, kept[bounds[:-1]].astype(np.int64))
        return Coded(coder.rows(raw, self._clean), ids)

    def _items(self, rows: Rows, kept: np.ndarray, coder: Coder) -> tuple[np.ndarray, np.ndarray]:
        """The offsets and raw codes of each row's items. Only those that are kept have any."""
        layout = self.roles.layout
        if self.roles.name is not None and layout.item is not None:
            items, names = (flat_column(rows, n) for n in (layout.item, self.roles.name))
            mask = to_arrow(kept)
            coder.names.add(items.filter(mask), names.filter(mask), layout.cleaner)
        return grouped_by_row(*_together(list(layout.entries(rows, kept, coder))), len(rows))

    def _ids(
        self, rows: Rows, kept: np.ndarray, coder: Coder
    ) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """For each stretch of rows with one id and one fate: the id, if it has one, its bounds."""
        columns = [flat_column(rows, number) for number in self.roles.ids]
        same = kept[1:] == kept[:-1]
        for column in columns:
            same &= column.null_count < len(column) and truths(pc.equal(column[1:], column[:-1]))
        bounds = np.flatnonzero(np.concatenate([[True], ~same, [True]]))
        if 2 * len(bounds) < len(rows):
            columns = [column.take(to_arrow(bounds[:-1])) for column in columns]
        else:
            bounds = np.arange(len(rows) + 1)
        clean = self.roles.layout.cleaner.keeping_case()
        columns = [clean(as_bytes(column)) for column in columns]
        if not clean.decimal:
            for number, column in enumerate(columns):
                coder.note_ids(number, column)
        has_id = np.logical_and.reduce([is_filled(column) for column in columns])
        return joined(*columns) if len(columns) > 1 else columns[0], has_id, bounds

    def _clean(self, cells: pa.Array) -> pa.Array:
        labels = self.roles.layout.cleaner(cells)
        if self.roles.is_text and len(broken := labels.filter(pc.match_substring(labels, "\n"))):
            raise BadCellError(
                broken[0].as_py().encode(),
                "a label holds a line break. Remove it, or close the quote before it.",
            )
        return labels


def _leave_out(kept: np.ndarray, met: np.ndarray, cause: str, coder: Coder) -> np.ndarray:
    left = kept & met
    coder.left_out["row", cause] += int(np.count_nonzero(kept) - np.count_nonzero(left))
    return left


def _together(found: list[Entries]) -> Entries:
    none = Entries(np.empty(0, np.uint32), np.empty(0, np.uint32))
    return (
        found[0]
        if len(found) == 1
        else Entries(*map(np.concatenate, zip(none, *found, strict=True)))
    )
