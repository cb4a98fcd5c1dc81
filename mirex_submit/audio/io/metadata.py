"""Reading the metadata tags of audio files. This module does not import numpy."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress

from tinytag import TinyTag, TinyTagException

from mirex_submit.audio.io.file_slice import FileSlice, open_file
from mirex_submit.audio.io.tag_ranges import strip_tags
from mirex_submit.errors import ClipError

_GROUPING_FIELDS = "artist", "albumartist", "title", "album"
_FREE_TEXT_FIELDS = {"title", "album", "comment", "lyrics"}  # in other fields, a semicolon separates values
_FIELD_ALIASES = {
    "albumartists": "albumartist",
    "artists": "artist",
    "date": "year",
    "key": "initialkey",
    "tmoo": "mood",
    "wm/mood": "mood",
}
# Formats that tinytag does not read: Matroska, Monkey's Audio, WavPack, Musepack, TTA, TAK, CAF, DSF and RF64.
_PYAV_SIGNATURES = b"\x1a\x45\xdf\xa3", b"MAC ", b"wvpk", b"MPCK", b"MP+", b"TTA1", b"tBaK", b"caff", b"DSD ", b"RF64"


def read_metadata(path: str) -> dict[str, list[str]]:
    """Return the values of those of "artist", "albumartist", "title" and "album" that the file has."""
    fields = _read_fields(path)
    return {name: fields[name] for name in _GROUPING_FIELDS if name in fields}


def read_metadata_field(path: str, name: str) -> list[str]:
    """Return the distinct values of a standard or custom field. Case, spaces and underscores in `name` are ignored."""
    return _read_fields(path).get(_normalize_field_name(name), [])


def _read_fields(path: str) -> dict[str, list[str]]:
    """Return the fields by normalized name. A file that cannot be read has none."""
    fields: dict[str, list[str]] = {}
    with suppress(ClipError), open_file(path) as file:
        for raw_name, text in _read_items(file):
            name = _normalize_field_name(raw_name)
            for value in map(str.strip, re.split("\0" if name in _FREE_TEXT_FIELDS else "[\0;]", text)):
                if (value := value.strip("\ufeff")) and value not in fields.get(name, ()):
                    fields.setdefault(name, []).append(value)
    return fields


def _read_items(file: FileSlice) -> Iterator[tuple[str, str]]:
    """Yield the names and values of a leading ID3 tag, and then those of the container."""
    payload = strip_tags(file)
    for part in [file, payload] if payload.offset else [file]:
        with suppress(TinyTagException):
            tag = TinyTag.get(file_obj=io.BufferedReader(part.get_slice()), duration=False)
            for name, values in tag.as_dict().items():
                if isinstance(values, list):
                    yield from ((name, value) for value in values)
    if payload.read_at(0, 4).startswith(_PYAV_SIGNATURES):
        from mirex_submit.audio.io.demuxer import open_container

        with open_container(file.get_slice(payload.offset)) as container:
            yield from container.metadata.items()


def _normalize_field_name(name: str) -> str:
    name = re.sub(r"[\s_]", "", name.casefold())
    return _FIELD_ALIASES.get(name, name)
