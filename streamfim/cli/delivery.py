"""Writing a command's result and its summary."""

from collections.abc import Callable
from typing import Any

from streamfim.cli.framework import say, take
from streamfim.query.changes import Changes
from streamfim.query.output import Output
from streamfim.query.wording import counted, format_size


def deliver(find: Callable[[], Any], noun: str, options: dict[str, Any]) -> Any:
    """Check the output, find the result, write it and print the summary."""
    from streamfim.runtime.atomic import check_writable

    writing = take(options, Output)
    if target := Output(**writing).output:
        check_writable(target)
    if "changes" in options:
        writing |= take(options, Changes)
    result = find()
    result.write(**writing)
    if not options["quiet"]:
        profile = result.profile
        outcome = (
            f"Found {counted(len(result), noun)} in {profile['seconds']:.1f} s, with a peak of "
            f"{format_size(profile['peak_memory_bytes'])}."
        )
        tell([*result.summary, outcome + f" Wrote {target}." * bool(target)], options)
    return result


def check_comparison(source: tuple[str, ...], options: dict[str, Any]) -> None:
    """Refuse a wrong use of --changes before the mining."""
    if (asked := Changes.among(options)).changes:
        from streamfim.api.change_options import check_changes
        from streamfim.readers.paths import paths_of

        check_changes(asked, paths_of(source), Output.among(options).output)


def tell(summary: list[str], options: dict[str, Any]) -> None:
    """Print a summary, unless --quiet was given."""
    if not options["quiet"]:
        say("\n".join(summary), err=True)
