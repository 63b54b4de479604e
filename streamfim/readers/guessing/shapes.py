"""What the first rows of a file show it to be. Each test looks at rows of trimmed text."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

Sample = list[list[str]]

# With fewer rows, that a label is seen only once says nothing.
_ENOUGH_ROWS = 20
_MOST_TITLE_ROWS = 12
_WIDEST_HEADER = 1000
_FLAGS = {"true", "false", "0", "1", "0.0", "1.0"}
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_DIGIT = re.compile(r"\d")
_UNIT = re.compile(r"[-–—%]|\(.*\)|\[.*\]")
_NO_VALUE = {"?", "na", "n/a", "nan", "null", "none"}
_NUMBERED = re.compile(r"(.*?)(\d{1,18})")
_HEADING = re.compile(
    r"(?i)(item|product|article|basket|transaction|trans|order|invoice|customer|user|session|t)"
    r"(s|\(s\))?[ _.-]?(id|no|number|name|list|code)?|id|date|sku|quantity|qty"
)


def length_of(row: Sequence[str]) -> int:
    """The number of cells, up to the last that is not empty."""
    if row and row[-1]:
        return len(row)
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def are_flags(cells: Iterable[str]) -> bool:
    """Is each cell true, false, 1, 0 or empty, and not all the last?"""
    filled = filter(None, cells)
    return next(filled, "").lower() in _FLAGS and all(
        each.lower() in _FLAGS for each in set(filled)
    )


def are_numbers(cells: Iterable[str]) -> bool:
    """Is each cell a number or empty, and not all empty?"""
    filled = set(cells) - {""}
    return bool(filled) and all(map(_NUMBER.fullmatch, filled))


def are_numbered(names: Sequence[str]) -> bool:
    """Are these one word with a rising number: `Item 1`, `Item 2`?"""
    return len(names) > 1 and all(
        this and after and this[1] == after[1] and int(this[2]) + 1 == int(after[2])
        for this, after in itertools.pairwise(map(_NUMBERED.fullmatch, names))
    )


def title_rows(rows: Sample) -> int:
    """How many short rows stand above the header of a table."""
    lengths = [length_of(row) for row in rows[: 3 * _MOST_TITLE_ROWS]]
    usual = min(3, sorted(lengths)[-2 if len(lengths) > 1 else 0])
    above = next(number for number, length in enumerate(lengths) if length >= usual)
    return above if above <= _MOST_TITLE_ROWS else 0


def is_ragged(rows: Sample) -> bool:
    """Do the rows end where they will, as baskets do, and not as a table's with a flaw or two?"""
    lengths = Counter(map(length_of, rows))
    if len(lengths) < 2:
        return max(lengths, default=0) < 2
    widths = Counter(map(len, rows))
    if len(widths) == 1:
        return sum(not all(row[: length_of(row)]) for row in rows) <= len(rows) // 10
    return len(rows) < _ENOUGH_ROWS or max(lengths.values()) < 0.95 * len(rows) or lengths[1] > 1


def doubt_about_baskets(rows: Sample) -> str | None:
    """Why these rows may be something other than a basket each, if they may."""
    if not rows:
        return None
    if not is_ragged(rows):
        return "table"
    above = title_rows(rows)
    one_hot = are_flags(cell for row in rows[above + 1 :] for cell in row[1:])
    titled = above and len(rows) > above + 2 and not is_ragged(rows[above:])
    if (one_hot or titled) and are_unique(rows, above + 1):
        return "table"
    if has_header(rows):
        return "header"
    return "id" if has_ids(rows) else None


def are_unique(rows: Sample, first: int) -> bool:
    """Is no cell of the first rows found in any of the others?"""
    return (set(itertools.chain(*rows[:first])) - {""}).isdisjoint(itertools.chain(*rows[first:]))


