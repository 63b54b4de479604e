"""One job, done by streamfim and by a peer, as a row of a Markdown table."""

from collections.abc import Callable
from typing import Any

from timing import print_row, require_equal, time_call

_SHORT_SECONDS = 0.5


def print_header(title: str) -> None:
    """Start a table."""
    print(f"\n{title}\n")
    print_row("Job", "streamfim, s", "Peer", "Peer, s", "Ratio", header=True)


def compare(job: str, ours: Callable, peer: str, theirs: Callable, same: Callable) -> None:
    """Print both times. `same` gives the two answers in forms that must be equal."""
    ours()  # It may compile.
    (our_seconds, our_answer), (their_seconds, their_answer) = _timed(ours), _timed(theirs)
    require_equal(*same(our_answer, their_answer), job)
    ratio = their_seconds / our_seconds
    print_row(job, f"{our_seconds:.3f}", peer, f"{their_seconds:.3f}", f"{ratio:.1f}")


def _timed(call: Callable) -> tuple[float, Any]:
    first = time_call(call)
    return time_call(call, repeats=3) if first[0] < _SHORT_SECONDS else first
