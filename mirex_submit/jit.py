"""The decorator for numba functions.

numba's disk cache does not detect an edit to a callee in another file, so functions that call each other share a file.
"""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock

Function = TypeVar("Function", bound=Callable[..., Any])

# These flags allow vectorized loops, and preserve NaN and infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def jit(function: Function) -> Function:
    """Compile `function` at its first call, cache the result on disk, and run it without the GIL."""
    dispatcher = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # no cache directory is writable, so each process compiles its own copy
        return cast(Function, dispatcher)
    compile_without_lock = dispatcher.compile

    def compile_with_lock(signature: Any) -> Any:
        # Concurrent writers can corrupt numba's cache (numba issue 10128). numba has no public hook for a lock, so
        # setup.cfg bounds its version.
        try:
            with _get_lock(dispatcher.stats.cache_path):
                return compile_without_lock(signature)
        except OSError:  # the disk is full: continue without the cache
            dispatcher._cache.disable()
            return compile_without_lock(signature)

    dispatcher.compile = compile_with_lock
    return cast(Function, dispatcher)


@cache
def _get_lock(directory: str) -> Any:
    return FileLock(os.path.join(directory, "compile.lock"), poll_interval=0.002)
