"""Splits one cell into tags: at a separator, or as a collection that Python, numpy or R has printed."""

import ast
import re
import warnings
from contextlib import suppress

from mirex_submit.lists.delimited import WHITESPACE

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(rf"{_STRING}|-?\d++")
_ITEMS = rf"(?:(?:{_ITEM.pattern}|np\.\w+\((?:{_ITEM.pattern})\))[\s,]*+)"
# ['a', 'b'], ['a' 'b'], [21, 10], {'a', 'b'}, ('a', 'b') and c("a", "b")
_COLLECTION = re.compile(rf"\[\s*+{_ITEMS}*+\]|\{{{_ITEMS}++\}}|c?\({_ITEMS}++\)|set\(\)|\(\)")
_DICT = re.compile(rf"\{{(?:{_STRING}): .*\}}")
_NUMPY_TYPE_OR_ITEM = re.compile(rf"np\.\w+|({_ITEM.pattern})")


def split_tags(cell: str, separator: str | None) -> list[str]:
    """Return the stripped, non-empty tags in `cell`."""
    if is_dict(cell):  # rejected later, with its location
        return [cell]
    if _COLLECTION.fullmatch(cell):
        tags = [_unquote_item(item) for item in _NUMPY_TYPE_OR_ITEM.findall(cell)]
    else:
        tags = cell.split(separator) if separator else [cell]
    return [stripped for tag in tags if (stripped := tag.strip(WHITESPACE))]


def is_string_collection(cell: str) -> bool:
    """Return whether `cell` is a printed collection of strings. "[0, 10]" may be the name of an interval."""
    return is_dict(cell) or (_COLLECTION.fullmatch(cell) is not None and ("'" in cell or '"' in cell))


def is_dict(cell: str) -> bool:
    return _DICT.fullmatch(cell) is not None


def _unquote_item(item: str) -> str:
    if "\\" in item:
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):  # about invalid escapes
            return str(ast.literal_eval(item))
    return item[1:-1] if item.startswith(("'", '"')) else item
