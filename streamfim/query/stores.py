"""What to add to a store, what to drop from it, and how to tell one from any other folder."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamfim.errors import UsageError
from streamfim.query import values
from streamfim.query.options import Options, option

STORE = "Store"
LOCK, CATALOG, DATA = "streamfim.lock", "catalog.sqlite", "data"


def is_store(path: Path) -> bool:
    """The lock file is made first, and either sign is enough should the other be lost."""
    return (path / LOCK).is_file() or ((path / CATALOG).is_file() and (path / DATA).is_dir())


def storable(text: Any) -> str:
    """A name or path with any bytes that are not UTF-8 spelled out."""
    return str(text).encode(errors="backslashreplace").decode()


def _name(value: Any) -> str:
    if not str(value).strip():
        raise ValueError("a name")
    return storable(value)


def _date(value: Any) -> str:
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date().isoformat()
    except ValueError:
        raise ValueError("a date such as 2024-03-31") from None


@dataclass(frozen=True, kw_only=True)
class Adding(Options):
    """How files become batches."""

    replace: bool = option(
        STORE, "A known file with other content is a correction.", values.switch, default=False
    )
    name: str | None = option(STORE, "The batch's name. Default: the file's path.", _name, "NAME")
    date: str | None = option(
        STORE, "The batch's date. Default: the one in its path, or today.", _date, "YYYY-MM-DD"
    )


@dataclass(frozen=True, kw_only=True)
class Dropping(Options):
    """Which batches go. One that any option picks does."""

    keep_days: int | None = option(
        STORE, "Keep so many calendar days, ending at the newest batch.", values.positive, "N"
    )
    keep_last: int | None = option(
        STORE, "Keep so many of the newest batches.", values.positive, "N"
    )
    batch: tuple[str, ...] = option(
        STORE, "Drop the batch with this name or path.", _name, "NAME", ()
    )

    def check(self) -> None:
        if not self.given():
            raise UsageError("Say what to drop, with --keep-days, --keep-last or --batch.")
