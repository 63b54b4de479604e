"""Where the result goes."""

from dataclasses import dataclass
from pathlib import Path

from streamfim.errors import UsageError
from streamfim.query import values
from streamfim.query.options import Options, choice, option

OUTPUT = "Output"
FORMATS = ("csv", "parquet", "html", "table")


@dataclass(frozen=True, kw_only=True)
class Output(Options):
    """A file, or standard output, and its format."""

    output: Path | None = option(
        OUTPUT, "Write here, in the format that the suffix names.", values.path, "FILE", short="-o"
    )
    format: str | None = choice(OUTPUT, "The format, whatever the suffix.", *FORMATS)

    def check(self) -> None:
        if self.output and not self.format:
            suffix = self.output.suffix.lower().removeprefix(".")
            if suffix not in FORMATS:
                raise UsageError(
                    f"The suffix of {self.output} names no format. "
                    f"Use one of {', '.join(FORMATS)}, as a suffix or with --format."
                )
            object.__setattr__(self, "format", suffix)
