"""Parses the rows of a table as labels, tags or numeric targets. The clips' paths are not yet resolved."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError, log_warning
from mirex_submit.lists import columns
from mirex_submit.lists.annotations import is_missing_value
from mirex_submit.lists.delimited import Row
from mirex_submit.lists.number_parser import NumberParser, is_number, parse_number
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.path_columns import ID_HEADER
from mirex_submit.lists.tables import Table
from mirex_submit.lists.tag_cells import split_tags

_INDICATOR_VALUES = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", ""), 0.0),
}
_TAG_HEADER = r"(tag|label)s?\d*"
_TAG_CATEGORY_HEADER = rf"({columns.LABEL_HEADER}|instrument|classe|categorie)s?\d*"
_TAG_NAME_HEADER = f"{_TAG_HEADER}|{_TAG_CATEGORY_HEADER}"
_PAIR_VALUE_HEADER = "value|binary|affinity|relevance|relevant|present|label|score|probability"
_METADATA_HEADER = f"{ID_HEADER}|index|unnamed:0|split|fold"
_FORMATTED_NUMBER = re.compile(r"[-+−(]?\d[\d.,'’\s]*[-%)]?")  # "1,234.5", "(2)", "50%"
_REVIEW_TAG_SEPARATOR = ";"
_SAMPLE_SIZE = 1000

_Entries = Iterator[tuple[Row, Clip]]


def parse_annotations(table: Table, options: ListOptions) -> list[Clip]:
    """Return a clip per row of a training list, with its annotation, group and subset."""
    if options.target_type == "multiclass":
        return _parse_labels(table)
    table = replace(table, rows=list(map(table.remove_indentation, table.rows)))
    specified_columns = _get_specified_targets(table)
    reserved_columns = {columns.find_split_column(table), *table.match_columns(_METADATA_HEADER)}
    # Without the name in `column_names`, a missing group column is reported once, when the entries are read.
    reserved_columns.add(table.get_specified_column("group"))
    reserved_columns.add(columns.find_group_column(replace(table, column_names={}), specified_columns))
    candidates = specified_columns or _get_value_columns(table, reserved_columns)
    entries = columns.iterate_training_entries(table, candidates)
    if options.target_type == "regression":
        return _parse_numbers(table, entries, candidates, are_specified=bool(specified_columns))
    return _TagParser(table, options, allows_scores=False).parse(entries, candidates, bool(specified_columns))


def parse_predictions(table: Table, options: ListOptions) -> list[Clip]:
    """Return a clip per row of a prediction file, with scores and interval bounds in `values`."""
    if options.target_type == "multiclass":
        return _parse_predicted_labels(table)
    table = replace(table, rows=list(map(table.remove_indentation, table.rows)))
    specified_columns = table.get_specified_columns("prediction")
    candidates = specified_columns or _get_value_columns(table, set())
    entries = columns.iterate_entries(table)
    if options.target_type == "regression":
        return _parse_numbers(table, entries, candidates, are_specified=bool(specified_columns))
    return _TagParser(table, options, allows_scores=True).parse(entries, candidates, bool(specified_columns))


def get_default_target_names(target_count: int) -> list[str]:
    return ["target"] if target_count == 1 else [f"target{number}" for number in range(1, target_count + 1)]


def _parse_labels(table: Table) -> list[Clip]:
    if "label" not in table.column_names and (target_names := table.column_names.get("target")):
        if len(target_names) > 1:
            raise UsageError(
                f"--columns specifies {len(target_names)} targets, but --target-type is multiclass. Specify "
                "--target-type multilabel or regression."
            )
        if not table.is_review_file:
            table = replace(table, column_names={**table.column_names, "label": target_names})
    label_column = columns.find_value_column(table, "label")
    entries = columns.iterate_training_entries(
        table,
        [] if label_column is None else [label_column],
        lambda row: columns.get_value_cell(table, row, label_column, "label"),
    )
    return [clip for _, clip in entries]


def _parse_predicted_labels(table: Table) -> list[Clip]:
    class_names = table.header[2:]
    first_cells = table.sample_rows[0].cells
    is_probability_table = table.header[:2] == ["path", "label"] and table.sample_rows[0].get_cell(1) in class_names
    if is_probability_table and all(map(is_number, first_cells[2:])) and not table.column_names:
        table = replace(table, rows=list(table.rows))
        clips = _parse_numbers(table, columns.iterate_entries(table), range(2, len(table.header)), are_specified=True)
        return [clip._replace(label=row.get_cell(1) or None) for row, clip in zip(table.rows, clips, strict=True)]
    label_column = columns.find_value_column(table, "prediction")
    entries = columns.iterate_entries(table)
    return [
        clip._replace(label=columns.get_value_cell(table, row, label_column, "prediction")) for row, clip in entries
    ]


def _get_specified_targets(table: Table) -> list[int]:
    role = "target" if table.column_names.get("target") else "label"
    if table.is_review_file and "label" in table.header:
        return [table.header.index("label")]
    column_indices = list(dict.fromkeys(table.get_specified_columns(role)))
    for column_index in column_indices:
        columns.validate_value_column(table, role, column_index)
    is_plain_list = len(table.header) < 2 or (len(table.header) == 2 and table.match_columns(_TAG_HEADER))
    for column_name in table.column_names.get(role, ()):
        if not is_plain_list and table.find_column(column_name) is None:
            raise table.make_missing_column_error(role, column_name)
    return column_indices


def _get_value_columns(table: Table, reserved_columns: set[int | None]) -> list[int]:
    """Return the named columns or, without a header, all columns, except paths, row numbers and reserved ones."""
    reserved_columns = reserved_columns | {table.path_column, table.directory_column}
    if table.path_column and _has_row_numbers(table):
        reserved_columns.add(0)
    if len(table.header) > 1:
        return [index for index, name in enumerate(table.header) if name and index not in reserved_columns]
    return [index for index in range(max(len(row.cells) for row in table.rows)) if index not in reserved_columns]


def _has_row_numbers(table: Table) -> bool:
    """Return whether the first column counts the rows from 0 or 1, as pandas and R write it."""
    cells = [row.cells[0] for row in table.rows]
    return len(cells) > 2 and any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))


def _parse_numbers(table: Table, entries: _Entries, candidates: Sequence[int], *, are_specified: bool) -> list[Clip]:
    """Return the clips with a value for each numeric column. A missing value has no key."""
    if not candidates:
        return [clip for _, clip in entries]
    column_indices = [index for index in candidates if _is_numeric_column(table, index)]
    if non_numeric_columns := sorted(set(candidates).difference(column_indices)):
        if are_specified or not table.header or not column_indices:
            column_indices = list(candidates)  # parsing reports the first cell that is not a number
        else:
            log_warning(f"{table.name}: ignored the non-numeric columns {table.format_columns(non_numeric_columns)}.")
    has_names = all(index < len(table.header) for index in column_indices)
    names = [table.header[index] for index in column_indices] if has_names else None
    names_by_column = dict(zip(column_indices, names or get_default_target_names(len(column_indices)), strict=True))
    table.validate_unique_names(column_indices if has_names else [])
    parser, clips = NumberParser(table), []
    for row, clip in entries:
        table.validate_row_width(row)
        filled_columns = [index for index in column_indices if not is_missing_value(row.get_cell(index))]
        values = zip(filled_columns, parser.parse_cells(row, filled_columns), strict=True)
        clips.append(clip._replace(values={names_by_column[index]: value for index, value in values}))
    parser.validate_decimal_marks()
    if empty_names := set(names_by_column.values()).difference(*(clip.values or () for clip in clips)):
        raise UsageError(f"{table.name}: the column '{min(empty_names)}' has no values. Fill it in, or remove it.")
    return clips


def _is_numeric_column(table: Table, column_index: int) -> bool:
    """Return whether at least half of the first values are numbers, in any format. A title may be "1999"."""
    cells = (cell for row in table.rows if not is_missing_value(cell := row.get_cell(column_index)))
    is_numeric = [is_number(cell) or bool(_FORMATTED_NUMBER.fullmatch(cell)) for cell in islice(cells, _SAMPLE_SIZE)]
    return 2 * sum(is_numeric) >= len(is_numeric) > 0


class _TagParser:
    """Parses tags in cells, `path, tag, number` triples, or one 0/1 column per tag."""

    def __init__(self, table: Table, options: ListOptions, *, allows_scores: bool) -> None:
        self._table = table
        self._separator = _REVIEW_TAG_SEPARATOR if table.is_review_file else options.tag_separator
        self._allows_scores = allows_scores  # any number, instead of only 0 and 1
        self._tag_named_columns = set(table.match_columns(_TAG_NAME_HEADER))

    def parse(self, entries: _Entries, candidates: list[int], are_specified: bool) -> list[Clip]:
        table = self._table
        if not candidates:
            return [clip for _, clip in entries]
        if not are_specified and self._is_triple_list(candidates):
            return self._parse_triples(entries, *candidates)
        if len(table.header) > 1:
            text_columns, indicator_columns = self._select_columns(candidates, are_specified)
            if len(text_columns) == 1 and not indicator_columns and (value_columns := self._find_pair_values()):
                return self._parse_triples(entries, text_columns[0], value_columns[0])
            self._reject_marked_columns(text_columns)
        else:
            self._reject_unnamed_indicators(candidates)
            text_columns, indicator_columns = candidates, []
        table.validate_unique_names(indicator_columns)
        # MTG-Jamendo's rows continue past the header's last column, with one tag per cell.
        has_trailing_cells = len(table.header) - 1 in text_columns or len(table.header) < 2
        clips = []
        for row, clip in entries:
            cells = [
                row.get_cell(index) for index in (text_columns if table.header else text_columns[: len(row.cells)])
            ]
            if not has_trailing_cells:
                table.validate_row_width(row)
            elif len(table.header) > 1:
                cells += row.cells[len(table.header) :]
            values = {table.header[index]: self._parse_value(row, index) for index in indicator_columns}
            values |= {tag: 1.0 for cell in cells for tag in split_tags(cell, self._separator)}
            clips.append(clip._replace(values=values))
        return clips

    def _is_triple_list(self, candidates: list[int]) -> bool:
        if len(candidates) != 2:
            return False
        table, (tag_column, value_column) = self._table, candidates
        if table.header and value_column not in table.match_columns(_PAIR_VALUE_HEADER):
            return False
        values = [cell for row in table.rows if (cell := row.get_cell(value_column))]
        if self._has_repeated_paths():
            return 2 * sum(map(is_number, values)) > len(values)
        # With one line per clip, the cells may instead be two 0/1 columns, or two tags of which one is a year.
        return bool(values) and self._is_indicator_column(value_column) and not self._is_indicator_column(tag_column)

    def _find_pair_values(self) -> list[int]:
        """Return the columns of a wider `path, tag, number` table that give each pair's value."""
        table = self._table
        value_columns = [
            index
            for index in table.match_columns(_PAIR_VALUE_HEADER)
            if any(row.get_cell(index) for row in table.sample_rows) and self._is_indicator_column(index)
        ]
        return value_columns if value_columns and self._has_repeated_paths() and not table.is_review_file else []

    def _has_repeated_paths(self) -> bool:
        path_counts = Counter(row.get_cell(self._table.path_column) for row in self._table.rows)
        return len(path_counts) < path_counts.total()

    def _parse_triples(self, entries: _Entries, tag_column: int, value_column: int) -> list[Clip]:
        # MIREX's BINARY format allows a positive pair to omit its 1. Beside explicit ones, an empty cell is ambiguous.
        are_ones_omitted = all(row.get_cell(value_column) in ("", "0") for row in self._table.rows)
        clips = []
        for row, clip in entries:
            tag, cell = row.get_cell(tag_column), row.get_cell(value_column)
            if tag and not cell and not are_ones_omitted:
                raise UsageError(f"{self._table.format_cell(row, value_column)}. Write a number on every line.")
            value = self._parse_value(row, value_column) if cell else 1.0
            clips.append(clip._replace(values={tag: value} if tag else {}))
        return clips

    def _select_columns(self, candidates: list[int], are_specified: bool) -> tuple[list[int], list[int]]:
        """Return the columns whose cells are tags, and the columns whose names are tags."""
        table = self._table
        is_pair_list = len(candidates) == 1 and candidates[0] in table.match_columns(_TAG_HEADER)
        indicator_columns = [] if is_pair_list else list(filter(self._is_indicator_column, candidates))
        text_columns = sorted(set(candidates).difference(indicator_columns))
        if are_specified or len(candidates) < 2:
            return text_columns, indicator_columns
        if tag_columns := [index for index in table.match_columns(_TAG_HEADER) if index in text_columns]:
            return tag_columns, []
        category_columns = [index for index in table.match_columns(_TAG_CATEGORY_HEADER) if index in text_columns]
        if len(indicator_columns) > len(category_columns):
            if text_columns:
                log_warning(
                    f"{table.name}: ignored the columns {table.format_columns(text_columns)}, which are not 0/1."
                )
            return [], indicator_columns
        if category_columns and not indicator_columns:
            return category_columns, []
        raise UsageError(
            f"{table.name}: the tags could be in any of the columns {table.format_columns(candidates)}. Select each "
            "with --columns target=NAME."
        )

    def _is_indicator_column(self, column_index: int) -> bool:
        """Return whether most cells are 0 or 1, so that a mistyped cell is reported and does not hide the column."""
        counts = Counter(row.get_cell(column_index) for row in self._table.rows)
        del counts[""]
        if not counts:  # an empty "tag3" column names no tag
            return column_index not in self._tag_named_columns
        return 2 * sum(count for cell, count in counts.items() if self._is_indicator_cell(cell)) > counts.total()

    def _is_indicator_cell(self, cell: str) -> bool:
        if cell.casefold() in _INDICATOR_VALUES:
            return True
        return is_number(cell) if self._allows_scores else 0 <= parse_number(cell) <= 1

    def _reject_marked_columns(self, text_columns: list[int]) -> None:
        """Reject one column per tag with marks other than 0 and 1, such as "x": the marks would become the tags."""
        table = self._table
        if len(text_columns) < 2 or self._tag_named_columns.intersection(text_columns):
            return
        cell_sets = [{row.get_cell(index) for row in table.rows} - {""} for index in text_columns]
        if len(marks := set().union(*cell_sets)) <= 2 and marks.intersection(*filter(None, cell_sets)):
            raise UsageError(
                f"{table.name}: the columns {table.format_columns(text_columns)} contain only "
                f"{' and '.join(map(repr, sorted(marks)))}. Write 1 where a clip has the column's tag, and otherwise 0."
            )

    def _reject_unnamed_indicators(self, candidates: list[int]) -> None:
        if len(candidates) > 1 and all(map(self._is_indicator_column, candidates)):
            raise UsageError(
                f"{self._table.name} has 0/1 columns but no header. Add a first line: path, then each tag."
            )

    def _parse_value(self, row: Row, column_index: int) -> float:
        cell = row.get_cell(column_index)
        if (value := _INDICATOR_VALUES.get(cell.casefold())) is not None:
            return value
        if is_number(cell) and (self._allows_scores or parse_number(cell) in (0, 1)):
            return parse_number(cell)
        expected = "a number" if self._allows_scores else "0 or 1. For numeric targets, use --target-type regression"
        raise UsageError(f"{self._table.format_cell(row, column_index)}. Expected {expected}.")
