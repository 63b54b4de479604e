"""The conditions of `--where`, such as `Quantity>0`."""

import re
from typing import NamedTuple

_OPERATOR = re.compile(r"!=|<>|<=|>=|==|=|<|>")
_SPELLINGS = {"==": "=", "<>": "!="}
_EXPECTED = "a column, one of = != < <= > >=, and a value, such as 'Quantity>0'"


class Condition(NamedTuple):
    """A column compared with a value. A value in quotes is text, whatever it looks like."""

    column: str
    operator: str
    value: str
    quoted: bool

    @property
    def orders(self) -> bool:
        """Does it ask for more than equality?"""
        return self.operator not in ("=", "!=")


def parse_condition(text: str) -> Condition:
    """Raises `ValueError` with the words for what it expects.

    >>> parse_condition("Unit Price >= 2.5")
    Condition(column='Unit Price', operator='>=', value='2.5', quoted=False)
    """
    text = text.strip()
    # A column in quotes may hold an operator.
    found = _OPERATOR.search(text, text.find(text[0], 1) + 1 if text.startswith(("'", '"')) else 0)
    if not found or not found.start():
        raise ValueError(_EXPECTED)
    column, _ = _unquoted(text[: found.start()])
    value, quoted = _unquoted(text[found.end() :])
    condition = Condition(column, _SPELLINGS.get(found[0], found[0]), value, quoted)
    if not quoted and _OPERATOR.search(value):
        raise ValueError("one comparison (repeat --where for more, and quote a value with = < >)")
    if not column or (condition.orders and not value):
        raise ValueError(_EXPECTED)
    return condition


def _unquoted(text: str) -> tuple[str, bool]:
    text = text.strip()
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1].strip() if quoted else text, quoted
