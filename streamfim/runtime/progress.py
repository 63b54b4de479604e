"""A progress bar on standard error, on a terminal only."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
_LAYOUT_WITHOUT_END = "{desc} {elapsed}"
_said: set[str] = set()


class Progress:
    """Shows the work of one step at a time."""

    def __init__(self, quiet: bool) -> None:
        self.shown = not quiet and sys.stderr is not None and sys.stderr.isatty()
        self.title = ""
        self._quiet = quiet
        self._bar: Any = None
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def towards(self, total: float | None) -> Iterator[None]:
        """Show a bar that ends at `total` units, if the work lasts long enough to need one."""
        if not self.shown or self._bar is not None:
            yield
            return
        from tqdm import tqdm

        layout = _LAYOUT if total else _LAYOUT_WITHOUT_END
        self._bar = tqdm(desc=self.title, total=total, leave=False, delay=0.2, bar_format=layout)
        try:
            yield
        finally:
            with self._lock:
                self._bar.close()
                self._bar = None

    def say_once(self, line: str) -> None:
        """Tell the user why the run pauses, on a terminal or not, unless this process has."""
        if not self._quiet and line not in _said:
            _said.add(line)
            with self._lock:
                if self._bar is not None:
                    self._bar.clear()
                print(line, file=sys.stderr, flush=True)

    def advance(self, units: float) -> None:
        """Move the bar, from any thread."""
        with self._lock:
            if self._bar is not None:
                left = self._bar.total - self._bar.n if self._bar.total else units
                self._bar.update(min(units, left))
