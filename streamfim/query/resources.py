"""What a run may use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamfim.query import values
from streamfim.query.options import Options, option

RESOURCES = "Resources"

# The command sets this. Its limit covers the interpreter; a library call's, what the call adds.
limit_covers_process = False


def _cluster(value: Any) -> Any:
    if not (isinstance(value, str) and value.strip()) and not hasattr(value, "get_executor"):
        raise ValueError("a scheduler's address, such as tcp://host:8786, or a distributed.Client")
    return value


@dataclass(frozen=True, kw_only=True)
class Resources(Options):
    """Memory, threads and scratch space, and what the run tells about itself."""

    memory: int | None = option(
        RESOURCES, "Peak memory, such as 512MB. Default: half of what is free.", values.size, "SIZE"
    )
    threads: int | None = option(
        RESOURCES, "Most threads to use. Default: one for each core.", values.positive, "N"
    )
    temp_dir: Path | None = option(RESOURCES, "Folder for scratch files.", values.path, "DIR")
    cluster: Any = option(
        RESOURCES, "Run on the Dask cluster with this scheduler.", _cluster, "ADDRESS"
    )
    wait: float = option(
        RESOURCES, "How long to wait for a store that is in use.", values.seconds, "SECONDS", 3600
    )
    quiet: bool = option("Output", "No progress and no summary.", values.switch, default=False)
    profile: Path | None = option(
        "Experiments", "Write each step's time and memory, as .json or .html.", values.path, "FILE"
    )
