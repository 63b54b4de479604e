"""Finding the items that an option such as `--include` names."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import Cleaner, strings, truths


def match_items(labels: pa.Array, patterns: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """By item, whether any pattern names it. Also the patterns that name none.

    `*` stands for any text, unless a label equals the whole pattern.
    """
    texts = labels.cast(pa.large_string())
    matched, unmatched = np.zeros(len(labels), bool), []
    for pattern in patterns:
        (label,) = Cleaner()(strings([pattern]))
        found = truths(pc.equal(texts, label))
        if "*" in pattern and not found.any():
            expression = ".*".join(map(re.escape, label.as_py().split("*")))
            found = truths(pc.match_substring_regex(texts, f"(?s)^{expression}$"))
        matched |= found
        unmatched += [pattern] * (not found.any())
    return matched, unmatched


def require_items(labels: pa.Array, patterns: Iterable[str], flag: str) -> np.ndarray:
    """By item, whether any pattern names it. A pattern that names none is an error."""
    matched, unmatched = match_items(labels, patterns)
    if unmatched:
        raise InputError(no_match(labels, unmatched[0], flag))
    return matched


def no_match(labels: pa.Array, pattern: str, flag: str) -> str:
    """Say that a pattern names no item, and offer labels that hold its text in any case."""
    texts = labels.cast(pa.large_string())
    close = texts.filter(pc.match_substring(texts, pattern.strip("* "), ignore_case=True))
    offered = " or ".join(f'"{label}"' for label in close[:3].to_pylist())
    advice = f"Did you mean {offered}?" if offered else "Check the label, or use * for part of it."
    return f'{flag} "{pattern}" matches no item. {advice}'
