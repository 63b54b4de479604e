"""Foreseeing, early in a scan, that its scratch files will not fit the disk."""

import shutil

from streamfim.errors import OutputError
from streamfim.query.wording import format_size
from streamfim.runtime.scratch import Scratch
from streamfim.runtime.tally import Tally

_TELLING_SHARE = 0.05


class DiskForecast:
    """Supposes that the rest of a scan will store records at the rate of its start."""

    def __init__(self, scratch: Scratch, units: float, workers: int) -> None:
        self._scratch, self._units, self._workers = scratch, units, workers
        self._before, self._done = scratch.stored_bytes(), Tally()

    def advance(self, units: float) -> None:
        """Note progress, from any thread, and refuse if the disk will run out."""
        # Each worker may have stored what it has not yet reported.
        done = self._done.add(units) + self._workers * units
        if not _TELLING_SHARE * self._units <= done < self._units:
            return
        used, budget = self._scratch.on_disk.total, self._scratch.budget
        coming = (self._scratch.stored_bytes() - self._before) * (self._units - done) / done
        coming -= budget.held_limit - budget.held
        if coming > 0 and coming > (free := shutil.disk_usage(self._scratch.parent).free):
            raise OutputError(
                f"This run needs at least {format_size(used + coming)} of scratch space, and "
                f"{self._scratch.parent} has {format_size(used + free)}. Later steps need more: "
                "`streamfim plan` estimates the whole. Choose a larger disk with "
                "--temp-dir, or raise --memory."
            )
