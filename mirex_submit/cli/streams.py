"""Standard streams that may be closed, broken or full. A failed message must not change the exit status."""

import io
import os
import sys
from contextlib import suppress
from typing import Any


class _LossyFile(io.FileIO):
    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def guard_standard_streams() -> None:
    """Make writes to stderr infallible, and keep files from being opened on a closed descriptor 0, 1 or 2."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    encoding = sys.stderr.encoding if sys.stderr else "utf-8"
    sys.stderr = io.TextIOWrapper(_LossyFile(2, "w", closefd=False), encoding, "backslashreplace", write_through=True)


def print_result(text: str) -> str | None:
    """Print to stdout. Return the cause if that fails."""
    if sys.stdout is None:
        return "it is closed"
    try:
        print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes stdout again at exit
        return error.strerror
    return None
