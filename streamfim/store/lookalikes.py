"""Labels that are probably one item, spelled in two ways."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.query.wording import counted
from streamfim.readers.tables.columns import shortened
from streamfim.runtime.arrays import to_arrow
from streamfim.sets.labels import texts_of
from streamfim.store.vocabulary import hashes_of

_AT_ONCE = 1 << 15


def lookalike_notices(labels: pa.Array) -> list[str]:
    """Point out labels that differ only in letter case, or only in the form of a character."""
    if pa.types.is_integer(labels.type):
        return []
    pieces = [labels[start : start + _AT_ONCE] for start in range(0, len(labels), _AT_ONCE)]
    if all(_folded(piece).equals(piece) for piece in pieces):
        return []
    hashes = np.concatenate([hashes_of(texts_of(_folded(piece))) for piece in pieces])
    ordered = np.sort(hashes)
    shared = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    shared = shared[np.argsort(hashes[shared], kind="stable")]
    same = hashes[shared[1:]] == hashes[shared[:-1]]
    firsts, seconds = (labels.take(to_arrow(side[same])) for side in (shared[:-1], shared[1:]))
    in_case = pc.equal(pc.utf8_lower(firsts), pc.utf8_lower(seconds))
    in_form = pc.and_not(pc.equal(_folded(firsts), _folded(seconds)), in_case)
    kinds = [
        (in_case, "letter case", "To count them as one, add --ignore-case."),
        (in_form, "a final dot or the width of a character", "They are counted apart."),
    ]
    return [
        f"Labels differ only in {what}: {_examples(firsts, seconds, of)}. {advice}"
        for of, what, advice in kinds
        if pc.any(of).as_py()
    ]


def _examples(firsts: pa.Array, seconds: pa.Array, chosen: pa.Array) -> str:
    firsts, seconds = firsts.filter(chosen), seconds.filter(chosen)
    first, second = (shortened(side[0].as_py()) for side in (firsts, seconds))
    more = f", and {counted(len(firsts) - 1, 'more pair')}" * (len(firsts) > 1)
    return f'"{first}" and "{second}"{more}'


def _folded(labels: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(labels)).as_py():
        return pc.ascii_rtrim(pc.ascii_lower(labels), ".")
    return pc.ascii_rtrim(pc.utf8_lower(pc.utf8_normalize(labels, form="NFKC")), ".")
