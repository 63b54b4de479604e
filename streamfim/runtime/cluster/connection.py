"""Reaching a cluster, and checking that its workers can take part."""

import contextlib
import importlib.metadata
import logging
import warnings
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker
from distributed.versions import VersionMismatchWarning

from streamfim.errors import ClusterError
from streamfim.runtime.cluster.worker import first_out_of_reach
from streamfim.runtime.scratch import Scratch

CONNECT_SECONDS = 3
# How long to wait for a first worker, at the start or after the last one has died.
WORKER_SECONDS = 10


class Connection:
    """A client of the scheduler: the caller's, or one that is closed with this object."""

    def __init__(self, cluster: Any) -> None:
        self.address = cluster if isinstance(cluster, str) else cluster.scheduler.address
        self.client: Any = self._connect() if isinstance(cluster, str) else cluster
        self.threads = self.count_threads()
        self._check_versions()

    def count_threads(self) -> int:
        """How many tasks the workers can run at once. Refuses if there are none."""
        with self.reporting_failure():
            try:
                self.client.wait_for_workers(1, WORKER_SECONDS)
            except TimeoutError:
                raise ClusterError(
                    f"The cluster at {self.address} has no workers. Start some with "
                    f"`dask worker {self.address}`."
                ) from None
            return max(1, sum(self.client.nthreads().values()))

    def check_shared(self, scratch: Scratch, sources: Sequence[Path]) -> None:
        """Refuse unless every worker sees this run's scratch folder and its sources."""
        with scratch.reporting_failure():
            folder = scratch.folder()
        # The coordinator reads pipes itself.
        files = [path.absolute() for path in sources if path.is_file() or path.is_dir()]
        with self.reporting_failure():
            found = self.client.run(first_out_of_reach, folder.path, files)
        for worker, path in found.items():
            if path == folder.path:
                raise ClusterError(
                    f"The worker at {worker} cannot write this run's scratch files in "
                    f"{scratch.parent}. Give --temp-dir a folder that every machine has at the "
                    "same path, and run the workers as the same user."
                )
            if path is not None:
                raise ClusterError(
                    f"The worker at {worker} cannot read {path}. Put the sources on a file system "
                    "that every machine has at the same path."
                )

    @contextlib.contextmanager
    def reporting_failure(self) -> Iterator[None]:
        """Turn a failure of the cluster into advice."""
        lost = ClusterError(
            f"The connection to the scheduler at {self.address} is lost. Run again."
        )
        if self.client.status != "running":
            raise lost
        try:
            yield
        except KilledWorker as error:
            raise ClusterError(
                "One task was running each time that a worker died. See the workers' logs. If "
                "they ran out of memory, lower --memory, which each of their threads may use."
            ) from error
        except (OSError, CancelledError) as error:
            raise lost from error

    def _connect(self) -> Client:
        # Each failure becomes one message, and Dask would log a traceback beside it.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client = Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise ClusterError(
                f"Cannot reach a Dask scheduler at {self.address}. Check that it is running, and "
                "that the address is the one that it printed, such as tcp://host:8786."
            ) from error
        weakref.finalize(self, client.close)
        return client

    def _check_versions(self) -> None:
        ours = importlib.metadata.version("streamfim")
        with self.reporting_failure():
            workers = self.client.get_versions(packages=["streamfim"])["workers"]
        for worker, versions in workers.items():
            if (theirs := versions["packages"]["streamfim"]) != ours:
                has = f"has streamfim {theirs}" if theirs else "lacks streamfim"
                raise ClusterError(
                    f"The worker at {worker} {has}. Install {ours}, as here, on every worker."
                )
