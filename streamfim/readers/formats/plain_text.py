"""Deciding whether a text is lines of baskets or a table."""

import dataclasses
import re

from streamfim.query.reading import Reading
from streamfim.readers.cells.cleaning import Cleaner
from streamfim.readers.formats.delimited import delimited_table
from streamfim.readers.formats.lines import Lines
from streamfim.readers.guessing.advice import list_mark, unclear_lines, unclear_lists
from streamfim.readers.guessing.shapes import (
    Sample,
    doubt_about_baskets,
    is_numbered_header,
    is_ragged,
)
from streamfim.readers.source import Opened
from streamfim.readers.tables.table import SAMPLE_ROWS, Table
from streamfim.readers.text.rows import head_rows
from streamfim.readers.text.separators import WHOLE_LINES, find_separator, separated_by
from streamfim.readers.text.texts import Text
from streamfim.runtime.workspace import Workspace

# What Excel takes from a first line: the separator.
_HINT = re.compile(rb'"?sep=.?"?[\r\n]')
_HEADING = re.compile(rb"(?i)\s*((t?id|items?|products?|baskets?|transactions?) *){1,4}[\r\n]")
_REMARK = re.compile(rb"\s*((?:#|//|%) [^\r\n]*)")
_TITLE = re.compile(rb"([A-Z][^\t;|,\r\n]* [^\t;|,\r\n]+)[\t;|,]*\r?(?=\n[\t;|, ]*\r?\n)")
_BLANK_LINE = re.compile(rb"\n[\t;|, ]*\r?\n")
_WORDS_OVER_NUMBERS = re.compile(rb"\s*[^\d\s][^\r\n]*[\r\n][\d\s]{40,}")


def open_lines(work: Workspace, text: Text, reading: Reading) -> Opened | Table:
    """Baskets that are ready to read, or a table."""
    separator = find_separator(text, reading)
    if reading.layout not in (None, "baskets") or (reading.item and not reading.layout):
        return delimited_table(work, text, separator, reading)
    if reading.columns or reading.header:
        table = delimited_table(work, text, separator, reading)
        header_is_settled = reading.header or reading.no_header
        if reading.layout is None and header_is_settled and is_ragged(table.sample()):
            reading = dataclasses.replace(reading, layout="baskets")
            table = delimited_table(work, text, separator, reading)
        return table
    if separator == " " and not reading.item_separator:
        _refuse_title(text, separator, reading)
        _check_spaced(text, reading)
        return _lines(work, text, separator, reading)
    rows = head_rows(text, separator).as_lists()[bool(_HINT.match(text.head)) :]
    doubt = None if reading.layout else doubt_about_baskets(rows)
    if doubt == "table":
        return delimited_table(work, text, separator, reading)
    if reading.layout is None:
        _check_ragged(text, rows, doubt, reading)
    _refuse_title(text, separator, reading)
    if reading.layout and rows and not reading.no_header and is_numbered_header(rows):
        reading = dataclasses.replace(reading, header=True)
    if reading.header or reading.item_separator:
        reading = dataclasses.replace(reading, layout="baskets", no_header=not reading.header)
        return delimited_table(work, text, separator, reading)
    return _lines(work, text, separator, reading)


def _lines(work: Workspace, text: Text, separator: str, reading: Reading) -> Opened:
    guessed = reading.separator is None and separator in (" ", WHOLE_LINES)
    if separator == WHOLE_LINES:
        separator = "\t" if text.suffix == ".tsv" else ","
    doubts = ",;|".replace(separator, "") if guessed else ""
    hint = _HINT.match(text.head)
    spans = text.spans(work, hint.end() if hint else 0)
    pieces = (Lines(span, separator, doubts, Cleaner.of(reading)) for span in spans)
    read_as = f"baskets in {text.kind}" if text.kind else f"baskets {separated_by(separator)}"
    if guessed and separator == " " and not re.search(rb"\S[ \t]+\S", text.head):
        read_as = "baskets"  # Nothing shows how its items would be parted.
    return Opened(pieces, read_as if text.head.strip() else "")


def _refuse_title(text: Text, separator: str, reading: Reading) -> None:
    """Refuse a first line that is a remark, or words that the only blank line sets apart."""
    body = text.head.rstrip()
    set_apart = separator != " " and len(_BLANK_LINE.findall(body)) == 1
    title = _REMARK.match(body) or (set_apart and _TITLE.match(body))
    if title and body.count(title[1]) == 1 and not reading.no_header:
        raise unclear_lines(text.name, [[title[1].decode()]], "header")


def _check_spaced(text: Text, reading: Reading) -> None:
    """Refuse a heading such as `items`, or a line of words over lines of numbers."""
    undecided = reading.layout is None and not reading.no_header
    if undecided and (_HEADING.match(text.head) or _WORDS_OVER_NUMBERS.fullmatch(text.head)):
        lines = text.head.decode().splitlines()[:SAMPLE_ROWS]
        raise unclear_lines(text.name, [line.split() for line in lines if line.strip()], "header")


def _check_ragged(text: Text, rows: Sample, doubt: str | None, reading: Reading) -> None:
    """Refuse lines that are not clearly a basket each."""
    if doubt == "id" or (doubt == "header" and not reading.no_header):
        raise unclear_lines(text.name, rows, doubt)
    if rows and not reading.item_separator:
        lines = [",".join(row) for row in rows]
        if all(line[:1] + line[-1:] in ("[]", "{}") for line in lines):
            raise unclear_lists(text.name, lines[0], ",")
        if max(map(len, rows)) == 1 and (mark := list_mark(lines)):
            raise unclear_lists(text.name, lines[0], mark)
