"""What to compare a result with, and where the differences go."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamfim.errors import UsageError
from streamfim.query import values
from streamfim.query.options import Options, option
from streamfim.query.output import FILE_FORMATS, OUTPUT, format_of

_FORMATS = [name for name in FILE_FORMATS if name != "txt"]


def _change(value: Any) -> float:
    if (change := values.number(value)) < 0:
        raise ValueError("0 or more, such as 0.1 or 10%")
    return change


@dataclass(frozen=True, kw_only=True)
class Changes(Options):
    """A file for the rows that are new, gone or moved since an earlier result."""

    changes: Path | None = option(
        OUTPUT, "Write the rows that are new, gone or moved here.", values.path, "FILE"
    )
    against: Path | None = option(
        OUTPUT, "Compare with this result, not with the store's last run.", values.path, "FILE"
    )
    min_change: float = option(
        OUTPUT, "Least relative change of a row that moved.", _change, "SHARE", 0.1
    )

    def check(self) -> None:
        if self.given() and not self.changes:
            raise UsageError("Name a file for the differences, as in --changes changes.csv.")
        if self.changes and format_of(self.changes) not in _FORMATS:
            raise UsageError(
                f"The suffix of {self.changes} names no format for changes. "
                f"Use one of .{', .'.join(_FORMATS)}."
            )
