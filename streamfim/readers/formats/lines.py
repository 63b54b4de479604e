"""Text with one basket on each line, and no columns to mind: the fastest path."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import BadCellError, Cleaner
from streamfim.readers.cells.coding import Coder
from streamfim.readers.source import Coded
from streamfim.readers.text.blocks import Span
from streamfim.readers.text.fields import UnclosedQuoteError, split_fields
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets


@dataclass(frozen=True)
class Lines:
    """Some lines. A label with one of `doubts` in it shows that the separator was ill guessed."""

    span: Span
    separator: str
    doubts: str
    cleaner: Cleaner

    @property
    def size(self) -> int:
        """The length of the text."""
        return self.span.size

    def read(self, work: Workspace, coder: Coder) -> Iterator[Coded]:
        """Yield the baskets of each block."""
        coder.only_numbers = False
        for block in self.span.blocks(work):
            try:
                texts, offsets = split_fields(block.data, block.size, self.separator)
            except UnclosedQuoteError as error:
                raise InputError(
                    f"{block.place(error.args[0])}: a quote is not closed. Close it: a label "
                    "cannot hold a line break."
                ) from None
            raw = Sets(offsets, coder.table.code(texts), np.ones(len(offsets) - 1, np.int64))
            try:
                yield Coded(coder.baskets(raw, self._clean, keep_empty=False))
            except BadCellError as error:
                raise block.explain(error) from None

    def _clean(self, fields: pa.Array) -> pa.Array:
        labels = Cleaner()(fields)
        quoted = pc.and_(pc.starts_with(labels, '"'), pc.ends_with(labels, '"'))
        for mark in self.doubts:
            if len(odd := fields.filter(pc.and_not(pc.match_substring(fields, mark), quoted))):
                raise BadCellError(
                    odd[0].as_py(),
                    f'this line has a "{mark}", and the first lines had none. Say what parts the '
                    f"items: --separator '{mark}' or --separator space.",
                )
        if pc.any(quoted).as_py():
            inside = pc.replace_substring(pc.utf8_slice_codeunits(labels, 1, -1), '""', '"')
            labels = pc.if_else(quoted, inside, labels)
        return self.cleaner(labels)
