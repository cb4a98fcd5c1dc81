"""Feature blocks from the user's tables."""

from collections.abc import Sequence
from typing import NamedTuple

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError, format_truncated_list
from mirex_submit.lists.feature_tables import FeatureTable
from mirex_submit.model_selection.target_leakage import find_leaking_columns
from mirex_submit.pipeline.model import FeatureConfig
from mirex_submit.pipeline.requests import EXTERNAL


class TableSelection(NamedTuple):
    """The columns that a model reads from one table."""

    table: FeatureTable
    column_indices: list[int]
    block_names: Sequence[str]  # per selected column
    feature_set: str


def select_table_columns(config: FeatureConfig, tables: Sequence[FeatureTable]) -> list[TableSelection]:
    """Find a different one of `tables` for each table of `config`."""
    selections = []
    unused = list(tables)
    for number, names in enumerate(config.table_columns, 1):
        index = next((index for index, table in enumerate(unused) if set(names) <= set(table.names)), None)
        if index is None:
            raise UsageError(
                f"the model needs the external features {format_truncated_list(names)}. Pass their table to --features."
            )
        table = unused.pop(index)
        indices_by_name = {name: column for column, name in enumerate(table.names)}
        columns = [indices_by_name[name] for name in names]
        # Another file format may divide the same columns into other blocks than the model was trained on.
        blocks = config.table_blocks[number - 1] if config.table_blocks else [table.block_names[i] for i in columns]
        selections.append(TableSelection(table, columns, blocks, f"{EXTERNAL}/table{number}"))
    return selections


def validate_table_rows(selections: Sequence[TableSelection], clips: Sequence[Clip]) -> None:
    """Reject a table with none of the clips before extraction. A clip with no row may yet prove unreadable."""
    for selection in selections:
        if not any(clip.path in selection.table.rows for clip in clips):
            selection.table.get_row_indices(clips)


def build_table_blocks(selection: TableSelection, clips: Sequence[Clip]) -> dict[str, Floats]:
    table = selection.table
    block_columns: dict[str, list[int]] = {}
    for column, block_name in zip(selection.column_indices, selection.block_names, strict=True):
        name = "/".join(filter(None, (selection.feature_set, block_name)))
        block_columns.setdefault(name, []).append(column)
    row_indices = table.get_row_indices(clips)
    return {name: table.values[row_indices[:, None], columns] for name, columns in block_columns.items()}


def reject_target_leakage(selections: Sequence[TableSelection], clips: Sequence[Clip], targets: Targets) -> None:
    """Raise UsageError for a column that is a row index or nearly a copy of the targets of `clips`."""
    for selection in selections:
        table = selection.table
        row_indices: Ints = table.get_row_indices(clips)
        if leak := find_leaking_columns(table.values, row_indices, targets):
            names = format_truncated_list([repr(table.names[column]) for column in leak.column_indices])
            raise UsageError(
                f"--features {table.source_name}: the column {names} is {leak.cause}, so it would leak the targets. "
                "Remove it from the table."
            )
