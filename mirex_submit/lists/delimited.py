"""Delimited text: splitting lines into cells, quoting, and escaping of spreadsheet formulas."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirex_submit.lists.media_types import get_media_type_by_extension

DELIMITERS = "\t,;|"
WHITESPACE = " \t\n\v\f\x1a\xa0\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u3000\ufeff"
SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NULL!)")

_MAX_CELL_LENGTH = 2**26  # the csv module's default, 128 KiB, is too low for biographies and embeddings
_FORMULA_PREFIX = re.compile(r"'*\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?", re.ASCII)


class Row(NamedTuple):
    line_number: int  # from 1
    cells: list[str]

    def get_cell(self, column_index: int | None) -> str:
        """Return the cell, or "" if the row is too short or `column_index` is None."""
        return self.cells[column_index] if column_index is not None and column_index < len(self.cells) else ""


def split_rows(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    """Yield the non-blank rows, with each cell stripped and trailing empty cells removed."""
    padding_characters = WHITESPACE.replace(delimiter, "")
    next_index = 0
    for line_index, line in enumerate(lines):
        if line_index < next_index:  # within a quoted cell
            continue
        if '"' in line:
            cells, line_count = _split_quoted_row(lines, line_index, delimiter)
        else:
            cells, line_count = line.split(delimiter), 1
        # In a row of thousands of numbers, stripping every cell takes longer than splitting.
        if len(cells) < 100 or line_count > 1 or any(character in line for character in padding_characters):
            cells = [cell.strip(WHITESPACE) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if "'" in line and any(map(_is_single_quoted_path, cells)):
            cells = [strip_single_quotes(cell) for cell in cells]
        elif delimiter != "\t" and (line_count > 1 or "'" in line):
            cells = [_unescape_formula(cell) for cell in cells]
        if cells:
            yield Row(line_index + 1, cells)
        next_index = line_index + line_count


def _split_quoted_row(lines: Sequence[str], line_index: int, delimiter: str) -> tuple[list[str], int]:
    """Return the cells of a row that contains quotes, and the number of lines that it spans."""
    remaining_lines = (lines[index] + "\n" for index in range(line_index, len(lines)))
    reader = csv.reader(remaining_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    previous_limit = csv.field_size_limit(_MAX_CELL_LENGTH)
    try:
        cells = next(reader)
    except csv.Error:  # the quotes are part of a name, as in: "Heroes" (live).wav
        cells = None
    finally:
        csv.field_size_limit(previous_limit)
    if cells is not None:
        first_line, *continuation_lines = lines[line_index : line_index + reader.line_num]
        # An unbalanced quote or a ditto mark would otherwise consume the rows of other clips.
        if not any(
            _find_media_columns(line, delimiter) & _find_media_columns(first_line, delimiter)
            for line in continuation_lines
        ):
            return cells, reader.line_num
    return [_unquote_cell(cell) for cell in lines[line_index].split(delimiter)], 1


def _find_media_columns(line: str, delimiter: str) -> set[int]:
    cells = (cell.strip(WHITESPACE + '"') for cell in line.split(delimiter))
    return {index for index, cell in enumerate(cells) if get_media_type_by_extension(cell)}


def quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _unquote_cell(cell: str) -> str:
    cell = cell.strip(WHITESPACE)
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def strip_single_quotes(cell: str) -> str:
    return cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == "'" else cell


def _is_single_quoted_path(cell: str) -> bool:
    return cell.endswith("'") and get_media_type_by_extension(strip_single_quotes(cell)) is not None


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    return f"'{cell}" if _FORMULA_PREFIX.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX.match(cell) else cell
