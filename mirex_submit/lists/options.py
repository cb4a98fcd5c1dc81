"""The options that control how lists are read."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mirex_submit.datatypes.clips import TargetType
from mirex_submit.errors import UsageError
from mirex_submit.paths import StrPath

COLUMN_ROLES = ("path", "directory", "label", "target", "group", "split", "prediction")

ColumnNames = Mapping[str, Sequence[str]]  # by role: header names, or numbers from 1. Only "target" has several.


class ListOptions(NamedTuple):
    root: StrPath | None = None
    label_from: str | None = None  # "folder" or "tag:NAME"
    columns: str | Sequence[str] | None = None  # each "ROLE=NAME,ROLE=NAME"
    is_cached: Callable[[str], bool] = lambda path: False  # whether the feature cache has this absolute path
    target_type: TargetType = "multiclass"
    tag_separator: str | None = None
    read_metadata_field: Callable[[str, str], list[str]] | None = None  # (path, field name) to the field's values
    requires_files: bool = True  # False if the media files are not read, so that missing ones are not searched for

    def parse_columns(self) -> dict[str, list[str]]:
        """Return the column names that `columns` specifies for each role."""
        arguments = [self.columns] if isinstance(self.columns, str) else self.columns or []
        # A comma that is not followed by "ROLE=" is part of a column name.
        assignments = (part for argument in arguments if argument for part in re.split(r",(?=[^,]*=)", argument))
        column_names: dict[str, list[str]] = {}
        for assignment in assignments:
            role, _, name = (part.strip() for part in assignment.partition("="))
            if role not in COLUMN_ROLES or not name:
                raise UsageError(
                    f"--columns: invalid value {assignment!r:.100}. Expected ROLE=NAME, where ROLE is one of: "
                    f"{', '.join(COLUMN_ROLES)}."
                )
            if role in column_names and role != "target":
                raise UsageError(f"--columns: '{role}' is specified twice. Only 'target' can be repeated.")
            column_names.setdefault(role, []).append(name)
        return column_names

    def parse_metadata_field(self) -> str | None:
        """Validate `label_from`, and return the NAME of "tag:NAME" if it has that form."""
        if self.label_from in (None, "folder"):
            return None
        prefix, _, field_name = str(self.label_from).partition(":")
        if prefix != "tag" or not field_name.strip():
            raise UsageError(
                f"--label-from: invalid value {self.label_from!r:.100}. Expected 'folder', or 'tag:NAME' such as "
                "'tag:genre'."
            )
        return field_name.strip()
