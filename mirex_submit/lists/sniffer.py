"""Detects the layout of a text table: its delimiter, titles and header. New layouts get options, not heuristics."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from mirex_submit.errors import UsageError, format_truncated_list, log_warning
from mirex_submit.lists.delimited import DELIMITERS, SPREADSHEET_ERROR, WHITESPACE, Row, split_rows, strip_single_quotes
from mirex_submit.lists.media_types import get_media_type_by_extension
from mirex_submit.lists.number_parser import is_number
from mirex_submit.lists.options import ColumnNames
from mirex_submit.lists.path_columns import PATH_HEADER, CellClassifier, get_edge_cells, select_path_columns
from mirex_submit.lists.paths import PathResolver
from mirex_submit.lists.tables import Table, normalize_column_name

SAMPLE_ROW_COUNT = 50

_DIRECTORY_OR_EXTENSION = re.compile(r"/|\.[A-Za-z]\w{1,4}$")
_HORIZONTAL_RULE = re.compile(r"[:=-]{3,}( +[:=-]+)*")  # under the header of PowerShell and Markdown tables
_TITLE_HEADER = re.compile("(song|track|album|artist)?(title|name)|song|track|album|artist")
_EXTENSION_AND_SPACES = re.compile(r"(\.\w{2,4}) +")


def sniff_table(
    name: str,
    lines: Sequence[str],
    column_names: ColumnNames,
    resolver: PathResolver,
    *,
    are_columns_optional: bool = False,
) -> Table:
    """Return the table in a file's `lines`. Its rows are parsed as they are iterated."""
    classifier = CellClassifier(column_names, resolver)
    sample_lines = list(islice((line for line in lines if line.strip(WHITESPACE + DELIMITERS)), SAMPLE_ROW_COUNT))
    # A tie goes to the first delimiter, the tab.
    delimiter = max(DELIMITERS, key=lambda delimiter: _score_delimiter(delimiter, sample_lines, classifier))
    rows = _iterate_content_rows(lines, delimiter, classifier)
    leading_rows = list(islice(rows, SAMPLE_ROW_COUNT))
    data_index = _find_first_data_row([get_edge_cells(row.cells) for row in leading_rows], classifier)
    sample_rows = leading_rows[data_index:]
    if not sample_rows:
        raise UsageError(f"{name} lists no clips. Write one path per line.")
    header = _select_header(name, leading_rows[:data_index], sample_rows[0].cells, classifier)
    data_rows = (row for row in chain(sample_rows, rows) if row.cells != header)  # concatenated files repeat it
    header = list(map(strip_single_quotes, header))
    applicable_names = _filter_applicable_columns(column_names, header, sample_rows)
    table = Table(name, delimiter, header, data_rows, sample_rows, applicable_names, are_columns_optional)
    return select_path_columns(table, classifier)


def _score_delimiter(delimiter: str, lines: Sequence[str], classifier: CellClassifier) -> float:
    """Return the number of lines on which `delimiter` separates a clip from other cells. A header counts half."""
    # A comma may be part of a path, so a line that is a single path counts only if columns are expected.
    are_columns_expected = delimiter == "\t" or classifier.path_column_name.isdecimal()
    score = 0.0
    for row in split_rows(lines, delimiter):
        line, cells = lines[row.line_number - 1], get_edge_cells(row.cells)
        if len(cells) == 1:
            has_empty_last_column = line.rstrip(WHITESPACE).endswith(delimiter)
            if has_empty_last_column and classifier.is_clip(cells[0]):
                score += 1
        elif any(map(classifier.is_clip, cells)):
            if are_columns_expected or not _is_single_path(line.strip(WHITESPACE), cells, classifier):
                score += 1
        elif any(map(classifier.is_path_header, cells)):
            are_columns_expected = True
            score += 0.5
    return score


def _is_single_path(line: str, cells: list[str], classifier: CellClassifier) -> bool:
    """Return whether `line` is one path. "rock,a.wav" is not, if a.wav exists and no file has the longer name."""
    return classifier.is_clip(line) and (classifier.is_file(line) or not classifier.is_file(cells[-1]))


def _iterate_content_rows(lines: Sequence[str], delimiter: str, classifier: CellClassifier) -> Iterator[Row]:
    has_title_column = False  # whether the header's first column is free text, in which "#" starts no comment
    for row_index, row in enumerate(split_rows(lines, delimiter)):
        cells = row.cells
        if row_index < SAMPLE_ROW_COUNT and _TITLE_HEADER.fullmatch(normalize_column_name(cells[0])):
            has_title_column = True
        if cells[0].startswith(("#", "```")) and _is_comment(cells, classifier, has_title_column=has_title_column):
            continue
        if cells[-1][0] in ":=-" and all(_HORIZONTAL_RULE.fullmatch(cell) for cell in cells if cell):
            continue
        yield row if len(cells) > 1 else Row(row.line_number, _split_at_spaces(cells[0], classifier))


