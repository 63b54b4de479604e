"""What `add` made of each file, and how to say it."""

from collections.abc import Sequence
from typing import NamedTuple

from streamfim.query.wording import counted

ACTIONS = ADDED, GROWN, REPLACED, SKIPPED = "added", "grown", "replaced", "skipped"
_VERBS = {ADDED: "Added", GROWN: "Extended", REPLACED: "Replaced"}
_MOST_LISTED = 5


class Outcome(NamedTuple):
    """What became of one file."""

    action: str
    batch: str
    baskets: int = 0
    read_as: Sequence[str] = ()
    left_out: Sequence[str] = ()


def told(outcomes: list[Outcome]) -> list[str]:
    """A line for each of the last few files that were read, and totals for the others."""
    read = [each for each in outcomes if each.action != SKIPPED]
    lines = []
    if earlier := read[:-_MOST_LISTED]:
        baskets = counted(sum(each.baskets for each in earlier), "basket")
        lines.append(f"Added {baskets} from {counted(len(earlier), 'file')} before these:")
    for each in read[-_MOST_LISTED:]:
        left_out = f" Left out {'; '.join(each.left_out)}." if each.left_out else ""
        baskets = counted(each.baskets, "basket")
        lines.append(f"{_VERBS[each.action]} {each.batch}: {baskets}.{left_out}")
    if forms := dict.fromkeys(form for each in read for form in each.read_as):
        lines.append(f"Read as {'; '.join(forms)}.")
    if skipped := len(outcomes) - len(read):
        lines.append(f"Skipped {counted(skipped, 'file')} whose content was added before.")
    return lines
