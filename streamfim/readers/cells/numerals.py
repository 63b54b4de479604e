"""Numbers as people write them: with either decimal mark, and with thousands set apart."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cells.cleaning import truths
from streamfim.runtime.arrays import to_numpy


def read_numbers(texts: pa.Array, decimal: str) -> np.ndarray:
    """The number that each trimmed text spells with this decimal mark, or NaN."""
    if pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-")), skip_nulls=False).as_py():
        with contextlib.suppress(pa.ArrowInvalid):
            return to_numpy(texts.cast(pa.float64())).copy()
    mark, other = (r"\.", ",") if decimal == "point" else (",", r"\.")
    apart = f"[{other} '’\u202f]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({apart}\d{{3}})+)"
    form = rf"^[-+−]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d{{1,3}})?$"
    valid = texts.filter(is_valid := pc.match_substring_regex(texts, form).fill_null(False))
    for written, meant in ((apart + r"|^\+", ""), (",", "."), ("−", "-")):
        valid = pc.replace_substring_regex(valid, written, meant)
    numbers = np.full(len(texts), np.nan)
    numbers[truths(is_valid)] = to_numpy(valid.cast(pa.float64()))
    return numbers
