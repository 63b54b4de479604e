"""Writing a command's result and its summary."""

from collections.abc import Callable, Iterable
from typing import Any

from streamfim.cli.framework import say, take
from streamfim.query.changes import Changes
from streamfim.query.output import Output
from streamfim.query.resources import Resources
from streamfim.query.wording import counted, format_size


def deliver(find: Callable[[], Any], noun: str, inputs: Iterable, options: dict[str, Any]) -> Any:
    """Check the outputs, find the result, write it and print the summary."""
    target = Output.among(options).output
    _refuse_early(inputs, options)
    writing = take(options, Output) | (take(options, Changes) if "changes" in options else {})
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


def tell(summary: list[str], options: dict[str, Any]) -> None:
    """Print a summary, unless --quiet was given."""
    if not options["quiet"]:
        say("\n".join(summary), err=True)


def _refuse_early(inputs: Iterable, options: dict[str, Any]) -> None:
    """Writing would refuse the same, but only once the work is done."""
    from streamfim.api.results.change_options import check_changes
    from streamfim.api.run import check_outputs
    from streamfim.readers.paths import paths_of

    outputs = [Output.among(options).output, Resources.among(options).profile]
    if (changes := Changes.among(options)).changes or any(outputs):
        paths = paths_of([name for name in (*inputs, options.get("lookup")) if name])
        check_outputs(outputs, paths)
        check_changes(changes, paths, outputs)
