"""Parsers of option values. Each raises `ValueError` with the words for what it expects."""

import math
import os
import re
from decimal import Decimal, DecimalException
from pathlib import Path
from typing import Any

LARGEST_COUNT = 2**62
_SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?)\s*([kmgt]?)(?:i?b)?", re.IGNORECASE | re.ASCII)


def number(value: Any) -> float:
    """A finite number, or a percentage: `0.01` and `"1%"` are the same."""
    text = str(value).strip()
    try:
        # Scaled as a decimal, because 0.7 / 100 is not the float that 0.007 names.
        result = float(Decimal(text.removesuffix("%")).scaleb(-2 if text.endswith("%") else 0))
    except (DecimalException, ValueError):
        result = math.nan
    if not math.isfinite(result):
        raise ValueError("a number, such as 0.5 or 50%")
    return result


def fraction(value: Any) -> float:
    """A number from 0 to 1."""
    result = number(value)
    if not 0 <= result <= 1:
        raise ValueError("from 0 to 1, or a percentage such as 50%")
    return result


def support(value: Any) -> float:
    """A share of the baskets: above 0, and at most 1."""
    result = number(value)
    if not 0 < result <= 1:
        raise ValueError("above 0 and at most 1, such as 0.01 or 1% (for a count, use --min-count)")
    return result


def seconds(value: Any) -> float:
    """A length of time."""
    if str(value).strip().endswith("%") or number(value) < 0:
        raise ValueError("a number of seconds")
    return number(value)


def positive(value: Any) -> int:
    """A whole number of 1 or more."""
    try:
        result = Decimal(str(value).strip())
        if 1 <= result <= LARGEST_COUNT and result == int(result):
            return int(result)
    except DecimalException:
        pass
    raise ValueError("a whole number of 1 or more")


def size(value: Any) -> int:
    """A number of bytes, with binary units: `"512MB"` is 512 * 2**20."""
    match = _SIZE.fullmatch(str(value).strip())
    result = match and int(Decimal(match[1]) * 1024 ** " kmgt".index(match[2].lower() or " "))
    if not result or result > LARGEST_COUNT:
        raise ValueError("a size such as 512MB or 2GB")
    return result


def switch(value: Any) -> bool:
    """True or false."""
    if value not in (True, False):
        raise ValueError("True or False")
    return bool(value)


def path(value: Any) -> Path:
    """A file system path, with `~` expanded."""
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a path")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path's raises for an unknown user)