def _is_comment(cells: list[str], classifier: CellClassifier, *, has_title_column: bool) -> bool:
    """Return whether a row that starts with "#" or with a Markdown code fence is skipped."""
    first_cell = cells[0]
    if classifier.is_file(first_cell) or SPREADSHEET_ERROR.fullmatch(first_cell):
        return False
    if classifier.is_file(first_cell[1:]):  # a clip that is commented out
        return True
    if first_cell == "#" or re.fullmatch(PATH_HEADER, normalize_column_name(first_cell)):  # part of a header
        return False
    if first_cell.startswith(("# ", "#/", "#EXT", "#PLAYLIST:")):
        return True
    # "#1 hit.mp3" is a clip, and so is "#1 Hit,a.mp3" under the header "title,path".
    return not any(map(get_media_type_by_extension, cells if has_title_column else cells[:1]))


def _split_at_spaces(line: str, classifier: CellClassifier) -> list[str]:
    """Split a line after a media extension, where an editor has replaced the tab with spaces."""
    if get_media_type_by_extension(line):
        return [line]
    for match in _EXTENSION_AND_SPACES.finditer(line):
        if get_media_type_by_extension(match[1]):
            return [line] if classifier.is_file(line) else [line[: match.end(1)], line[match.end() :]]
    return [line]


def _find_first_data_row(rows: Sequence[list[str]], classifier: CellClassifier) -> int:
    """Return the number of title and header rows."""
    clip_index = next((index for index, cells in enumerate(rows) if any(map(classifier.is_clip, cells))), None)
    header_indices = [
        index for index, cells in enumerate(rows[:clip_index]) if any(map(classifier.is_path_header, cells))
    ]
    if clip_index is None:  # the clips are ids, or missing files without extensions
        return header_indices[0] + 1 if header_indices else 0
    if header_indices:
        # A title such as "Audio" is narrower than the header, and so is a row whose trailing path cell is empty.
        return max(reversed(header_indices), key=lambda index: len(rows[index])) + 1
    if not any(map(get_media_type_by_extension, rows[clip_index])):
        return 0
    # A row without a known file may list a missing one. It is a title only if it differs from the clip rows.
    return next(
        (index for index in range(clip_index) if _resembles_clip_row(rows[index], rows[clip_index:])), clip_index
    )


def _resembles_clip_row(cells: list[str], clip_rows: Sequence[list[str]]) -> bool:
    filled_cells = [cell for cell in cells if cell]
    if len(cells) > 1 and filled_cells == [str(index) for index in range(len(filled_cells))]:
        return False  # pandas' default column names
    path, directory = cells[0], os.path.dirname(cells[0])
    has_known_label = any(cells[-1] == row[-1] for row in clip_rows)
    has_known_directory = bool(directory) and any(directory == os.path.dirname(row[0]) for row in clip_rows)
    has_inner_extension = get_media_type_by_extension(path.rpartition(".")[0]) is not None  # "a.mp3.bak"
    has_path_syntax = " " not in path and _DIRECTORY_OR_EXTENSION.search(path) is not None
    return has_known_label or has_known_directory or has_inner_extension or has_path_syntax


def _select_header(name: str, rows: Sequence[Row], first_cells: list[str], classifier: CellClassifier) -> list[str]:
    """Return the last of the `rows` above the data if it names the columns. Warn about rows that are skipped."""
    header = rows[-1].cells if rows else []
    has_path_header = any(map(classifier.is_path_header, get_edge_cells(header)))
    if skipped_rows := rows[:-1] if has_path_header else rows:
        titles = [f"line {row.line_number} ('{' '.join(row.cells)[:60].strip()}')" for row in skipped_rows]
        log_warning(f"{name}: treated {format_truncated_list(titles)} as a title or header.")
    if _has_unnamed_first_column(header, first_cells, classifier):
        return ["", *header]
    return header if has_path_header or len(header) >= max(len(first_cells), 2) else []


def _has_unnamed_first_column(header: list[str], first_cells: list[str], classifier: CellClassifier) -> bool:
    """Return whether the header omits a first column of row numbers or paths, as R's write.table does."""
    if len(first_cells) != len(header) + 1:
        return False
    if get_media_type_by_extension(first_cells[0]):  # a single cell above the data is a title
        return len(header) > 1 and not classifier.is_path_header(header[0]) and all(map(is_number, first_cells[1:]))
    return first_cells[0].isdecimal() and any(
        get_media_type_by_extension(cell) and classifier.is_path_header(column_name)
        for column_name, cell in zip(header, first_cells[1:], strict=True)
    )


def _filter_applicable_columns(column_names: ColumnNames, header: list[str], rows: Sequence[Row]) -> ColumnNames:
    """Drop column numbers that do not fit a list of at most two columns: they refer to another file of the command."""
    width = max(len(header), *(len(row.cells) for row in rows))
    numbers = {
        role: int(name)
        for role, names in column_names.items()
        for name in names
        if name.isdecimal() and name not in header
    }
    media_numbers = [number for number, cell in enumerate(rows[0].cells[:2], 1) if get_media_type_by_extension(cell)]
    is_out_of_range = max(numbers.values(), default=0) > width
    is_path_mismatched = "path" in numbers and bool(media_numbers) and numbers["path"] not in media_numbers
    if width <= 2 and (is_out_of_range or is_path_mismatched):
        return {role: names for role, names in column_names.items() if role not in numbers}
    return column_names
