"""What every result can do: be counted, iterated, shown, converted and written."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from streamfim.api.results.change_options import check_changes
from streamfim.api.run import Run
from streamfim.query.changes import Changes
from streamfim.query.options import refuse_unknown
from streamfim.query.output import Output
from streamfim.results import display
from streamfim.results.objects import named_rows
from streamfim.results.table import Table
from streamfim.results.writing.output import write


class Result:
    """Rows in memory while the budget has room, and otherwise in scratch files that go with it."""

    _row_name: str

    def __init__(self, run: Run, table: Table) -> None:
        self._run, self._table = run, table

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Any]:
        """Yield each row as a named tuple."""
        return named_rows(self._table, self._row_name)

    def __repr__(self) -> str:
        return display.as_text(self._table)

    def _repr_html_(self) -> str:
        return display.as_html(self._table)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        batches = self._table.batches(self._run.work)
        reader = pa.RecordBatchReader.from_batches(self._table.schema, batches)
        return reader.__arrow_c_stream__(requested_schema)

    @property
    def baskets(self) -> int:
        """The number of baskets that were mined.

        >>> streamfim.mine([["milk"], []], min_count=1).baskets
        2
        """
        return self._table.baskets

    @property
    def profile(self) -> dict[str, Any]:
        """The time, memory and disk of each step so far.

        >>> streamfim.mine([["milk"]], min_count=1).profile["steps"][0]["name"]
        'ingest'
        """
        return self._run.work.profile.to_dict()

    @property
    def summary(self) -> list[str]:
        """How the input was read, and what was left out.

        >>> streamfim.mine([["milk"]], min_count=1).summary[0]
        'Read 1 basket with 1 distinct item: baskets from Python.'
        """
        return [*self._run.summary, *self._table.about.get("notes", [])]

    def to_arrow(self) -> pa.Table:
        """All the rows, in memory and outside the budget.

        >>> streamfim.mine([["milk"]], min_count=1).to_arrow().to_pylist()
        [{'items': ['milk'], 'length': 1, 'count': 1, 'support': 1.0}]
        """
        with self._run.working() as work:
            batches = self._table.encoded(work, self._table.to_batch)
            return pa.Table.from_batches(batches, self._table.schema)

    def to_pandas(self) -> Any:
        """All the rows as a data frame, in memory and outside the budget.

        >>> streamfim.mine([["milk"]], min_count=1).to_pandas().shape
        (1, 4)
        """
        return self.to_arrow().to_pandas()

    def write(self, output: Any = None, **options: Any) -> None:
        """Write all the rows to a file, in the format that its suffix names, or to standard output.

        The options are `format`, `sort` and `limit`, and `changes`, `against` and `min_change`.

        >>> streamfim.mine([["milk"]], min_count=1).write("itemsets.parquet", limit=10)
        """
        refuse_unknown(options, Output, Changes)
        target, asked = Output.among({**options, "output": output}), Changes.among(options)
        check_changes(asked, self._run.inputs, [target.output, self._run.resources.profile])
        self._run.check_output(target.output)
        with self._run.working() as work, self._comparing(asked):
            about = {**self._table.about, "summary": self.summary}
            write(work, dataclasses.replace(self._table, about=about), target)

    @contextlib.contextmanager
    def _comparing(self, asked: Changes) -> Iterator[None]:
        if not asked.changes:
            yield
            return
        from streamfim.api.results.changes import comparing

        with self._run.working(), comparing(self._run, self._table, asked):
            yield
