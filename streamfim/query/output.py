"""Where the result goes."""

import sys
from dataclasses import dataclass
from pathlib import Path

from streamfim.errors import UsageError
from streamfim.query import values
from streamfim.query.options import Options, choice, option
from streamfim.query.rules import measure_name

OUTPUT = "Output"
FILE_FORMATS = ("csv", "jsonl", "parquet", "arrow", "db", "txt", "html")
_OTHER_SUFFIXES = {"ndjson": "jsonl", "feather": "arrow", "sqlite": "db", "sqlite3": "db"}


def format_of(path: Path) -> str | None:
    """The format that a file's suffix names."""
    suffix = path.suffix.lower().removeprefix(".")
    return suffix if suffix in FILE_FORMATS else _OTHER_SUFFIXES.get(suffix)


@dataclass(frozen=True, kw_only=True)
class Output(Options):
    """A file, or standard output, with its format and the rows that it gets."""

    output: Path | None = option(
        OUTPUT, "Write here, in the format that the suffix names.", values.path, "FILE", short="-o"
    )
    format: str | None = choice(OUTPUT, "The format, whatever the suffix.", *FILE_FORMATS, "table")
    sort: str | None = option(
        OUTPUT, "Order by this column, highest first.", measure_name, "MEASURE"
    )
    limit: int | None = option(OUTPUT, "Write only the first rows.", values.positive, "N")

    def check(self) -> None:
        if self.output == Path("-"):
            object.__setattr__(self, "output", None)
        if self.output and not self.format:
            object.__setattr__(self, "format", format_of(self.output))
            if not self.format:
                raise UsageError(
                    f"The suffix of {self.output} names no format. "
                    f"Use one of {', '.join(FILE_FORMATS)}, as a suffix or with --format."
                )
        if self.format == "db" and not self.output:
            raise UsageError("A SQLite result needs a file. Add -o results.db.")
        if self.format in ("arrow", "parquet") and not self.output and sys.stdout.isatty():
            raise UsageError(f"A terminal cannot show {self.format}. Add -o results.{self.format}.")
