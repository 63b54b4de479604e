"""How to read a source."""

import codecs
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from streamfim.errors import InputError, UsageError
from streamfim.query import values
from streamfim.query.conditions import Condition, parse_condition
from streamfim.query.options import Options, choice, flag_of, option

FORM, CLEANING = "File form", "Cleaning"
LAYOUTS = ("baskets", "long", "one-hot", "table")
_NAMED_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " "}


def _text(value: Any) -> str:
    try:
        return str(value).encode().decode()
    except UnicodeError:
        raise ValueError("text in UTF-8") from None


def _item_separator(value: Any) -> str:
    if not value:
        raise ValueError("some text, or tab or space")
    return _NAMED_SEPARATORS.get(str(value).lower(), _text(value))


def _separator(value: Any) -> str:
    text = _NAMED_SEPARATORS.get(str(value).lower(), str(value))
    if len(text) != 1 or not text.isascii() or text in '"\r\n':
        raise ValueError("one ASCII character, or tab or space")
    return text


def _encoding(value: Any) -> str:
    try:
        "".encode(value)
        return codecs.lookup(value).name.removesuffix("-sig")
    except (LookupError, UnicodeError):
        raise ValueError("the name of a text encoding, such as cp1252 or utf-16") from None


def _condition(value: Any) -> str:
    parse_condition(text := _text(value))
    return text


def _path_or_frame(value: Any) -> Any:
    return values.path(value) if isinstance(value, str | os.PathLike) else value


def _switch(group: str, help: str) -> Any:
    return option(group, help, values.switch, default=False)


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """The form of a source, and what to leave out of it."""

    layout: str | None = choice(FORM, "How rows hold items, where that is not clear.", *LAYOUTS)
    basket_id: tuple[str, ...] = option(
        FORM, "Rows that agree in this column are one basket. Repeatable.", _text, "COL", ()
    )
    item: str | None = option(FORM, "The column of items, or of lists of them.", _text, "COL")
    item_separator: str | None = option(
        FORM, "What parts several items in one cell.", _item_separator, "TEXT"
    )
    ignore_column: tuple[str, ...] = option(
        FORM, "A column that holds no items. Repeatable.", _text, "COL", ()
    )
    header: bool = _switch(FORM, "The first line of a basket file is a header.")
    no_header: bool = _switch(FORM, "The first line is data. The columns are c1, c2 and so on.")
    separator: str | None = option(FORM, "What parts the fields of a line.", _separator, "CHAR")
    encoding: str = option(FORM, "The text encoding.", _encoding, "NAME", "utf-8")
    table: str | None = option(FORM, "The SQLite table or view, or the sheet.", _text, "NAME")
    where: tuple[str, ...] = option(
        CLEANING, "Keep the rows that meet this. Repeatable.", _condition, "'COL>0'", ()
    )
    decimal: str | None = choice(
        CLEANING, "The decimal mark, for --where and to read 12.0 as 12.", "point", "comma"
    )
    missing: tuple[str, ...] = option(
        CLEANING, "A text that counts as an empty cell. Repeatable.", _text, "TEXT", ()
    )
    ignore_case: bool = _switch(CLEANING, "Put every label in lower case.")
    max_basket_size: int | None = option(
        CLEANING, "Leave out baskets with more items.", values.positive, "N"
    )
    item_name: str | None = option(CLEANING, "Show items' names from this column.", _text, "COL")
    lookup: Any = option(
        CLEANING, "A table of items, for --item-name and --level.", _path_or_frame, "FILE"
    )
    level: str | None = option(
        CLEANING, "Replace each item by its value in this column.", _text, "COL"
    )

    def check(self) -> None:
        if self.header and self.no_header:
            raise UsageError("Give --header or --no-header, not both.")
        if self.lookup is None and self.item is not None and self.layout in ("one-hot", "table"):
            raise UsageError(
                f"With --layout {self.layout} every column holds items. Leave out --item, and "
                "name the others with --ignore-column."
            )
        if self.lookup is not None and self.item_name is None and self.level is None:
            raise UsageError("--lookup needs a column to use. Add --item-name or --level.")

    @property
    def conditions(self) -> list[Condition]:
        """The conditions of `where`."""
        return [parse_condition(text) for text in self.where]

    @property
    def columns(self) -> list[str]:
        """The columns that the source must have."""
        single = [name for name in (self.item, self.item_name, self.level) if name is not None]
        compared = [condition.column for condition in self.conditions]
        return [*self.basket_id, *single, *self.ignore_column, *compared]


class Choice(NamedTuple):
    """One way to read a source: what it would mean, and the options to add."""

    meaning: str
    options: dict[str, Any]

    def as_flags(self) -> str:
        """The options as a shell takes them."""
        words: list[str] = []
        for name, value in self.options.items():
            for each in value if isinstance(value, list) else [value]:
                words += [flag_of(name)] if each is True else [flag_of(name), each]
        return shlex.join(words)

    def as_keywords(self) -> str:
        """The options as Python takes them."""
        return ", ".join(f"{name}={value!r}" for name, value in self.options.items())


class AmbiguousInputError(InputError):
    """A source could be read in several ways, and the options do not say which."""

    def __init__(self, cause: str, choices: list[Choice]) -> None:
        super().__init__(cause, choices)
        self.cause, self.choices = cause, choices

    def __str__(self) -> str:
        return self.offering(lambda each: f"{each.as_keywords()}  (or {each.as_flags()})")

    def offering(self, spell: Callable[[Choice], str]) -> str:
        """The cause, and then each choice as `spell` gives it."""
        offers = (f"If {each.meaning}:\n  {spell(each)}" for each in self.choices)
        return "\n".join([self.cause, *offers])
