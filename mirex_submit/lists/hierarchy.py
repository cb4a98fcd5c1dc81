"""Reads a tree of labels. Each line has a label, then its ancestors from the nearest to the root."""

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise

from mirex_submit.errors import UsageError
from mirex_submit.lists.annotations import normalize_label
from mirex_submit.lists.delimited import DELIMITERS, WHITESPACE, Row, split_rows
from mirex_submit.lists.text import read_lines
from mirex_submit.paths import StrPath

MAX_DEPTH = 100

_LABEL_HEADERS = {"label", "child", "class", "genre", "subgenre", "leaf"}


def read_hierarchy(path: StrPath) -> dict[str, tuple[str, ...]]:
    """Return each label's ancestors, nearest first. A line may omit the ancestors that another line specifies."""
    name = os.fspath(path)
    rows = _read_rows(path)
    if not any(len(row.cells) > 1 for row in rows):
        raise UsageError(f"{name} specifies no parent labels. On each line, write a label, a tab and its ancestors.")
    parents: dict[str, str] = {}
    line_numbers: dict[str, int] = {}  # of the line that first specifies each label's parent
    for line_number, cells in rows:
        for child, parent in pairwise(cells):
            if child == parent:  # "rock, rock": a category may have the name of one of its labels
                continue
            line_numbers.setdefault(child, line_number)
            if parents.setdefault(child, parent) != parent:
                raise UsageError(
                    f"{name}:{line_number}: '{child}' has the parent '{parent}', but '{parents[child]}' on line "
                    f"{line_numbers[child]}. Specify one parent per label, and write the label before its ancestors."
                )
    return {cells[0]: _collect_ancestors(cells, parents, f"{name}:{line_number}") for line_number, cells in rows}


def _read_rows(path: StrPath) -> list[Row]:
    """Return the rows below any header, without comments and empty cells."""
    lines = ["" if line.lstrip(WHITESPACE).startswith("#") else line for line in read_lines(path)]

    def score_delimiter(delimiter: str) -> int:
        weight = 2 if delimiter == "\t" else 1  # the other delimiters also occur within labels
        return weight * sum(delimiter in line.strip(WHITESPACE) for line in lines)

    rows = [
        Row(line_number, [normalize_label(cell) for cell in cells if cell])
        for line_number, cells in split_rows(lines, max(DELIMITERS, key=score_delimiter))
    ]
    header_index = next((index for index, row in enumerate(rows) if len(row.cells) > 1), None)
    if header_index is not None and rows[header_index].cells[0].casefold() in _LABEL_HEADERS:
        rows = rows[header_index + 1 :]
    return _normalize_ancestor_case(rows)


def _normalize_ancestor_case(rows: Sequence[Row]) -> list[Row]:
    labels = {row.cells[0] for row in rows}
    canonical_names = {row.cells[0].casefold(): row.cells[0] for row in rows}
    return [
        Row(
            line_number,
            [cell if cell in labels else canonical_names.setdefault(cell.casefold(), cell) for cell in cells],
        )
        for line_number, cells in rows
    ]


def _collect_ancestors(cells: Sequence[str], parents: Mapping[str, str], location: str) -> tuple[str, ...]:
    lineage = list(cells)
    while lineage[-1] in parents:
        lineage.append(parents[lineage[-1]])
        if len(lineage) > MAX_DEPTH:
            raise UsageError(
                f"{location}: the ancestors of '{cells[0]}' form a cycle, or exceed {MAX_DEPTH} levels. Write each "
                "label before its ancestors."
            )
    return tuple(lineage[1:])
