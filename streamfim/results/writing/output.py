"""Streaming a result to a file or to standard output."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from streamfim.errors import UsageError
from streamfim.query.output import Output
from streamfim.results.display import SHOWN_ROWS, as_text
from streamfim.results.ordering import ordered
from streamfim.results.table import Table
from streamfim.results.writing.columnar import write_arrow, write_parquet
from streamfim.results.writing.text import write_csv, write_fimi, write_json_lines
from streamfim.runtime.atomic import replacing
from streamfim.runtime.workspace import Workspace

_MOST_SHOWN_ROWS = 10_000


def write(work: Workspace, table: Table, output: Output) -> None:
    """Write the rows. A file appears only once it is whole."""
    format = output.format or ("table" if sys.stdout.isatty() else "csv")
    with work.step("write"):
        table = ordered(work, table, output.sort, output.limit)
        if format == "db" and output.output:
            from streamfim.results.writing.database import write_database

            write_database(work, table, output.output)
            return
        with _opened(output.output) as file:
            if format == "table":
                shown = as_text(table, min(output.limit or SHOWN_ROWS, _MOST_SHOWN_ROWS))
                file.write(f"{shown}\n".encode())
            else:
                _WRITERS[format](work, table, file)


@contextlib.contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    if path:
        with replacing(path) as draft, draft.open("wb") as file:
            yield file
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        raise UsageError("Standard output takes no bytes here. Name a file, or print the result.")


def _write_html(work: Workspace, table: Table, file: BinaryIO) -> None:
    from streamfim.results.pages.report import write_report

    write_report(work, table, file)


_WRITERS: dict[str, Callable[[Workspace, Table, BinaryIO], None]] = {
    "arrow": write_arrow,
    "csv": write_csv,
    "html": _write_html,
    "jsonl": write_json_lines,
    "parquet": write_parquet,
    "txt": write_fimi,
}
