"""The failures that a user can expect. Each message gives the place, the cause and a next step."""


class StreamfimError(Exception):
    """Base of every expected failure. The command prints it and exits with status 1.

    >>> try:
    ...     streamfim.mine([["milk"]])
    ... except StreamfimError as error:
    ...     print(error)
    Give a threshold: ...
    """


class UsageError(StreamfimError, ValueError):
    """The call is wrong, whatever the data. The command exits with status 2.

    >>> streamfim.mine([["milk"]], min_support=2)
    Traceback (most recent call last):
    streamfim.errors.UsageError: --min-support must be above 0 and at most 1...
    """


class InputError(StreamfimError):
    """A source is missing, damaged or ambiguous.

    >>> streamfim.mine("missing.csv", min_count=1)
    Traceback (most recent call last):
    streamfim.errors.InputError: There is no file missing.csv...
    """


class OutputError(StreamfimError):
    """A result or a scratch file cannot be written.

    >>> streamfim.mine([["milk"]], min_count=1).write("nowhere/itemsets.csv")
    Traceback (most recent call last):
    streamfim.errors.OutputError: Cannot write nowhere/itemsets.csv: there is no folder...
    """


class StoreError(StreamfimError):
    """A store is damaged, of a newer format, or in use for too long.

    >>> from pathlib import Path
    >>> _ = Path("monday.txt").write_text("milk bread")
    >>> _ = streamfim.Store("shop.fim").add("monday.txt")
    >>> _ = Path("shop.fim/catalog.sqlite").write_text("damaged")
    >>> streamfim.mine("shop.fim", min_count=1)
    Traceback (most recent call last):
    streamfim.errors.StoreError: Cannot read the catalog shop.fim/catalog.sqlite...
    """


class MemoryLimitError(StreamfimError):
    """Something that cannot spill does not fit the memory budget.

    >>> streamfim.mine([["milk"]], min_count=1, memory="1MB")
    Traceback (most recent call last):
    streamfim.errors.MemoryLimitError: Starting needs more memory than the 1MB allowed...
    """


class ClusterError(StreamfimError):
    """A Dask cluster cannot be reached, or cannot take part in the run.

    >>> streamfim.mine([["milk"]], min_count=1, cluster="nowhere://")
    Traceback (most recent call last):
    streamfim.errors.ClusterError: Cannot ...
    """


class TooManyResultsError(StreamfimError):
    """The result would pass `max_results`.

    >>> streamfim.mine([range(40)], min_count=1)
    Traceback (most recent call last):
    streamfim.errors.TooManyResultsError: There are at least 1,099,511,627,775 itemsets...
    """
