"""Parts of the error messages about encoders."""

from textwrap import shorten

FUNCTION_REMEDY = "Any encoder can be wrapped in a function: --embedding MODULE:FUNCTION (docs/encoders.md)."
_MAX_MESSAGE_LENGTH = 300


def format_exception(error: BaseException) -> str:
    """Return the exception's type and the first line of its message."""
    first_line = str(error).strip().partition("\n")[0]
    return shorten(f"{type(error).__name__}: {first_line}", _MAX_MESSAGE_LENGTH).rstrip(".:")
