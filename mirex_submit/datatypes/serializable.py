"""Marks the dataclasses that a model file may contain, and gives their names in the file format."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

RecordClass = TypeVar("RecordClass", bound=type)

MODEL_SIGNATURE = b"mirex-submit.mdl"  # the first bytes of a model file


class RecordFormat(NamedTuple):
    name: str
    stored_names: Mapping[str, str]  # the stored name of each field whose Python name differs


def serializable(name: str, **stored_names: str) -> Callable[[RecordClass], RecordClass]:
    """Let a frozen dataclass be saved as the record `name`, with each keyword's field stored under its value.

    Fields may hold numbers, strings, None, numeric arrays, other records, and tuples or dicts of those. A list is
    loaded as a tuple. A field added later needs a default. To be loaded, the class must be in a RECORD_CLASSES table.
    """

    def set_record_format(record_class: RecordClass) -> RecordClass:
        record_class.record_format = RecordFormat(name, stored_names)  # type: ignore[attr-defined]
        return record_class

    return set_record_format
