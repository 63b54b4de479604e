"""The results of a long run's finished steps, for the run that follows it after a kill."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from streamfim.errors import StoreError
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.store.durable.entries import File
from streamfim.store.durable.files import Files
from streamfim.store.durable.folder import read_sealed, write_sealed
from streamfim.store.durable.locks import try_lock

# A quicker step is as soon done again as saved.
SLOW_STEP_SECONDS = 1.5
# Records are sized for the memory of the run that made them.
_LEAST_MEMORY_SHARE = 0.8
_FOLDER, _STEPS = "resume", "steps.json"
# What steps return is no part of the format, so another installation must not take it over.
_INSTALLATION = Path(__file__).stat().st_mtime_ns


class Checkpoints:
    """Saves and takes over steps on some baskets. `scope` says what the steps are part of."""

    def __init__(self, work: Coordinator, folder: Path, baskets: str) -> None:
        self.scope = ""
        self.resumed: list[str] = []
        self._work, self._files, self._key = work, Files(folder), f"{_INSTALLATION} {baskets}"
        saved = read_sealed(folder / _STEPS)
        self._steps = saved["steps"] if saved.get("key") == self._key else {}

    def __call__(self, name: str, step: Callable[[], Any]) -> Any:
        key, title, work = f"{self.scope} {name}", name.split()[0], self._work
        saved = self._steps.get(key)
        if saved and work.memory >= saved["memory"] * _LEAST_MEMORY_SHARE:
            with contextlib.suppress(StoreError, LookupError), work.step(f"resume {title}"):
                records = list(work.stream_here(_restore, saved["records"], self._files))
                result = _decoded(saved["result"], records)
                self.resumed.append(name)
                return result
        started = time.monotonic()
        result = step()
        if time.monotonic() - started >= SLOW_STEP_SECONDS:
            with work.step(f"save {title}"):
                self._save(key, result)
        return result

    def _save(self, key: str, result: Any) -> None:
        records: list[Stored] = []
        encoded = _encoded(self._work, result, records)
        try:
            if not self._steps:
                _clear(self._files.folder)
            written = list(self._work.stream_here(_keep, records, self._files))
            self._steps[key] = {"memory": self._work.memory, "records": written, "result": encoded}
            write_sealed(self._files.folder / _STEPS, {"key": self._key, "steps": self._steps})
            self._steps = read_sealed(self._files.folder / _STEPS).get("steps", {})
        except OSError:  # The run itself has more need of a disk that is full.
            self._steps, self._work.checkpoints = {}, None
            _clear(self._files.folder)


@contextlib.contextmanager
def resuming(work: Coordinator, store: Path, baskets: str) -> Iterator[Checkpoints]:
    """Keep checkpoints during a run, unless another run does. They go if this one succeeds."""
    checkpoints = Checkpoints(work, store / _FOLDER, baskets)
    with _claim(store / _FOLDER) as claimed:
        work.checkpoints = checkpoints if claimed else None
        try:
            yield checkpoints
        finally:
            work.checkpoints = None
        if claimed:
            _clear(store / _FOLDER)


def discard_checkpoints(store: Path) -> None:
    """Free what a killed run saved of baskets that have since changed."""
    with _claim(store / _FOLDER) as claimed:
        if claimed:
            _clear(store / _FOLDER)


@contextlib.contextmanager
def _claim(folder: Path) -> Iterator[bool]:
    with contextlib.ExitStack() as stack:
        claimed = False
        with contextlib.suppress(OSError):
            folder.mkdir(exist_ok=True)
            lock = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o666)
            stack.callback(os.close, lock)
            claimed = try_lock(lock)
        yield claimed


def _clear(folder: Path) -> None:
    (folder / _STEPS).unlink(missing_ok=True)
    Files(folder).remove_all_but(set())


def _keep(work: Workspace, record: Stored, files: Files) -> list:
    loaded = record.load()
    return [_name_of(type(loaded)), files.write(loaded)]


def _restore(work: Workspace, saved: list, files: Files) -> Stored:
    return work.put(files.read(File(**saved[1]), _named(saved[0]), "a checkpoint"))


def _encoded(work: Workspace, value: Any, records: list[Stored]) -> Any:
    """JSON values, not a pickle: opening a store must not run code from it."""
    if isinstance(value, Stored | np.ndarray):
        is_array = isinstance(value, np.ndarray)
        records.append(work.put(Values(value)) if is_array else value)  # type: ignore[arg-type]
        return ["array" if is_array else "record", len(records) - 1]
    if isinstance(value, range):
        return ["range", [value.start, value.stop, value.step]]
    if isinstance(value, list | tuple):
        return [_name_of(type(value)), [_encoded(work, each, records) for each in value]]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any, records: list[Stored]) -> Any:
    match value:
        case ["record", number]:
            return records[number]
        case ["array", number]:
            return records[number].load().values
        case ["range", ends]:
            return range(*ends)
        case [name, parts]:
            kind, decoded = _named(name), [_decoded(each, records) for each in parts]
            return kind(decoded) if kind in (list, tuple) else kind(*decoded)
    return value


def _name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__name__}"


def _named(name: str) -> Any:
    module, _, attribute = name.partition(":")
    kind = vars(sys.modules[module])[attribute]
    if kind in (list, tuple) or (module.startswith("streamfim.") and hasattr(kind, "_fields")):
        return kind
    raise LookupError(name)
