"""Keeping rows of items in a store with the labels that they use, and no others."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.readers.cells.cleaning import end_to_end
from streamfim.runtime.arrays import as_texts
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets
from streamfim.store.durable.entries import File, SavedRows
from streamfim.store.durable.files import Files
from streamfim.store.relabel import Labelled
from streamfim.store.vocabulary import as_text


class _Texts(NamedTuple):
    offsets: np.ndarray
    text: np.ndarray


def save_rows(files: Files, rows: Labelled) -> SavedRows:
    """Write rows, part by part."""

    def write_texts(values: pa.Array) -> File:
        return files.write(_Texts(*end_to_end(as_text(values).fill_null(""))))

    return SavedRows(
        parts=[files.write(part.load()) for part in rows.parts],
        labels=write_texts(rows.labels),
        integers=int(pa.types.is_integer(rows.labels.type)),
        names=None if rows.names is None else write_texts(rows.names),
    )


def load_rows(work: Workspace, files: Files, saved: SavedRows, owner: str) -> Labelled:
    """Copy rows to the run's scratch, where they outlive their files."""
    labels = as_texts(*files.read(saved.labels, _Texts, owner))
    return Labelled(
        [work.put(files.read(file, Sets, owner)) for file in saved.parts],
        labels.cast(pa.int64()) if saved.integers else labels,
        as_texts(*files.read(saved.names, _Texts, owner)) if saved.names else None,
    )
