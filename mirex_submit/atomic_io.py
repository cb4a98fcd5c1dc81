"""Atomic file writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mirex_submit.paths import StrPath, resolve_path


def is_stream(path: StrPath) -> bool:
    """Return whether `path` is a device or a pipe, which is written to and never replaced."""
    return os.fspath(path).startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path))


@contextmanager
def stage_file(path: StrPath) -> Iterator[str]:
    """Yield a temporary path, whose file replaces `path` only if the block exits without an exception."""
    path = resolve_path(path)
    if is_stream(path):
        yield path
        return
    target_path = os.path.realpath(path) if os.path.islink(path) else path
    directory = os.path.dirname(target_path)
    staging_path = os.path.join(directory, f".{os.urandom(8).hex()}.partial")
    try:
        if not os.path.isdir(directory):
            os.makedirs(directory, exist_ok=True)
        elif os.path.exists(target_path):
            Path(staging_path).touch()
            shutil.copymode(target_path, staging_path)
        yield staging_path
        os.replace(staging_path, target_path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(staging_path)
        if isinstance(error, OSError) and error.filename in (None, staging_path):
            raise OSError(error.errno, error.strerror, path) from error
        raise


@contextmanager
def open_atomic(path: StrPath, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a stream to the file of `stage_file`. `durable` calls fsync, which a checksummed cache does not need."""
    with stage_file(path) as staging_path, open(staging_path, "ab") as stream:
        yield stream
        stream.flush()
        if durable and not is_stream(staging_path):
            os.fsync(stream.fileno())
