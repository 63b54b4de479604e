"""Labels and ids that are probably one, spelled in two ways."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import InputError
from streamfim.query.reading import AmbiguousInputError, Choice
from streamfim.query.wording import counted
from streamfim.readers.cells.coding import Spellings
from streamfim.readers.tables.columns import shortened
from streamfim.runtime.arrays import to_arrow
from streamfim.sets.labels import texts_of
from streamfim.store.vocabulary import hashes_of

_AT_ONCE = 1 << 15
# Fewer pairs such as 2 and 2.0 may well be versions or sizes.
_TELLING_PAIRS = 3

_Pairs = tuple[pa.Array, pa.Array]


def refuse_respelled_numbers(labels: pa.Array, store: Path | None = None) -> None:
    """Refuse 12.0 beside 12, as pandas saves a column once it has an empty cell."""
    wholes, pointed = _respelled_numbers(labels)
    if len(wholes) < _TELLING_PAIRS:
        return
    cause = f"Numbers are written in two ways: {_examples(wholes, pointed)}."
    if store:
        raise InputError(
            f"{cause} If each pair is one item, add the files with such points to {store} again, "
            "with --replace --name BATCH --decimal point. If they differ, add --decimal comma here."
        )
    raise AmbiguousInputError(cause, _ways_to_read("item"))


def refuse_respelled_ids(seen: Spellings) -> None:
    """The same for a column of ids, where it would split baskets."""
    if any(min(seen[column, False], seen[column, True]) >= _TELLING_PAIRS for column, _ in seen):
        cause = "Basket ids are written in two ways, such as 12 and 12.0."
        raise AmbiguousInputError(cause, _ways_to_read("basket"))


def _ways_to_read(noun: str) -> list[Choice]:
    return [
        Choice(f"each pair is one {noun}", {"decimal": "point"}),
        Choice("they differ, as the point is no decimal mark", {"decimal": "comma"}),
    ]


def lookalike_notices(labels: pa.Array) -> list[str]:
    """Point out labels that differ only in letter case, or only in the form of a character."""
    if pa.types.is_integer(labels.type):
        return []
    in_case, in_form = _folded_alike(labels)
    kinds = [
        (in_case, "letter case", "To count them as one, add --ignore-case."),
        (in_form, "a final dot or the width of a character", "They are counted apart."),
        (
            _respelled_numbers(labels),
            "zeros after a point",
            "If they are one, add --decimal point.",
        ),
    ]
    return [
        f"Labels differ only in {what}: {_examples(*pairs)}. {advice}"
        for pairs, what, advice in kinds
        if len(pairs[0])
    ]


def _respelled_numbers(labels: pa.Array) -> _Pairs:
    if pa.types.is_integer(labels.type):
        return labels[:0], labels[:0]
    pointed = labels.filter(pc.ends_with(labels, ".0"))
    if not len(pointed):
        return pointed, pointed
    pointed = pointed.filter(pc.match_substring_regex(pointed, r"(^|=)-?\d+\.0$"))
    wholes = pc.utf8_slice_codeunits(pointed, 0, -len(".0"))
    twice = pc.is_in(wholes, labels.filter(pc.is_in(labels, wholes)))
    return wholes.filter(twice), pointed.filter(twice)


def _folded_alike(labels: pa.Array) -> list[_Pairs]:
    """The pairs that differ only in case, and the others that fold to the same text."""
    pieces = [labels[start : start + _AT_ONCE] for start in range(0, len(labels), _AT_ONCE)]
    if all(_folded(piece).equals(piece) for piece in pieces):
        return [(labels[:0], labels[:0])] * 2
    hashes = np.concatenate([hashes_of(texts_of(_folded(piece))) for piece in pieces])
    ordered = np.sort(hashes)
    shared = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    shared = shared[np.argsort(hashes[shared], kind="stable")]
    same = hashes[shared[1:]] == hashes[shared[:-1]]
    firsts, seconds = (labels.take(to_arrow(side[same])) for side in (shared[:-1], shared[1:]))
    in_case = pc.equal(pc.utf8_lower(firsts), pc.utf8_lower(seconds))
    in_form = pc.and_not(pc.equal(_folded(firsts), _folded(seconds)), in_case)
    return [(firsts.filter(chosen), seconds.filter(chosen)) for chosen in (in_case, in_form)]


def _examples(firsts: pa.Array, seconds: pa.Array) -> str:
    first, second = (shortened(side[0].as_py()) for side in (firsts, seconds))
    more = f", and {counted(len(firsts) - 1, 'more pair')}" * (len(firsts) > 1)
    return f'"{first}" and "{second}"{more}'


def _folded(labels: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(labels)).as_py():
        return pc.ascii_rtrim(pc.ascii_lower(labels), ".")
    return pc.ascii_rtrim(pc.utf8_lower(pc.utf8_normalize(labels, form="NFKC")), ".")
