"""Which character parts the fields of a text."""

import itertools
import re

from streamfim.query.reading import AmbiguousInputError, Choice, Reading
from streamfim.readers.tables.columns import column_key
from streamfim.readers.text.texts import Text

# As the separator, it makes each line one cell.
WHOLE_LINES = "\n"

_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_CANDIDATES = "\t;|,"
_QUOTED = re.compile(r'(?:^|(?<=[\t;|,\r\n])) *"(?:[^"]|"")*+"')
_LINES, _TITLE_LINES = 1000, 30


def separated_by(separator: str) -> str:
    """Words for a separator."""
    if separator == WHOLE_LINES:
        return "of one column"
    return f"separated by {_NAMES.get(separator, repr(separator))}"


def find_separator(text: Text, reading: Reading) -> str:
    """The one that is given, or that parts the named columns, or that most lines have."""
    if reading.separator:
        return reading.separator
    head = text.head.decode()
    if hint := re.match(r'"?sep=([\t -~])"?[\r\n]', head):
        return hint[1]
    present = [mark for mark in _CANDIDATES if mark in head]
    if not present and not reading.columns and not reading.item_separator and '"' not in head:
        return WHOLE_LINES if text.suffix in (".csv", ".tsv") and " " not in head else " "
    if reading.columns and (mark := _parting_the_names(head, reading.columns)):
        return mark
    lines = _lines(_QUOTED.sub("x", head) if '"' in head else head)
    marks = [mark for mark in present if mark != reading.item_separator or reading.columns]
    tally = {mark: sum(mark in line for line in lines) for mark in marks}
    ranked = sorted(filter(tally.__getitem__, marks), key=lambda mark: -tally[mark])
    if reading.item_separator and not reading.columns:
        ranked = [mark for mark in ranked if tally[mark] == len(lines)]
    if not ranked:
        whole = reading.item_separator or not any(" " in line for line in lines)
        return WHOLE_LINES if whole else " "
    if rival := _rival(text, lines, ranked, tally):
        raise AmbiguousInputError(
            f"{text.name} has both {_NAMES[ranked[0]]} and {_NAMES[rival]}, and it is not clear "
            "which of them part its fields.",
            [separator_choice(mark) for mark in (ranked[0], rival)],
        )
    return ranked[0]


def separator_choice(mark: str) -> Choice:
    """The option that names a separator."""
    spelled = {"\t": "tab", " ": "space"}.get(mark, mark)
    return Choice(f"it is {separated_by(mark)}", {"separator": spelled})


def _lines(head: str, most: int = _LINES) -> list[str]:
    lines = map(str.strip, head.replace("\r", "\n").split("\n"))
    return list(itertools.islice(filter(None, lines), most))


def _parting_the_names(head: str, names: list[str]) -> str | None:
    """The separator under which one of the first lines has most of these names."""
    wanted, best, most = set(map(column_key, names)), None, 0
    for line, mark in itertools.product(_lines(head, _TITLE_LINES), _CANDIDATES + WHOLE_LINES):
        if mark in line + WHOLE_LINES and most < len(wanted):
            found = len(wanted & {column_key(cell.strip().strip('"')) for cell in line.split(mark)})
            best, most = (mark, found) if found > most else (best, most)
    return best


def _rival(text: Text, lines: list[str], ranked: list[str], tally: dict[str, int]) -> str | None:
    """Another separator that the text could well have."""
    best, *others = ranked
    counts = {line.count(best) for line in lines if best in line}
    if len(counts) == 1 and tally[best] > 0.9 * len(lines):
        return None
    # Tabs are never part of a label, while commas often are.
    if "\t" in others and (text.suffix == ".tsv" or tally["\t"] > 0.1 * tally[best]):
        return "\t"
    if best != "\t" and others and tally[others[0]] > 0.8 * tally[best]:
        return others[0]
    spaced = sum(" " in line for line in lines)
    return " " if spaced > 3 * tally[best] and text.suffix not in (".csv", ".tsv") else None
