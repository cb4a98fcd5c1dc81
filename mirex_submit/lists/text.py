"""Reads a text file as lines, and rejects other formats by name."""

import os
import re
from codecs import BOM_UTF8, BOM_UTF16_LE

from mirex_submit.datatypes.serializable import MODEL_SIGNATURE
from mirex_submit.errors import UsageError
from mirex_submit.lists.media_types import get_media_type_by_signature
from mirex_submit.paths import StrPath, resolve_path

MAX_LINE_COUNT = 2_000_000
MAX_LINE_LENGTH = 4_000_000
MAX_LIST_BYTES = 512 * 2**20

_CHUNK_BYTES = 2**20
_CONVERSION_REMEDY = "Save it as CSV or tab-separated text."
_BINARY_FORMATS = {
    "a workbook or a ZIP archive": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "a compressed file": rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf",
    "a Parquet file": rb"PAR1\x15",
    "an Arrow file": rb"ARROW1\0",
    "a NumPy array": rb"\x93NUMPY",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a pickle": rb"\x80[\x02-\x05]",
    "an SQLite database": rb"SQLite format 3\0",
    "a PDF file": rb"%PDF-",
}
_TEXT_FORMATS = {
    "a PLS playlist": r"\[playlist\]\s*\n",
    "an RTF document": r"\{\\rtf",
    "JSON": r"""\{\s*"[^\n]*"\s*:|\[\s*(\{\s*"|\[\s*"|"[^"\n]*"\s*(,|\]\s*\Z))""",
    "an HTML page": r"<(!doctype html|html)\b",
    "XML": r"<\?(xml|wpl|zpl)\b|<(\w+)(\s[^<>]*)?>\s*<",
    "a cue sheet": r'((REM|PERFORMER|TITLE|CATALOG) .*\n)*FILE ".*" \w+\s+TRACK ',
    "an ARFF file": r"(%.*\n|\n)*@relation\s",
    "YAML": r"%YAML |---\n(- )?[^\n]*:\s",
}
_FORMAT_PREFIX_LENGTH = 4096
_SURROGATE = re.compile("[\udc80-\udcff]")


def read_lines(path: StrPath, *, max_bytes: int = MAX_LIST_BYTES) -> list[str]:
    """Return the lines of a text file or a pipe, in any supported encoding and with any line endings."""
    name = os.fspath(path)
    text = _decode_text(name, _read_bytes(name, max_bytes))
    if "\0" in text:
        raise UsageError(f"{name} is not a text file. Check the order of the arguments, or save the list as UTF-8.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    prefix = text[:_FORMAT_PREFIX_LENGTH].lstrip()
    for format_name, pattern in _TEXT_FORMATS.items():
        if re.match(pattern, prefix, re.IGNORECASE):
            raise UsageError(f"{name} is {format_name}, which is not supported. {_CONVERSION_REMEDY}")
    lines = text.split("\n", MAX_LINE_COUNT + 1)
    if len(lines) > MAX_LINE_COUNT + 1:
        raise UsageError(f"{name} has more than {MAX_LINE_COUNT:,} lines. Split it into several lists.")
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        raise UsageError(f"{name} has a line of more than {MAX_LINE_LENGTH:,} characters. Write one clip per line.")
    return lines


def _decode_text(name: str, content: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    if not str(decoded.original_encoding).startswith("utf") and not content.isascii():
        _reject_mixed_encodings(name, content)
    return decoded.unicode_markup or ""


def _reject_mixed_encodings(name: str, content: bytes) -> None:
    """Reject a file with lines in UTF-8 and in another encoding: it would spell one label in two ways."""
    first_line_numbers: dict[bool, int] = {}  # by whether the line is valid UTF-8
    for line_number, line in enumerate(content.splitlines(), 1):
        if not line.isascii() and b"\0" not in line:
            is_utf8 = not _SURROGATE.search(line.decode(errors="surrogateescape"))
            first_line_numbers.setdefault(is_utf8, line_number)
    if len(first_line_numbers) == 2:
        raise UsageError(
            f"{name} mixes encodings: line {first_line_numbers[True]} is UTF-8, and line {first_line_numbers[False]} "
            "is not. Save every part of the list as UTF-8."
        )


def _read_bytes(name: str, max_bytes: int) -> bytes:
    size_error = UsageError(f"{name} is larger than {max_bytes >> 20:,} MiB. Split it into several files.")
    try:
        with open(resolve_path(name), "rb") as stream:
            if os.fstat(stream.fileno()).st_size > max_bytes:
                raise size_error
            chunks = [stream.read(_CHUNK_BYTES)]
            _reject_binary_formats(name, chunks[0])
            while chunk := stream.read(_CHUNK_BYTES):  # the size of a pipe is not known in advance
                chunks.append(chunk)
                if len(chunks) * _CHUNK_BYTES > max_bytes:
                    raise size_error
    except OSError as error:
        raise UsageError(
            f"cannot read {name}: {error.strerror}. Check the path and the order of the arguments."
        ) from None
    if chunks[0] in (b"", BOM_UTF8, BOM_UTF16_LE):
        raise UsageError(f"{name} is empty. Check the path and the order of the arguments.")
    return b"".join(chunks)


def _reject_binary_formats(name: str, prefix: bytes) -> None:
    if prefix.startswith(MODEL_SIGNATURE):
        raise UsageError(f"{name} is a model, but a list is expected. Check the order of the arguments.")
    if get_media_type_by_signature(prefix):
        raise UsageError(f"{name} is a music file, but a list is expected. Check the order of the arguments.")
    for format_name, pattern in _BINARY_FORMATS.items():
        if re.match(pattern, prefix):
            raise UsageError(f"{name} is {format_name}, which is not supported. {_CONVERSION_REMEDY}")
