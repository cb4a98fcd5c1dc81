"""Selects the column of a table that has the paths."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from mirex_submit.errors import UsageError
from mirex_submit.lists.media_types import get_media_type_by_extension
from mirex_submit.lists.options import ColumnNames
from mirex_submit.lists.paths import PathResolver, is_url
from mirex_submit.lists.tables import Table, join_directory, normalize_column_name

PATH_HEADER = (
    "(audio|clip|track|song|midi|wav|mp3|slice|full|rel|relative)?(file)?(path|name|file)s?|fname|audio|clip|location"
)
ID_HEADER = "(audio|clip|track|song|midi|music|file|recording|video|youtube|yt)?id"
_DIRECTORY_HEADER = "(file|full)?(directory|dir|folder|path|location)(name|path)?"
_ANNOTATION_HEADER = "labels?|groups?"
_EDGE_COLUMN_COUNT = 50


class CellClassifier:
    """Distinguishes cells that name a clip from cells that name a column."""

    def __init__(self, column_names: ColumnNames, resolver: PathResolver) -> None:
        self.path_column_name = next(iter(column_names.get("path", ())), "")
        self.is_file: Callable[[str], bool] = cache(resolver.is_file)

    def is_path_header(self, cell: str) -> bool:
        if cell and not cell.isdecimal() and cell.casefold() == self.path_column_name.casefold():
            return True
        return re.fullmatch(f"{PATH_HEADER}|{ID_HEADER}", normalize_column_name(cell)) is not None

    def is_clip(self, cell: str) -> bool:
        return bool(get_media_type_by_extension(cell)) or (self.is_file(cell) and not self.is_path_header(cell))


def get_edge_cells(cells: list[str]) -> list[str]:
    """Return the first and last cells of a row: a wide table has its path at one end."""
    if len(cells) <= 2 * _EDGE_COLUMN_COUNT:
        return cells
    return cells[:_EDGE_COLUMN_COUNT] + cells[-_EDGE_COLUMN_COUNT:]


def select_path_columns(table: Table, classifier: CellClassifier) -> Table:
    """Return the table with `path_column` and `directory_column` set."""
    if table.is_review_file:  # --columns refers to the list that the review file corrects
        table = replace(table, column_names={"target": table.column_names.get("target", ())})
    path_column = table.get_specified_column("path")
    column_count = len(table.header) or max(len(row.cells) for row in table.sample_rows)
    if path_column is None or path_column >= column_count:
        path_column = _find_path_column(table, classifier)
    table = replace(table, path_column=path_column)
    directory_column = table.get_specified_column("directory")
    if directory_column is None:
        directory_column = _find_directory_column(table, classifier)
    return replace(table, directory_column=directory_column)


def _find_path_column(table: Table, classifier: CellClassifier) -> int:
    names = table.normalized_header
    named_columns = [index for index, name in enumerate(names) if re.fullmatch(PATH_HEADER, name)]
    # Without a header, an indented line could not be distinguished from a line with an empty first cell.
    rows = table.sample_rows if table.header else table.sample_rows[:1]
    first_cells = rows[0].cells
    media_columns = {index for index, cell in enumerate(first_cells) if get_media_type_by_extension(cell)}
    candidates = sorted({*range(min(len(names or first_cells), _EDGE_COLUMN_COUNT)), *named_columns, *media_columns})

    def count_cells(column_index: int, predicate: Callable[[str], object]) -> int:
        return sum(bool(predicate(row.get_cell(column_index))) for row in rows)

    media_counts = {index: count for index in candidates if (count := count_cells(index, _is_local_media_path))}
    if media_counts:
        media_candidates = list(media_counts)[:_EDGE_COLUMN_COUNT]
        existing_columns = [index for index in media_candidates if count_cells(index, classifier.is_file)]
        if "path" in names and (plain_column := names.index("path")) in media_counts:
            # Even if its files are missing, only another column with a path-like name takes precedence.
            has_alternative = any(index in named_columns for index in existing_columns)
            if plain_column in existing_columns or not has_alternative:
                return plain_column
        if table.header:
            _reject_several_path_columns(table, existing_columns)
        return max(
            media_candidates, key=lambda index: (index in existing_columns, index in named_columns, media_counts[index])
        )
    existing_columns = [index for index in candidates if count_cells(index, classifier.is_file)]
    id_columns = [index for index, name in enumerate(names) if re.fullmatch(ID_HEADER, name)]
    named_columns.sort(key=lambda index: index not in existing_columns)
    url_columns = [index for index in candidates if count_cells(index, get_media_type_by_extension)]
    return [*named_columns, *existing_columns, *id_columns, *url_columns, 0][0]


def _is_local_media_path(cell: str) -> bool:
    return get_media_type_by_extension(cell) is not None and not is_url(cell)


def _reject_several_path_columns(table: Table, existing_columns: list[int]) -> None:
    """Reject columns that list different existing files, such as a recording and its MIDI transcription."""
    specified_names = {name.casefold() for names in table.column_names.values() for name in names}
    candidates = [
        index
        for index in existing_columns
        if not re.fullmatch(_ANNOTATION_HEADER, table.normalized_header[index])
        and table.header[index].casefold() not in specified_names
    ]
    for row in table.sample_rows:
        if len({os.path.normpath(cell) for index in candidates if (cell := row.get_cell(index))}) < 2:
            continue
        shortest, *others = sorted((row.get_cell(index) for index in candidates if row.get_cell(index)), key=len)
        if not all(cell.endswith(f"/{shortest}") for cell in others):  # one file, as a name and as a full path
            raise UsageError(
                f"{table.name}: the columns {table.format_columns(candidates)} each have paths of existing files. "
                f"Select one, as in --columns path={table.header[candidates[0]]}."
            )


def _find_directory_column(table: Table, classifier: CellClassifier) -> int | None:
    """Return a column that is named like a directory, and that gives existing files when joined with the names."""
    for column_index in table.match_columns(_DIRECTORY_HEADER):
        for row in table.sample_rows:
            directory, file_name = row.get_cell(column_index), row.get_cell(table.path_column)
            if directory and classifier.is_file(join_directory(directory, file_name)):
                return column_index
    return None
