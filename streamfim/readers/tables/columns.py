"""Finding the columns that options name."""

import difflib
import shlex
import unicodedata
from collections.abc import Sequence

from streamfim.errors import InputError
from streamfim.query.reading import AmbiguousInputError, Choice
from streamfim.readers.tables.table import Table

_MOST_LISTED, _LONGEST_LISTED = 12, 40


def column_key(name: str) -> str:
    """What is the same in all spellings of a name."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def matching(names: Sequence[str], name: str) -> list[int]:
    """The positions of a name, or failing that, of its other spellings."""
    exact = [number for number, each in enumerate(names) if each == name]
    key = column_key(name)
    return exact or [number for number, each in enumerate(names) if column_key(each) == key]


def find_column(table: Table, name: str, flag: str) -> int:
    """The number of the column that an option names."""
    numbers = matching(table.columns, name)
    if len(numbers) > 1:
        raise InputError(f'{table.name} has {len(numbers)} columns named "{name}". Rename one.')
    if not numbers:
        raise InputError(
            f'{table.name} has no column "{name}". {its_columns(table.columns)}\n'
            + _advice(table, name, flag)
        )
    return numbers[0]


def choose_table(file: str, names: list[str], wanted: str | None, noun: str) -> str:
    """The table or sheet that `--table` names, or the only one."""
    if not names:
        raise InputError(f"{file} has no {noun} with data. Check that it is the right file.")
    if wanted is None and len(names) > 1:
        choices = [Choice(f"it is {name}", {"table": name}) for name in names[:_MOST_LISTED]]
        raise AmbiguousInputError(f"{file} has several {noun}s: {listed(names)}.", choices)
    if not (numbers := [0] if wanted is None else matching(names, wanted)):
        raise InputError(f'{file} has no {noun} "{wanted}". Give --table one of {listed(names)}.')
    return names[numbers[0]]


def its_columns(columns: Sequence[str]) -> str:
    """A sentence that lists them."""
    return (
        f"Its columns are {listed(columns)}."
        if len(columns) != 1
        else f"Its one column is {listed(columns)}."
    )


def listed(names: Sequence[object]) -> str:
    """Spell some names: `a, b and c`."""
    shown = [shortened(str(name)) or "one with no name" for name in names[:_MOST_LISTED]]
    shown += [f"{len(names) - _MOST_LISTED:,} more"] * (len(names) > _MOST_LISTED)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]])) or "none"


def shortened(text: str) -> str:
    """The start of a text, on one line."""
    return " ".join(text[:_LONGEST_LISTED].split("\n")) + "..." * (len(text) > _LONGEST_LISTED)


def _advice(table: Table, name: str, flag: str) -> str:
    key, columns = column_key(name), {column_key(each): each for each in table.columns if each}
    if table.separator and key[:1] == "c" and key[1:].isdigit() and "c1" not in columns:
        return "If its first line is data, add --no-header."
    close = [each for each in columns if key in each] + difflib.get_close_matches(key, columns, 1)
    if close:
        return f"Did you mean {flag} {shlex.quote(columns[close[0]])}?"
    headless = " If its first line is data, add --no-header and use c1, c2 and so on."
    return f"Give one of them to {flag}." + headless * bool(table.separator)
