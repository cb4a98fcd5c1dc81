"""Reads external features, and matches their rows to clips. This module does not import numpy until it is needed."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError, format_count, format_truncated_list
from mirex_submit.lists.name_matching import make_unmatched_error, match_entries
from mirex_submit.lists.options import ListOptions

if TYPE_CHECKING:
    from mirex_submit.datatypes.features import Floats, Ints


class FeatureTable(NamedTuple):
    names: tuple[str, ...]  # of the columns
    rows: dict[str, int]  # by Clip.path: the index into `values`
    values: "Floats"  # (row_count, column_count) float32, all finite
    block_names: tuple[str, ...]  # per column: its block within the table, such as "mert/layer03", or "" for none
    source_name: str  # the path as specified, or "DataFrame"
    row_example: Clip  # the first row's path and location, for messages

    def get_row_indices(self, clips: Sequence[Clip]) -> "Ints":
        """Return the row of each clip. A clip without a row is an error."""
        import numpy as np

        missing_clips = [clip for clip in clips if clip.path not in self.rows]
        if missing_clips and len(missing_clips) == len(clips):
            raise make_unmatched_error(f"--features {self.source_name}", self.row_example, clips[0])
        if missing_clips:
            names = [f"'{clip.raw_path}' ({clip.source_location})" for clip in missing_clips]
            raise UsageError(
                f"--features {self.source_name} has no row for {format_count(len(names), 'clip')}: "
                f"{format_truncated_list(names)}. Add the rows, or remove those clips from the list."
            )
        return np.array([self.rows[clip.path] for clip in clips], np.int64)


def read_feature_tables(sources: Iterable[Any], options: ListOptions, clips: Sequence[Clip]) -> list[FeatureTable]:
    """Read several sources. Those with the same columns form one table, unless they differ on some clip's values."""
    import numpy as np

    tables: list[FeatureTable] = []
    for source in sources:
        table = read_feature_table(source, options, clips)
        for table_index, earlier in enumerate(tables):
            if _can_concatenate(earlier, table):
                rows = earlier.rows | {path: row_index + len(earlier.values) for path, row_index in table.rows.items()}
                tables[table_index] = earlier._replace(rows=rows, values=np.vstack([earlier.values, table.values]))
                break
        else:
            tables.append(table)
    return tables


def _can_concatenate(first: FeatureTable, second: FeatureTable) -> bool:
    shared_paths = first.rows.keys() & second.rows.keys()
    return first.names == second.names and all(
        (first.values[first.rows[path]] == second.values[second.rows[path]]).all() for path in shared_paths
    )


def read_feature_table(source: Any, options: ListOptions, clips: Sequence[Clip] = ()) -> FeatureTable:
    """Read a text table, .npz file, Parquet file, directory of .npy files or DataFrame.

    Rows are matched to `clips` by path, or else by a unique name, so the media files need not exist. Columns of labels,
    groups, splits and targets are left out.
    """
    from mirex_submit.lists.feature_formats import read_feature_rows

    source_name = os.fspath(source) if isinstance(source, str | os.PathLike) else "DataFrame"
    entries, names, block_names, values = read_feature_rows(
        source, source_name, options._replace(requires_files=False), clips
    )
    rows: dict[str, int] = {}
    for row_index, entry in enumerate(entries):
        earlier_index = rows.setdefault(entry.path, row_index)
        if earlier_index != row_index and (values[earlier_index] != values[row_index]).any():
            raise UsageError(
                f"{entry.source_location}: '{entry.raw_path}' has other values at "
                f"{entries[earlier_index].source_location}. Keep one row per clip."
            )
    rows |= {clip_path: rows[entry_path] for clip_path, entry_path in match_entries(entries, clips).items()}
    return FeatureTable(tuple(names), rows, values, tuple(block_names), source_name, entries[0])
