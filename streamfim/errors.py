"""The failures that a user can expect. Each message gives the place, the cause and a next step."""


class StreamfimError(Exception):
    """Base of every expected failure. The command prints it and exits with status 1."""


class UsageError(StreamfimError, ValueError):
    """The call is wrong, whatever the data. The command exits with status 2."""


class InputError(StreamfimError):
    """A source is missing, damaged or ambiguous."""


class OutputError(StreamfimError):
    """A result or a scratch file cannot be written."""


class StoreError(StreamfimError):
    """A store is damaged, of a newer format, or in use for too long."""


class MemoryLimitError(StreamfimError):
    """Something that cannot spill does not fit the memory budget."""


class ClusterError(StreamfimError):
    """A Dask cluster cannot be reached, or cannot take part in the run."""


class TooManyResultsError(StreamfimError):
    """The result would pass `max_results`."""
