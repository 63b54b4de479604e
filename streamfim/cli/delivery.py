"""Writing a command's result and its summary."""

from collections.abc import Callable
from typing import Any

from streamfim.cli.framework import say, take
from streamfim.query.output import Output
from streamfim.query.wording import counted, format_size


def deliver(find: Callable[[], Any], noun: str, options: dict[str, Any]) -> Any:
    """Check the output, find the result, write it and print the summary."""
    from streamfim.runtime.atomic import check_writable

    writing = take(options, Output)
    if target := Output(**writing).output:
        check_writable(target)
    result = find()
    result.write(**writing)
    if not options["quiet"]:
        profile = result.profile
        outcome = (
            f"Found {counted(len(result), noun)} in {profile['seconds']:.1f} s, with a peak of "
            f"{format_size(profile['peak_memory_bytes'])}."
        )
        say("\n".join([*result.summary, outcome + f" Wrote {target}." * bool(target)]), err=True)
    return result
