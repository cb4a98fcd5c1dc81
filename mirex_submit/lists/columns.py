"""Selects the label, group and split columns of a table, and reads its rows as clips."""

from collections.abc import Callable, Iterator
from itertools import chain

from mirex_submit.datatypes.clips import Clip, Subset
from mirex_submit.errors import UsageError, format_truncated_list, log_warning
from mirex_submit.lists.delimited import Row
from mirex_submit.lists.tables import Table

LABEL_HEADER = "class|genre|mood|composer|style|tag|category|target|prediction|predicted"
SUBSET_BY_NAME: dict[str, Subset] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}

_ARTIST_HEADERS = ("groups?", "artist(name|id)?")
# Patterns of normalized column names, in order of precedence.
_HEADERS_BY_ROLE = {
    "label": ("labels?", LABEL_HEADER),
    "group": (*_ARTIST_HEADERS, "album|work|performer"),
    # A table of predictions often has the ground truth too, in its `label` column.
    "prediction": ("(?!.*(prob|score|conf)).*(pred|guess|estimate).*|yhat", "labels?", LABEL_HEADER),
}
_TARGET_TYPE_HINTS = {
    "label": " For several tags or numeric targets per clip, specify --target-type multilabel or regression."
}


def find_value_column(table: Table, role: str) -> int | None:
    """Return the column for "label", "group" or "prediction", or None if it is each row's only other cell."""
    column_index = table.get_specified_column(role)
    if column_index is not None:
        validate_value_column(table, role, column_index)
        return column_index
    patterns = _HEADERS_BY_ROLE[role]
    if role in table.column_names and len(table.header) == 2 and not table.match_columns(patterns[0]):
        raise table.make_missing_column_error(role, table.column_names[role][0])
    reserved_columns = {table.path_column, table.directory_column, find_split_column(table)}
    if role != "prediction":
        reserved_columns.add(table.get_specified_column("group"))
    candidates = [index for index, name in enumerate(table.header) if name and index not in reserved_columns]
    if not candidates:  # past the last column, every cell is empty: a group must not be read as the label
        return len(table.header) if len(table.header) > 1 else None
    matches = [[index for index in table.match_columns(pattern) if index in candidates] for pattern in patterns]
    best_columns = next(filter(None, matches), candidates)
    if len(best_columns) > 1:
        raise UsageError(
            f"{table.name}: the {role} column could be any of {table.format_columns(best_columns)}. Select one with "
            f"--columns {role}=NAME.{_TARGET_TYPE_HINTS.get(role, '')}"
        )
    if alternatives := [index for index in chain(*matches) if index != best_columns[0]]:
        log_warning(
            f"{table.name}: using the column {table.format_columns(best_columns)} as the {role}, not "
            f"{table.format_columns(alternatives)}. Select another with --columns {role}=NAME."
        )
    return best_columns[0]


def validate_value_column(table: Table, role: str, column_index: int) -> None:
    if column_index == table.path_column:
        raise UsageError(
            f"{table.name}: column {column_index + 1} has the paths. Select another for --columns {role}=."
        )


def get_value_cell(table: Table, row: Row, column_index: int | None, role: str) -> str | None:
    """Return the row's cell in a column from `find_value_column`, or None if it is empty."""
    if column_index is not None:
        table.validate_row_width(row)
        return row.get_cell(column_index) or None
    if len(row.cells) == 2 and not (table.path_column or table.column_names) and table.directory_column is None:
        return row.cells[1]  # fast path for a list of `path, value` rows
    reserved_columns = table.path_column, table.directory_column, table.get_specified_column("split")
    cells = [cell for index, cell in enumerate(row.cells) if cell and index not in reserved_columns]
    if len(cells) > 1:
        raise UsageError(
            f"{table.get_location(row)}: '{row.get_cell(table.path_column)}' has several values: "
            f"{format_truncated_list(cells)}. Keep one {role}, quote any cell that contains the delimiter, or select a "
            f"column by number, as in --columns {role}=2.{_TARGET_TYPE_HINTS.get(role, '')}"
        )
    return cells[0] if cells else None


def find_group_column(table: Table, target_columns: list[int]) -> int | None:
    """Return the column of --columns group=, or else one that is named like artists and is not a target."""
    column_index = table.get_specified_column("group")
    if column_index is not None:
        if len(table.header) > 2 and column_index >= max(len(table.header), len(table.sample_rows[0].cells)):
            raise table.make_missing_column_error("group", table.column_names["group"][0])
        if not any(row.get_cell(column_index) for row in table.sample_rows):
            log_warning(f"{table.name}: the group column, number {column_index + 1}, is empty in the first rows.")
        return column_index
    if "group" in table.column_names:
        log_warning(f"{table.name} has no column '{table.column_names['group'][0]}', so it specifies no groups.")
    matches = (index for pattern in _ARTIST_HEADERS for index in table.match_columns(pattern))
    return next((index for index in matches if index not in target_columns), None)


def find_split_column(table: Table) -> int | None:
    """Return the column of --columns split=, or else one that is named like a split and has subset names."""
    column_index = table.get_specified_column("split")
    if column_index is not None:
        return column_index
    for column_index in table.match_columns("split|subset|set|partition"):
        if any(row.get_cell(column_index).casefold() in SUBSET_BY_NAME for row in table.sample_rows):
            return column_index
    return None


def iterate_entries(table: Table) -> Iterator[tuple[Row, Clip]]:
    """Yield each row with its unresolved clip."""
    for row in map(table.remove_indentation, table.rows):
        yield row, table.make_entry(row)


def iterate_training_entries(
    table: Table, target_columns: list[int], get_label: Callable[[Row], str | None] | None = None
) -> Iterator[tuple[Row, Clip]]:
    """Yield each row with its unresolved clip, including the clip's group, subset and, with `get_label`, label."""
    group_column, split_column = find_group_column(table, target_columns), find_split_column(table)
    if split_column is None and (ignored_columns := set(table.match_columns("split")) - set(target_columns)):
        log_warning(
            f"{table.name}: ignored the column {table.format_columns(ignored_columns)}, because its values are not "
            "train, validation and test."
        )
    has_subsets = split_column is not None and split_column not in target_columns
    for row in map(table.remove_indentation, table.rows):
        label = get_label(row) if get_label else None
        group = None if group_column is None else row.get_cell(group_column) or None
        subset = _parse_subset(row.get_cell(split_column), table.get_location(row)) if has_subsets else None
        yield row, table.make_entry(row, label, group, subset)


def _parse_subset(cell: str, location: str) -> Subset:
    if cell.casefold() not in SUBSET_BY_NAME:
        raise UsageError(
            f"{location}: invalid split {cell!r:.60}. Expected one of: {', '.join(SUBSET_BY_NAME)}. Correct it, or "
            "remove the line."
        )
    return SUBSET_BY_NAME[cell.casefold()]
