"""Parses numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Sequence

from mirex_submit.errors import UsageError
from mirex_submit.lists.delimited import Row
from mirex_submit.lists.tables import Table

MAX_FLOAT32 = 3.4028235677973362e38  # the largest value that rounds to a finite float32

_POSSIBLE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_SEPARATOR_REMEDY = "Write numbers without thousands separators, and with one kind of decimal mark."


class NumberParser:
    """Parses the numeric cells of one table, and rejects it if "1,200" or "1.200" is ambiguous."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._default_mark = "," if table.delimiter == ";" else "."
        self._first_uses: dict[str, str] = {}  # by mark: the formatted cell, for messages
        self._is_mark_decimal = False  # whether some cell cannot be read as thousands

    def parse_cells(self, row: Row, column_indices: Sequence[int]) -> list[float]:
        """Return the numbers in these columns. Each must be finite as a float32."""
        values = list(map(parse_number, self.normalize_cells(row, column_indices)))
        for column_index, value in zip(column_indices, values, strict=True):
            if not abs(value) <= MAX_FLOAT32:  # true for NaN too
                raise UsageError(
                    f"{self._table.format_cell(row, column_index)}. Expected a finite number: correct the cell, or "
                    "remove the column."
                )
        return values

    def normalize_cells(self, row: Row, column_indices: Sequence[int]) -> list[str]:
        """Return the cells with decimal points and ASCII minus signs, and record which marks they use."""
        if isinstance(column_indices, range) and column_indices.stop <= len(row.cells):
            cells = row.cells[column_indices.start : column_indices.stop]  # much faster for thousands of columns
        else:
            padded_cells = row.cells + [""] * (len(self._table.header) - len(row.cells))
            cells = [padded_cells[index] for index in column_indices]
        text = "\0".join(cells)
        for mark in ".,":
            if mark in text and not (self._is_mark_decimal and mark in self._first_uses):
                marked_columns = [index for index in column_indices if mark in row.get_cell(index)]
                self._first_uses.setdefault(mark, self._table.format_cell(row, marked_columns[0]))
                if not all(_POSSIBLE_THOUSANDS.fullmatch(row.get_cell(index)) for index in marked_columns):
                    self._is_mark_decimal = True
        return _normalize_number(text).split("\0") if "," in text or "−" in text else cells

    def validate_decimal_marks(self) -> None:
        """Reject the table if the marks in the parsed cells are inconsistent or ambiguous."""
        first_uses = list(self._first_uses.values())
        if len(first_uses) > 1:
            raise UsageError(f"{first_uses[1]}, but {first_uses[0]}. {_SEPARATOR_REMEDY}")
        if first_uses and not self._is_mark_decimal and self._default_mark not in self._first_uses:
            raise UsageError(f"{first_uses[0]}, which could be a fraction or thousands. {_SEPARATOR_REMEDY}")


def parse_number(text: str) -> float:
    """Return the number, with either decimal mark, or NaN if `text` is not one."""
    try:
        return math.nan if "_" in text else float(_normalize_number(text))  # Python reads "1_2" as 12
    except ValueError:
        return math.nan


def is_number(text: str) -> bool:
    return math.isfinite(parse_number(text))


def _normalize_number(text: str) -> str:
    return text.replace(",", ".").replace("−", "-")