def has_header(rows: Sample) -> bool:
    """Is the first row a header or a title, by its words or because the others differ from it?"""
    if len(rows) > 1 and not rows[0][0] and rows[1][0] and are_numbered(rows[0][1:]):
        return True  # As pandas saves lists: numbered columns, behind an index.
    if len(rows) < 2 or len(rows[0]) > _WIDEST_HEADER or not are_unique(rows, 1):
        return False
    first, rest = [cell for cell in rows[0] if cell], rows[1:]
    if is_numbered_header(rows) or any(map(_HEADING.fullmatch, first)) or comment_rows(rows):
        return True
    seen = Counter(cell for row in rest for cell in row if cell)
    if are_numbers(seen) and not any(map(_NUMBER.fullmatch, first)):
        return True
    if len(rest) < _ENOUGH_ROWS:
        return len(first) >= max(map(length_of, rest)) and _has_a_column_of_numbers(rows)
    # The share of labels seen once is the chance that the next label is a new one.
    chance_of_new = (sum(count == 1 for count in seen.values()) + 1) / max(1, seen.total())
    is_title = len(first) == 1 and " " in first[0]
    if chance_of_new ** len(first) < 0.001 and (
        is_title or len(first) >= max(map(length_of, rest))
    ):
        return True
    return keep_to_columns(rest)


def comment_rows(rows: Sample) -> int:
    """How many rows at the top start like remarks."""
    remarks = itertools.takewhile(lambda row: row[0].startswith(("# ", "// ", "% ")), rows)
    return len(list(remarks))


def has_units(rows: Sample) -> bool:
    """Is the first row under a header one of units, such as `kg` and `-` over numbers?"""
    if len(rows) < 3:
        return False
    pairs = [pair for pair in zip(rows[0], _columns(rows[1:]), strict=False) if pair[0]]
    if any(cell in below or cell.lower() in _NO_VALUE for cell, below in pairs):
        return False
    over_numbers = [cell for cell, below in pairs if are_numbers(below)]
    if not over_numbers or any(_DIGIT.match(cell.lstrip("-+.")) for cell in over_numbers):
        return False
    return len(over_numbers) > 1 or len(pairs) == 1 or all(_UNIT.fullmatch(c) for c, _ in pairs)


def is_numbered_header(rows: Sample) -> bool:
    """Is the first row `Item 1, Item 2...`, perhaps after one other name, over other labels?"""
    names = rows[0][: length_of(rows[0])]
    names = names if are_numbered(names) else names[1:]
    if len(names) > _WIDEST_HEADER or not are_numbered(names):
        return False
    word = names[0].rstrip("0123456789")
    below = (_NUMBERED.fullmatch(cell) for row in rows[1:] for cell in row[1:])
    return len(rows) > 1 and not any(match and match[1] == word for match in below)


def has_ids(rows: Sample) -> bool:
    """Does each row start with something that is not like its other cells?"""
    firsts = [row[0] for row in rows]
    others = list(filter(None, itertools.chain.from_iterable(row[1:] for row in rows)))
    if len(rows) < 2 or not others:
        return False
    distinct = set(others)
    elsewhere = len(distinct.intersection(firsts))
    if are_numbered(firsts) and len(rows) > (4 if elsewhere else 2):
        return True
    coded = not elsewhere and all(map(_DIGIT.search, firsts))
    if coded and 2 * sum(map(bool, map(_DIGIT.search, others))) < len(others):
        return True
    if len(rows) < _ENOUGH_ROWS or len(distinct) > len(others) / 2:
        return False
    return len(set(firsts)) == len(rows) and elsewhere <= len(rows) / 10


def _columns(rows: Sample) -> list[set[str]]:
    return [set(column) - {""} for column in itertools.zip_longest(*rows, fillvalue="")]


def _has_a_column_of_numbers(rows: Sample) -> bool:
    pairs = zip(rows[0], _columns(rows[1:]), strict=False)
    return any(are_numbers(cells) and not _NUMBER.fullmatch(name) for name, cells in pairs)


def keep_to_columns(rows: Sample) -> bool:
    """Do labels recur, but only in their own column? Those of baskets wander."""
    columns = _columns(rows)
    distinct = len(set().union(*columns))
    if len(columns) < 2 or len(rows) < _ENOUGH_ROWS or distinct > 0.8 * sum(map(length_of, rows)):
        return False
    numbers = sum(map(are_numbers, columns[:3]))
    return sum(map(len, columns)) < 1.02 * distinct or 0 < numbers < len(columns[:3])
