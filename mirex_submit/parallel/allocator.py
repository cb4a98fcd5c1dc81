"""Allocator settings for worker processes."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # parameters of glibc's mallopt


def retain_freed_memory() -> None:
    """Keep up to 128 MiB of freed memory in this process.

    glibc otherwise returns each clip's arrays to the system, and the next clip faults their pages in again. Dask's
    default threshold of 64 KiB nearly doubles the extraction time.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):  # musl has none
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
