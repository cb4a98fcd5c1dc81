"""A byte range of a file, presented to the decoders as a whole file. This module does not import numpy."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mirex_submit.errors import ClipError

_SCAN_SIZE, _MAX_MATCH_SIZE = 1 << 20, 32  # bytes


class FileSlice(io.RawIOBase):
    """`size` bytes from `offset` of `descriptor`. `patches` maps positions in the slice to replacement bytes.

    It has no name, so a decoder cannot interpret one as a format or a protocol.
    """

    def __init__(self, descriptor: int, offset: int, size: int, patches: dict[int, bytes] | None = None) -> None:
        self.descriptor, self.offset, self.size = descriptor, offset, size
        self.patches = patches or {}
        self._position = 0

    def get_slice(self, start: int = 0, stop: int | None = None) -> "FileSlice":
        """Return a subrange, which has its own file position."""
        start, stop, _ = slice(start, stop).indices(self.size)
        patches = {position - start: patch for position, patch in self.patches.items()}
        return FileSlice(self.descriptor, self.offset + start, max(stop - start, 0), patches)

    def read_at(self, position: int, size: int) -> bytes:
        """Return up to `size` bytes, or none if `position` is out of range. The file position is unchanged."""
        if not 0 <= position < self.size:
            return b""
        content = os.pread(self.descriptor, min(size, self.size - position), self.offset + position)
        for patch_position, patch in self.patches.items():
            start, stop = max(patch_position, position), min(patch_position + len(patch), position + len(content))
            if start < stop:
                replacement = patch[start - patch_position : stop - patch_position]
                content = content[: start - position] + replacement + content[stop - position :]
        return content

    def find_all(self, pattern: re.Pattern[bytes]) -> Iterator[tuple[int, bytes]]:
        """Yield the position and content of each match, in bounded memory."""
        for position in range(0, self.size, _SCAN_SIZE):
            for match in pattern.finditer(self.read_at(position, _SCAN_SIZE + _MAX_MATCH_SIZE)):
                if match.start() < _SCAN_SIZE:
                    yield position + match.start(), match[0]

    def readinto(self, buffer: Any) -> int:
        content = self.read_at(self._position, len(buffer))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.size}[whence]
        self._position = min(max(origin + offset, 0), 1 << 62)  # a corrupt header can request any offset
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@contextmanager
def open_file(path: str) -> Iterator[FileSlice]:
    """Open a regular file. An OSError, also one raised while it is read, becomes a ClipError."""
    try:
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            raise ClipError("there is no such file") from None
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would block until it has a writer
            raise ClipError("it is a directory" if stat.S_ISDIR(status.st_mode) else "it is not a regular file")
        with open(path, "rb", buffering=0) as file:
            yield FileSlice(file.fileno(), 0, status.st_size)
    except OSError as error:
        raise ClipError(f"it cannot be read: {error.strerror or error}") from error
