"""How to read a source."""

import codecs
from dataclasses import dataclass
from typing import Any

from streamfim.query.options import Options, option

FORM = "File form"


def _separator(value: Any) -> str:
    text = {"\\t": "\t", "tab": "\t", "space": " "}.get(str(value).lower(), str(value))
    if len(text) != 1 or not text.isascii() or text in '"\r\n':
        raise ValueError("one ASCII character, or tab or space")
    return text


def _encoding(value: Any) -> str:
    try:
        "".encode(value)
        return codecs.lookup(value).name
    except LookupError:
        raise ValueError("the name of a text encoding, such as cp1252 or utf-16") from None


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """The form of the files."""

    separator: str | None = option(FORM, "What parts the fields of a line.", _separator, "CHAR")
    encoding: str = option(FORM, "The text encoding.", _encoding, "NAME", "utf-8")
