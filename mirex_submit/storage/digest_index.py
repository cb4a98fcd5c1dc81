"""The content digest of each cached file by path, so that an unchanged file is not read again."""

import json
import os
import unicodedata
from typing import NamedTuple

from xxhash import xxh3_128, xxh3_128_hexdigest

from mirex_submit.atomic_io import open_atomic

_CHUNK_SIZE = 1 << 18


class FileState(NamedTuple):
    digest: str
    signature: list[int]
    device: int


def get_shard_path(directory: str, key: str) -> str:
    name = xxh3_128_hexdigest(key.encode(errors="surrogatepass"))
    return os.path.join(directory, name[:2], name[2:])


def get_file_signature(path: str) -> list[int] | None:
    """Return values that change whenever the file does, or None if it is not accessible.

    The status-change time detects an edit that restored the modification time, as tag editors and `cp -p` do.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def compute_file_state(path: str) -> FileState | None:
    """Hash the whole file. Return None unless it is a readable regular file."""
    signature = get_file_signature(path)  # before reading, so that a concurrent edit invalidates it
    if signature is None or not os.path.isfile(path):
        return None
    digest = xxh3_128()
    try:
        with open(path, "rb", buffering=0) as stream:
            while chunk := stream.read(_CHUNK_SIZE):
                digest.update(chunk)
            return FileState(digest.hexdigest(), signature, os.fstat(stream.fileno()).st_dev)
    except OSError:
        return None


def is_offline(path: str, state: FileState) -> bool:
    """Return whether a missing file's directory is inaccessible or unmounted. Otherwise the file was deleted."""
    directory = os.path.dirname(os.path.realpath(path))
    try:
        with os.scandir(directory) as entries:
            return next(entries, None) is None and os.stat(directory).st_dev != state.device
    except OSError:
        return True


class DigestIndex(NamedTuple):
    directory: str

    def read_state(self, path: str) -> FileState | None:
        """Return the file's state when it was last cached."""
        try:
            with open(self._get_record_path(path), "rb", buffering=0) as stream:
                return FileState(*json.loads(stream.read()))
        except (OSError, ValueError, TypeError):
            return None

    def write_state(self, path: str, state: FileState) -> None:
        with open_atomic(self._get_record_path(path), durable=False) as stream:
            stream.write(json.dumps(state).encode())

    def _get_record_path(self, path: str) -> str:
        return get_shard_path(os.path.join(self.directory, "digests"), unicodedata.normalize("NFC", path))
