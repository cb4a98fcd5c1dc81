"""The file layout of models and cache entries: JSON that points into raw arrays, then a checksum (docs/storage.md).

Reading creates only numbers, strings, arrays and the listed record classes. It executes nothing from the file.
"""

import dataclasses
import json
import math
import os
import struct
import zlib
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mirex_submit.atomic_io import open_atomic
from mirex_submit.paths import StrPath

_HEADER = struct.Struct("<16sII")  # signature, format version, length of the JSON in bytes
_ALIGNMENT = 64
_DTYPES = {
    dtype.str: dtype
    for dtype in map(np.dtype, "? i1 u1 <i2 <u2 <i4 <u4 <i8 <u8 <f2 <f4 <f8".split())  # noqa: SIM905
}


class CorruptFileError(Exception):
    """The file's bytes are not those that were written."""


def write_container(path: StrPath, signature: bytes, version: int, content: Any, *, durable: bool) -> None:
    buffers: list[Any] = []
    byte_count = 0

    def encode_value(value: Any) -> Any:
        nonlocal byte_count
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            array = np.asarray(value, _DTYPES[value.dtype.str.replace(">", "<")], "C")
            offset, padding = byte_count, -array.nbytes % _ALIGNMENT
            buffers.extend([array.reshape(-1).data, bytes(padding)])
            byte_count += array.nbytes + padding
            return {"$array": [array.dtype.str, array.shape, offset]}
        record_name, stored_names = value.record_format
        field_names = (field.name for field in dataclasses.fields(value))
        return {"$record": record_name} | {stored_names.get(name, name): getattr(value, name) for name in field_names}

    text = json.dumps(content, default=encode_value, separators=(",", ":")).encode()
    text += b" " * (-(_HEADER.size + len(text)) % _ALIGNMENT)
    checksum = 0
    with open_atomic(path, durable=durable) as stream:
        for buffer in (_HEADER.pack(signature, version, len(text)), text, *buffers):
            stream.write(buffer)
            checksum = zlib.crc32(buffer, checksum)
        stream.write(checksum.to_bytes(4, "little"))


def read_format_version(path: StrPath, signature: bytes) -> int | None:
    """Return the format version from the header, or None if the file does not start with `signature`."""
    with open(path, "rb") as stream:
        header = stream.read(_HEADER.size)
    return _HEADER.unpack(header)[1] if len(header) == _HEADER.size and header.startswith(signature) else None


def read_container(path: StrPath, record_classes: Mapping[str, str]) -> Any:
    """Return the file's content. `record_classes` maps each permitted record name to "module:Class"."""
    with open(path, "rb", buffering=0) as stream:
        data = np.fromfile(stream, np.uint8, os.fstat(stream.fileno()).st_size)
    if len(data) < _HEADER.size + 4 or zlib.crc32(data[:-4].data) != int.from_bytes(data[-4:].data, "little"):
        raise CorruptFileError("its checksum does not match")
    arrays_offset = _HEADER.size + _HEADER.unpack_from(data.data)[2]

    def decode_object(fields: dict[str, Any]) -> Any:
        if "$array" in fields:
            dtype, shape, offset = fields["$array"]
            return np.frombuffer(data, _DTYPES[dtype], math.prod(shape), arrays_offset + offset).reshape(shape)
        if "$record" in fields:
            record_class = resolve_name(record_classes[fields.pop("$record")])
            field_names = {stored: name for name, stored in record_class.record_format.stored_names.items()}
            return record_class(**{field_names.get(key, key): _convert_lists(value) for key, value in fields.items()})
        return fields

    try:
        return json.loads(data[_HEADER.size : arrays_offset].tobytes(), object_hook=decode_object)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise CorruptFileError(f"it has an unknown record, field or array: {error}") from error


def _convert_lists(value: Any) -> Any:
    return tuple(map(_convert_lists, value)) if isinstance(value, list) else value
