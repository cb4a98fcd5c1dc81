"""A table of clips, from a text file or a DataFrame, and the lookup of its columns by name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from mirex_submit.datatypes.clips import Clip, Subset
from mirex_submit.errors import UsageError, format_truncated_list
from mirex_submit.lists.delimited import Row
from mirex_submit.lists.media_types import get_media_type_by_extension
from mirex_submit.lists.options import ColumnNames
from mirex_submit.lists.paths import is_valid_path

_PUNCTUATION_REMOVAL = str.maketrans("", "", " _#.'-")


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    delimiter: str
    header: list[str]  # empty if there is none
    rows: Iterable[Row]  # may be an iterator
    sample_rows: Sequence[Row]  # the first of `rows`; never empty
    column_names: ColumnNames  # the part of --columns that applies to this table
    are_columns_optional: bool = False  # whether a name in `column_names` may be absent from a wide header
    path_column: int = 0
    directory_column: int | None = None  # joined with the file name in `path_column`

    @cached_property
    def normalized_header(self) -> list[str]:
        return list(map(normalize_column_name, self.header))

    @property
    def is_review_file(self) -> bool:
        return self.header[:3] == ["path", "label", "probability"] or "nearest_training_clip" in self.header

    def get_specified_columns(self, role: str) -> list[int]:
        """Return the columns that --columns specifies. A list of at most two columns need not have them."""
        column_indices = []
        for column_name in self.column_names.get(role, ()):
            column_index = self.find_column(column_name)
            if column_index is not None:
                column_indices.append(column_index)
            elif len(self.header) > 2 and not self.are_columns_optional:
                raise self.make_missing_column_error(role, column_name)
        return column_indices

    def get_specified_column(self, role: str) -> int | None:
        return next(iter(self.get_specified_columns(role)), None)

    def find_column(self, column_name: str) -> int | None:
        if column_name in self.header:
            return self.header.index(column_name)
        folded_header = [name.casefold() for name in self.header]
        if column_name.casefold() in folded_header:
            return folded_header.index(column_name.casefold())
        return int(column_name) - 1 if column_name.isdecimal() and int(column_name) else None

    def match_columns(self, pattern: str) -> list[int]:
        """Return the columns, other than the path's, whose normalized names match `pattern`."""
        regex = re.compile(pattern)
        matches = (index for index, name in enumerate(self.normalized_header) if regex.fullmatch(name))
        return [index for index in matches if index not in (self.path_column, self.directory_column)]

    def format_columns(self, column_indices: Iterable[int]) -> str:
        return format_truncated_list([f"'{self.header[index]}'" for index in column_indices], max_count=20)

    def format_cell(self, row: Row, column_index: int) -> str:
        """Return a cell's location and content, for a message."""
        column_name = f" ('{self.header[column_index]}')" if column_index < len(self.header) else ""
        content = f"contains {cell!r:.60}" if (cell := row.get_cell(column_index)) else "is empty"
        return f"{self.get_location(row)}: column {column_index + 1}{column_name} {content}"

    def make_missing_column_error(self, role: str, column_name: str) -> UsageError:
        return UsageError(
            f"{self.name} has no column '{column_name}'. For --columns {role}=, choose from: "
            f"{format_truncated_list(self.header, max_count=20)}."
        )

    def get_location(self, row: Row) -> str:
        return f"{self.name}:{row.line_number}"

    def remove_indentation(self, row: Row) -> Row:
        """Return the row without the empty cells that precede a path which belongs in the first column."""
        if row.cells[0] or self.path_column or not any(map(get_media_type_by_extension, row.cells)):
            return row
        return Row(row.line_number, list(dropwhile(lambda cell: not cell, row.cells)))

    def make_entry(
        self, row: Row, label: str | None = None, group: str | None = None, subset: Subset | None = None
    ) -> Clip:
        """Return the row's clip, with an empty `path`."""
        raw_path = row.get_cell(self.path_column)
        if not is_valid_path(raw_path):
            column_name = f" ('{self.header[self.path_column]}')" if self.path_column < len(self.header) else ""
            raise UsageError(
                f"{self.get_location(row)}: no path in column {self.path_column + 1}{column_name}. Fill it in, or "
                "remove the line."
            )
        if self.directory_column is not None:
            raw_path = join_directory(row.get_cell(self.directory_column), raw_path)
        return Clip(raw_path, "", label, group, self.get_location(row), None, subset)

    def validate_row_width(self, row: Row) -> None:
        if len(row.cells) > len(self.header) > 0:
            raise UsageError(
                f"{self.get_location(row)}: {len(row.cells)} cells under a header of {len(self.header)}. Keep one "
                "value per column, and quote any cell that contains the delimiter."
            )

    def validate_unique_names(self, column_indices: Iterable[int]) -> None:
        reject_repeated_names(self.name, (self.header[index] for index in column_indices))


def reject_repeated_names(source_name: str, column_names: Iterable[str]) -> None:
    if repeated_names := [repr(name) for name, count in Counter(column_names).items() if count > 1]:
        raise UsageError(
            f"{source_name} has several columns named {format_truncated_list(repeated_names)}. Rename them."
        )


def join_directory(directory: str, file_name: str) -> str:
    return f"{directory}/{file_name}" if directory and not directory.endswith(("/", "\\")) else directory + file_name


def normalize_column_name(name: str) -> str:
    return name.casefold().translate(_PUNCTUATION_REMOVAL)
