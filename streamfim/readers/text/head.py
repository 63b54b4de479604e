"""The first lines of a text, and refusing what only has the name of one."""

import codecs
import re
from typing import Any

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import NOT_UTF8
from streamfim.readers.paths import SIGNATURE_BYTES, signed_format
from streamfim.readers.text.blocks import after_last_line, count_lines

_HEAD_BYTES, _HEAD_LINES, _LONGEST_HEAD_BYTES = 1 << 16, 8, 4 << 20
_NO_TEXT = {
    rb"(?s).{257}ustar(\0|  \0)": "is a tar archive. Unpack it, and name the folder.",
    rb"PK\x03\x04": "is a zip archive. Unpack it, or if it is a workbook, name it .xlsx.",
    rb"\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "is packed. Unpack it, or use gzip or zstd.",
    rb"\xd0\xcf\x11\xe0": "is an old or locked Excel workbook. Save it as .xlsx or as CSV.",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "is UTF-32 text. Add --encoding utf-32.",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text. Add --encoding utf-16.",
    rb"([^\0]\0){4}": "looks like UTF-16 text. Add --encoding utf-16-le.",
    rb"(\0[^\0]){4}": "looks like UTF-16 text. Add --encoding utf-16-be.",
    rb"(?s).*\0[\x01-\x08]|\0\0\0\0": "is not text, nor in a known format. Export it as CSV.",
    rb"(?i)(%.*\n|\s)*@relation\s": "is in Weka's ARFF format. Save it from Weka as CSV.",
    rb"(?i)\s*<(\?xml|!doctype|html)": "is HTML or XML. Export the data as CSV.",
    rb"```": "starts with a Markdown code fence. Remove the lines with ```.",
}


def read_head(stream: Any) -> tuple[bytes, bool]:
    """The first bytes, and whether they are all."""
    head, asked = stream.read(_HEAD_BYTES), _HEAD_BYTES
    while len(head) == asked < _LONGEST_HEAD_BYTES and count_lines(head) < _HEAD_LINES:
        head, asked = head + stream.read(asked), 2 * asked
    return head, len(head) < asked


def checked_head(name: str, head: bytes, whole: bool) -> bytes:
    """The whole lines among the first bytes, once it is clear that they are text."""
    if known := signed_format(head):
        raise InputError(f"{name} holds {known}. Save that as a file of its own, and name it.")
    for signature, advice in _NO_TEXT.items():
        # ARFF may open with any length of comments.
        if re.match(signature, head if b"@relation" in signature else head[:SIGNATURE_BYTES]):
            raise InputError(f"{name} {advice}")
    try:
        _, size = codecs.utf_8_decode(head, "strict", whole)
    except UnicodeDecodeError as error:
        line = count_lines(head[: error.start]) + 1
        raise InputError(f"{name}, line {line}: {NOT_UTF8}") from None
    return head if whole else head[: after_last_line(bytearray(head), size) or size]
