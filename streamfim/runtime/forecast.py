"""Foreseeing, early in a scan, that its scratch files will not fit the disk."""

import shutil

from streamfim.errors import OutputError
from streamfim.query.wording import format_size
from streamfim.runtime.scratch import Scratch
from streamfim.runtime.tally import Tally

_TELLING_SHARE = 0.05


class DiskForecast:
    """Supposes that the rest of a scan will spill at the rate of its start."""

    def __init__(self, scratch: Scratch, units: float, workers: int) -> None:
        self._scratch, self._units, self._workers = scratch, units, workers
        self._before, self._done = scratch.on_disk.total, Tally()

    def advance(self, units: float) -> None:
        """Note progress, from any thread, and refuse if the disk will run out."""
        # Each worker may have stored what it has not yet reported.
        done = self._done.add(units) + self._workers * units
        used = self._scratch.on_disk.total
        if used <= self._before or not _TELLING_SHARE * self._units <= done < self._units:
            return
        coming = (used - self._before) * (self._units - done) / done
        if coming > (free := shutil.disk_usage(self._scratch.parent).free):
            raise OutputError(
                f"This run needs at least {format_size(used + coming)} of scratch space, and "
                f"{self._scratch.parent} has {format_size(used + free)}. Choose a larger disk with "
                "--temp-dir, or raise --memory. `streamfim plan` estimates the whole run's need."
            )
