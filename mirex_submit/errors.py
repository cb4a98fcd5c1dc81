"""Exceptions and warnings shown to users.

Each exception takes one argument, its message, so that it can be pickled and sent back from a worker process.
"""

import logging
from collections.abc import Sequence

LOGGER = logging.getLogger("mirex_submit")
NOTICE = logging.WARNING + 5  # the level of a warning that --quiet does not hide

_MAX_ITEM_LENGTH = 200


class UsageError(ValueError):
    """An invalid argument, list or model. Nothing was written (exit status 2)."""


class ClipError(Exception):
    """One clip cannot be read. The message gives the cause, without the path."""


def log_warning(message: str) -> None:
    """Report a problem that does not stop the run."""
    LOGGER.warning(message)


def format_truncated_list(items: Sequence[str], *, max_count: int = 5) -> str:
    """Return the first `max_count` items, each of bounded length, and the count of the remaining ones."""
    shown = (item if len(item) <= _MAX_ITEM_LENGTH else f"{item[:60]}…{item[-130:]}" for item in items[:max_count])
    suffix = f" and {len(items) - max_count} more" if len(items) > max_count else ""
    return ", ".join(shown) + suffix


def format_count(count: int, noun: str) -> str:
    """Return the count and its noun, such as "1 clip" or "1,200 clips"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_out_of_memory(error: BaseException | None) -> bool:
    """Return whether an exception or its cause comes from a memory limit, which also fails imports and threads."""
    if error is None:
        return False
    messages = ("failed to map segment", "cannot allocate memory", "can't start new thread", "bad_alloc")
    is_direct = isinstance(error, MemoryError) or any(message in str(error).lower() for message in messages)
    return is_direct or is_out_of_memory(error.__cause__ or error.__context__)
