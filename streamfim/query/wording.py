"""Spelling sizes, numbers and labels in messages."""

import math


def format_size(size: float) -> str:
    """Spell bytes in a form that `--memory` reads back, rounded up."""
    if size >= 10 * 2**30:
        return f"{math.ceil(size / 2**30)}GB"
    return f"{math.ceil(size / 2**20)}MB" if size >= 2**20 else f"{math.ceil(size / 2**10)}KB"


def counted(number: int, noun: str) -> str:
    """Spell a number of things: `1 basket`, `9,835 baskets`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
