"""A sample of any source."""

from typing import Any

from streamfim.api.ingesting import ingest_source
from streamfim.api.reading import read_baskets
from streamfim.api.run import Run
from streamfim.errors import InputError
from streamfim.mining.estimating.sample import Sample, sample_of, share_for
from streamfim.mining.estimating.stretches import thin
from streamfim.query.itemsets import ItemsetQuery
from streamfim.readers.source import Source

# A sample that comes this close to the wanted size is not worth reading again.
_CLOSE_ENOUGH = 0.85


def read_sample(run: Run, source: Any, asked: ItemsetQuery | None) -> Sample:
    """Read as little as will do for the threshold that was asked about, if there is one."""
    is_files = all(path.is_file() for path in run.inputs)
    size = sum(path.stat().st_size for path in run.inputs if is_files)
    share = share_for(size, asked.min_count if asked else None)
    sample = _read(run, source, share)
    # What a support comes to as a count is known only now.
    min_count = asked.min_count_in(sample.total) if asked else None
    if sample.share == 1:
        return sample_of(run.work, sample.baskets, min_count)._replace(
            is_of_store=bool(run.snapshot)
        )
    wanted = share_for(size, min_count)
    return sample if share > wanted * _CLOSE_ENOUGH else _read(run, source, wanted)


def _read(run: Run, source: Any, share: float) -> Sample:
    """Read a share of the source if its form allows that, and otherwise all of it."""
    if share == 1:
        baskets = read_baskets(run, source)
        return Sample(baskets, 1.0, baskets, 1.0)
    taken = 1.0

    def thinned(opened: Source) -> Source:
        nonlocal taken
        taken = thin(opened, share)
        return opened

    try:
        baskets = ingest_source(run, source, adapt=thinned)
    except InputError:
        if taken == 1:
            raise
        # Only a read from the start can give the number of a bad line.
        return _read(run, source, 1.0)
    return Sample(baskets, taken, baskets, taken)
