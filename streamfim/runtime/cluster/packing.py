"""Pickling a task's arguments and result, with the address of a file for each stored record."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from streamfim.runtime.scratch import Address, Stored
from streamfim.runtime.tally import Tally


@dataclass(frozen=True)
class Packed:
    """A pickle that refers by number to the records and tallies in it, which are listed apart."""

    data: bytes
    records: list[Stored]
    tallies: list[Tally]

    def parcel(self) -> "Parcel":
        """The form that crosses the network. Records that are in memory go to disk for it."""
        addresses = pickle.dumps([record.address() for record in self.records])
        return Parcel(self.data, addresses, self.totals())

    @cached_property
    def by_path(self) -> dict[str, Stored]:
        """The records, by their files."""
        return {record.address().path: record for record in self.records}

    def totals(self) -> list[float]:
        """The tallies by now."""
        return [tally.total for tally in self.tallies]


class Parcel(NamedTuple):
    """A `Packed` on its way. Dask would walk through every address that it could see."""

    data: bytes
    addresses: bytes
    totals: list[float]

    def open(self, record_at: Callable[[Address], Stored]) -> tuple[Any, list[Tally]]:
        """The value, and the copies of its tallies."""
        unpickler, tallies = _Unpickler(io.BytesIO(self.data)), list(map(Tally, self.totals))
        records = list(map(record_at, pickle.loads(self.addresses)))
        unpickler.listed = {Stored: records, Tally: tallies}
        return unpickler.load(), tallies


def pack(value: Any) -> Packed:
    """Pickle a value for another process."""
    pickler = _Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.numbers = {Stored: {}, Tally: {}}
    pickler.dump(value)
    return Packed(file.getvalue(), list(pickler.numbers[Stored]), list(pickler.numbers[Tally]))


class _Pickler(pickle.Pickler):
    numbers: dict[type, dict[Any, int]]

    def persistent_id(self, part: Any) -> tuple[type, int] | None:
        known = self.numbers.get(type(part))
        return None if known is None else (type(part), known.setdefault(part, len(known)))

    def reducer_override(self, part: Any) -> Any:
        # A worker has a current folder of its own.
        return (Path, (str(part.absolute()),)) if isinstance(part, Path) else NotImplemented


class _Unpickler(pickle.Unpickler):
    listed: dict[type, list]

    def persistent_load(self, reference: tuple[type, int]) -> Any:
        kind, number = reference
        return self.listed[kind][number]
