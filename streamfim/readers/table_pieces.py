"""Reading the rows of any table in any layout: filter them, find their items, note their ids."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cleaning import BadCellError, as_bytes, is_filled, joined
from streamfim.readers.coding import Coder, grouped_by_row
from streamfim.readers.filters import Filter
from streamfim.readers.layouts import Entries, Layout
from streamfim.readers.source import Coded
from streamfim.readers.tables import Part, Rows, flat_column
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
        layout, kept = self.roles.layout, np.ones(len(rows), bool)
        for each in self.roles.filters:
            kept = _leave_out(kept, each.met(rows, kept), each.cause, coder)
        ids = None
        if self.roles.ids:
            ids, has_id = self._ids(rows)
            kept = _leave_out(kept, has_id, "with no basket id", coder)
        if self.roles.name is not None and layout.item is not None:
            items, names = (
                flat_column(rows, n).filter(to_arrow(kept)) for n in (layout.item, self.roles.name)
            )
            coder.names.add(items, names, layout.cleaner)
        offsets, codes = grouped_by_row(
            *_together(list(layout.entries(rows, kept, coder))), len(rows)
        )
        # A row that a filter dropped still goes to be grouped, to count the baskets that it cost.
        passed = kept if ids is None else has_id
        if not passed.all():
            offsets, kept = offsets[np.append(True, passed)], kept[passed]
            ids = ids if ids is None else ids.filter(to_arrow(passed))
        raw = Sets(offsets, codes, kept.astype(np.int64))
        if ids is None:
            return Coded(coder.baskets(raw, self._clean, keep_empty=True))
        return Coded(coder.rows(raw, self._clean), ids)

    def _ids(self, rows: Rows) -> tuple[pa.Array, np.ndarray]:
        clean = self.roles.layout.cleaner.keeping_case()
        columns = [clean(as_bytes(flat_column(rows, number))) for number in self.roles.ids]
        has_id = np.logical_and.reduce([is_filled(column) for column in columns])
        return joined(*columns) if len(columns) > 1 else columns[0], has_id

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
