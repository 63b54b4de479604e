"""The options of `--changes`, for the calls that take them."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from streamfim.api.run import store_among
from streamfim.errors import InputError, UsageError
from streamfim.query.changes import Changes
from streamfim.query.output import format_of
from streamfim.readers.paths import paths_of
from streamfim.runtime.atomic import check_writable

Found = TypeVar("Found")


def check_changes(asked: Changes, inputs: list[Path], output: Path | None = None) -> None:
    """Refuse a comparison that could not be made, before the work for it is done."""
    if not asked.changes:
        return
    check_writable(asked.changes)
    if not asked.against and not store_among(inputs):
        raise UsageError(
            "Only a store remembers its last run. Add --against with an earlier result, or mine a "
            "store that `streamfim add` made."
        )
    if asked.against and not asked.against.is_file():
        raise InputError(f"There is no file {asked.against} to compare with. Check --against.")
    # A SQLite file has a table for each.
    results = [] if format_of(asked.changes) == "db" else [output, asked.against]
    if asked.changes.resolve() in [path.resolve() for path in [*inputs, *results] if path]:
        raise UsageError(f"--changes would overwrite {asked.changes}. Choose another name.")


def with_changes(find: Callable[..., Found]) -> Callable[..., Found]:
    """Let a call that finds a result take `changes`, `against` and `min_change`."""

    @functools.wraps(find)
    def find_and_compare(source: Any, **options: Any) -> Found:
        asked = Changes(**{name: options.pop(name, None) for name in Changes.names()})
        if not asked.changes:
            return find(source, **options)
        check_changes(asked, paths_of(source))
        result: Any = find(source, **options)
        with result._comparing(asked):
            return result

    return find_and_compare
