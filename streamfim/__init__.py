"""Exact frequent itemsets and association rules, in data far larger than RAM.

>>> import streamfim
>>> itemsets = streamfim.mine([["milk", "bread"], ["milk"]], min_count=1)
>>> len(itemsets), len(itemsets.rules(min_confidence=1))
(3, 1)
"""

import importlib
from typing import TYPE_CHECKING, Any

from streamfim.errors import InputError as InputError
from streamfim.errors import MemoryLimitError as MemoryLimitError
from streamfim.errors import OutputError as OutputError
from streamfim.errors import StreamfimError as StreamfimError
from streamfim.errors import TooManyResultsError as TooManyResultsError
from streamfim.errors import UsageError as UsageError

if TYPE_CHECKING:
    from streamfim.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `streamfim --help` loads neither numba nor pyarrow.
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module 'streamfim' has no attribute {name!r}")
    return getattr(importlib.import_module("streamfim.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__getattr__("__all__")})
