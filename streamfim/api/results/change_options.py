"""The options of `--changes`, for the calls that take them."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from streamfim.api.run import check_outputs
from streamfim.errors import InputError, UsageError
from streamfim.query.changes import Changes
from streamfim.query.output import format_of
from streamfim.query.resources import Resources
from streamfim.query.stores import is_store
from streamfim.readers.paths import paths_of

Found = TypeVar("Found")


def check_changes(asked: Changes, inputs: list[Path], outputs: list[Path | None]) -> None:
    """Refuse a comparison that could not be made, or written beside the other outputs."""
    if not asked.changes:
        return
    if not asked.against and not any(map(is_store, inputs)):
        raise UsageError(
            "Only a store remembers its last run. Add --against with an earlier result, or mine a "
            "store that `streamfim add` made."
        )
    if asked.against and not asked.against.is_file():
        raise InputError(f"There is no file {asked.against} to compare with. Check --against.")
    if format_of(asked.changes) == "db":  # It has a table for results and one for changes.
        check_outputs([asked.changes], inputs)
        return
    check_outputs([asked.changes, *outputs], inputs)
    check_outputs([asked.changes], paths_of(asked.against))


def with_changes(find: Callable[..., Found]) -> Callable[..., Found]:
    """Let a call that finds a result take `changes`, `against` and `min_change`."""

    @functools.wraps(find)
    def find_and_compare(source: Any, **options: Any) -> Found:
        asked = Changes(**{name: options.pop(name, None) for name in Changes.names()})
        if not asked.changes:
            return find(source, **options)
        inputs = paths_of(source) + paths_of(options.get("lookup"))
        check_changes(asked, inputs, [Resources.among(options).profile])
        result: Any = find(source, **options)
        with result._comparing(asked):
            return result

    return find_and_compare
