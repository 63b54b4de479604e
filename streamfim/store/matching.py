"""Finding the items that an option such as `--include` names."""

import dataclasses
import re
from collections.abc import Iterable
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import InputError
from streamfim.query.itemsets import label
from streamfim.query.options import Options
from streamfim.query.reading import Reading
from streamfim.readers.cells.cleaning import Cleaner, strings, truths
from streamfim.store.vocabulary import as_text

_Query = TypeVar("_Query", bound=Options)


def in_case_of_labels(query: _Query, reading: Reading) -> _Query:
    """With `--ignore-case`, the items that a query names are put in lower case too."""
    if not reading.ignore_case:
        return query
    lowered = {
        field.name: Cleaner(ignore_case=True)(strings(getattr(query, field.name))).to_pylist()
        for field in dataclasses.fields(query)
        if field.metadata["option"].parse is label
    }
    return dataclasses.replace(query, **lowered)


def match_items(labels: pa.Array, patterns: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """By item, whether any pattern names it. Also the patterns that name none.

    `*` stands for any text, unless a label equals the whole pattern.
    """
    texts = as_text(labels)
    matched, unmatched = np.zeros(len(labels), bool), []
    for pattern in patterns:
        (text,) = Cleaner()(strings([pattern]))
        found = truths(pc.equal(texts, text))
        if "*" in pattern and not found.any():
            expression = ".*".join(map(re.escape, text.as_py().split("*")))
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
    texts = as_text(labels)
    close = texts.filter(pc.match_substring(texts, pattern.strip("* "), ignore_case=True))
    offered = " or ".join(f'"{each}"' for each in close[:3].to_pylist())
    advice = f"Did you mean {offered}?" if offered else "Check the label, or use * for part of it."
    return f'{flag} "{pattern}" matches no item. {advice}'
