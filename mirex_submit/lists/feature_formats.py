"""The formats of external features: delimited text, .npz, Parquet, a directory of .npy files, and a DataFrame."""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import UsageError, format_truncated_list, log_warning
from mirex_submit.lists.columns import LABEL_HEADER
from mirex_submit.lists.directories import walk_files
from mirex_submit.lists.name_matching import match_entries
from mirex_submit.lists.number_parser import NumberParser
from mirex_submit.lists.options import ColumnNames, ListOptions
from mirex_submit.lists.path_columns import ID_HEADER
from mirex_submit.lists.paths import PathResolver
from mirex_submit.lists.python_values import convert_data_frame, is_collection, is_pandas_object
from mirex_submit.lists.sniffer import sniff_table
from mirex_submit.lists.tables import Table, normalize_column_name, reject_repeated_names
from mirex_submit.lists.text import read_lines
from mirex_submit.paths import resolve_path

MAX_TEXT_TABLE_BYTES = 2 * 2**30

_NON_FEATURE_HEADER = re.compile("labels?|group|split|unnamed:0|")
_LABEL_LIKE_HEADER = re.compile(f"(true|encoded)?(label|{LABEL_HEADER})(label|id|idx|index|num|number|code|encoded)?")


class FeatureRows(NamedTuple):
    entries: list[Clip]  # per row, with resolved paths
    names: list[str]  # per column
    block_names: list[str]  # per column
    values: Floats  # (row_count, column_count) float32


class _Columns(NamedTuple):
    names: list[str]
    block_names: list[str]
    values: NDArray[Any]  # (row_count, column_count)


def read_feature_rows(source: Any, name: str, options: ListOptions, clips: Sequence[Clip]) -> FeatureRows:
    """Read `source` in the format that its type or extension indicates."""
    selector = _ColumnSelector(name, options.parse_columns(), clips)
    if is_pandas_object(source, "DataFrame"):
        return _read_data_frame(source, name, selector, PathResolver(options))
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"features: expected a path or a DataFrame indexed by path, got {type(source).__name__}.")
    path, resolver = resolve_path(source), PathResolver(options, source)
    if path.lower().endswith((".parquet", ".pq")):
        import pandas as pd

        with _translate_read_errors(name):
            os.stat(path)  # pyarrow's error for a missing file gives no cause
            frame = pd.read_parquet(path)
        return _read_data_frame(frame, name, selector, resolver)
    if os.path.isdir(path):
        return _read_npy_directory(path, name, clips)
    if path.lower().endswith(".npz"):
        return _read_npz(path, name, selector, resolver)
    if path.lower().endswith(".npy"):
        raise UsageError(
            f"{name} is one array, without paths. Save it with numpy.savez(FILE, paths=..., features=...), or "
            "specify a directory with one .npy file per clip."
        )
    return _read_text_table(name, selector, resolver)


class _ColumnSelector:
    """Excludes the columns that are annotations: even as numbers, they would leak the targets."""

    def __init__(self, source_name: str, column_names: ColumnNames, clips: Sequence[Clip]) -> None:
        self._source_name = source_name
        self._specified_names = {name.casefold() for names in column_names.values() for name in names}
        self._target_names = {name.casefold() for clip in clips for name in clip.values or ()}
        # A column number refers to the list, and in a feature table would select a feature.
        self.path_names = {"path": [name for name in column_names.get("path", ()) if not name.isdecimal()]}

    def is_key_column(self, name: str) -> bool:
        """Return whether a numeric column may identify the clips."""
        return name in self.path_names["path"] or re.fullmatch(ID_HEADER, normalize_column_name(name)) is not None

    def select_features(self, names_by_index: dict[int, str]) -> list[int]:
        """Return the indices whose names are features."""
        feature_indices, label_like_names = [], []
        for index, name in names_by_index.items():
            normalized_name = normalize_column_name(name)
            if _NON_FEATURE_HEADER.fullmatch(normalized_name) or name.casefold() in self._specified_names:
                continue
            if _LABEL_LIKE_HEADER.fullmatch(normalized_name) or name.casefold() in self._target_names:
                label_like_names.append(name)
            else:
                feature_indices.append(index)
        if label_like_names:
            log_warning(
                f"{self._source_name}: left out {format_truncated_list(label_like_names)}, which may be annotations. "
                "Rename a column to use it as a feature."
            )
        if not feature_indices:
            raise UsageError(f"{self._source_name} has no features. Add a numeric column for each, after the path.")
        reject_repeated_names(self._source_name, (names_by_index[index] for index in feature_indices))
        return feature_indices


def _get_block_name(column_name: str) -> str:
    """Return "a/b" for a column named "a/b/c", as `export` names them, and "" for any other."""
    parts = column_name.split("/", 2)
    return "/".join(parts[:2]) if len(parts) == 3 else ""


def _read_text_table(name: str, selector: _ColumnSelector, resolver: PathResolver) -> FeatureRows:
    lines = read_lines(name, max_bytes=MAX_TEXT_TABLE_BYTES)
    table = sniff_table(name, lines, selector.path_names, resolver, are_columns_optional=True)
    if not table.header:
        raise UsageError(f"{name} has no header. Start it with one line of names: path or id, then each feature.")
    column_indices: Sequence[int] = selector.select_features(_get_non_path_names(table))
    if len(column_range := range(column_indices[0], column_indices[-1] + 1)) == len(column_indices):
        column_indices = column_range
    parser, entries, vectors = NumberParser(table), [], []
    for row in table.rows:
        table.validate_row_width(row)
        entries.append(table.make_entry(row))
        vector = _convert_cells(parser.normalize_cells(row, column_indices))
        # The slower parser names the invalid cell.
        vectors.append(np.array(parser.parse_cells(row, column_indices), np.float32) if vector is None else vector)
    parser.validate_decimal_marks()
    names = [table.header[index] for index in column_indices]
    return FeatureRows(resolver.resolve_clips(entries), names, list(map(_get_block_name, names)), np.stack(vectors))


def _convert_cells(cells: list[str]) -> Floats | None:
    """Return the cells as float32, or None if one is not a finite number."""
    import pyarrow as pa

    try:
        vector: Floats = pa.array(cells, pa.string()).cast(pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return vector if np.isfinite(vector).all() else None


def _get_non_path_names(table: Table) -> dict[int, str]:
    path_columns = (table.path_column, table.directory_column)
    return {index: name for index, name in enumerate(table.header) if index not in path_columns}


def _read_data_frame(frame: Any, name: str, selector: _ColumnSelector, resolver: PathResolver) -> FeatureRows:
    """Read numeric columns as they are, and each column of arrays as a block."""
    if frame.empty:
        raise UsageError(f"{name} is empty.")
    column_names = ["/".join(map(str, key)).strip("/") if isinstance(key, tuple) else str(key) for key in frame.columns]
    frame = frame.set_axis(column_names, axis=1)
    is_numeric = [dtype.kind in "fiub" for dtype in frame.dtypes]
    is_array = [not numeric and is_collection(frame.iat[0, index]) for index, numeric in enumerate(is_numeric)]
    key_indices = [
        index
        for index, column_name in enumerate(column_names)
        if not is_array[index] and (not is_numeric[index] or selector.is_key_column(column_name))
    ]
    table = convert_data_frame(
        frame.iloc[:, key_indices], selector.path_names, resolver, name, are_columns_optional=True
    )
    entries = resolver.resolve_clips([table.make_entry(row) for row in table.rows])
    key_names = {table.header[index] for index in (table.path_column, table.directory_column) if index is not None}
    feature_indices = selector.select_features({i: n for i, n in enumerate(column_names) if n not in key_names})
    if text_names := [repr(column_names[i]) for i in feature_indices if not (is_numeric[i] or is_array[i])]:
        raise UsageError(f"{name}: the columns {format_truncated_list(text_names)} are not numeric. Remove them.")
    parts = []
    if scalar_indices := [index for index in feature_indices if is_numeric[index]]:
        names = [column_names[index] for index in scalar_indices]
        with np.errstate(over="ignore"):
            values = frame.iloc[:, scalar_indices].to_numpy(np.float32, na_value=np.nan)
        parts.append(_Columns(names, list(map(_get_block_name, names)), values))
    for index in feature_indices:
        if is_array[index]:
            with _translate_read_errors(f"{name}, column '{column_names[index]}'"):  # nested lists of unequal length
                arrays = [_to_array(cell) for cell in frame.iloc[:, index]]
            parts.append(_flatten_array(column_names[index], _stack_arrays(arrays, entries), name))
    return _concatenate_columns(entries, parts)


def _to_array(cell: Any) -> NDArray[Any]:
    # Parquet's nested lists arrive as object arrays of arrays.
    return np.array(cell.tolist() if getattr(cell, "dtype", None) == np.dtype(object) else cell)


def _read_npz(path: str, name: str, selector: _ColumnSelector, resolver: PathResolver) -> FeatureRows:
    with _translate_read_errors(name), open(path, "rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
        array_names = [array_name for array_name in archive.files if array_name != "paths"]
        if "paths" not in archive.files:
            raise UsageError(
                f"{name} has no array 'paths', only {format_truncated_list(list(map(repr, array_names)))}. Save "
                "it with numpy.savez(FILE, paths=..., features=...)."
            )
        raw_paths = np.asarray(archive["paths"])
        selected_names = [array_names[index] for index in selector.select_features(dict(enumerate(array_names)))]
        arrays = {array_name: np.asarray(archive[array_name]) for array_name in selected_names}
    if raw_paths.ndim != 1 or raw_paths.dtype.kind not in "USiu" or not raw_paths.size:
        raise UsageError(
            f"{name}: 'paths' has shape {raw_paths.shape} and dtype {raw_paths.dtype}. Expected 1-D strings."
        )
    entries = [
        Clip(
            os.fsdecode(raw_path) if isinstance(raw_path, bytes) else str(raw_path),
            "",
            source_location=f"{name}:{number}",
        )
        for number, raw_path in enumerate(raw_paths.tolist(), 1)
    ]
    parts = []
    for array_name, array in arrays.items():
        if array.ndim == 0:  # a setting that was saved with the features, such as the sample rate
            continue
        if len(array) != len(entries):
            raise UsageError(
                f"{name}: '{array_name}' has shape {array.shape}. Expected {len(entries)} rows, one per path."
            )
        parts.append(_flatten_array(array_name, array, name))
    if not parts:
        raise UsageError(f"{name} has no features. Add an array with one row per path.")
    return _concatenate_columns(resolver.resolve_clips(entries), parts)


def _read_npy_directory(directory: str, name: str, clips: Sequence[Clip]) -> FeatureRows:
    """Read the files that match `clips`. Frames are pooled into their mean and standard deviation."""
    relative_paths = [os.path.relpath(path, directory) for path in walk_files(directory) if path.endswith(".npy")]
    if not relative_paths:
        raise UsageError(f"the directory {name} contains no .npy files. Save one per clip, named like the clip.")
    entries = [
        Clip(
            path.removesuffix(".npy"),
            f"{directory}/{path.removesuffix('.npy')}",
            source_location=os.path.join(name, path),
        )
        for path in relative_paths
    ]
    matches = match_entries(entries, clips)
    if not matches:  # the subdirectories need not be those of the clips
        entries = [entry._replace(raw_path=os.path.basename(entry.raw_path)) for entry in entries]
        matches = match_entries(entries, clips)
    if clips:
        matched_paths = set(matches.values())
        entries = [entry for entry in entries if entry.path in matched_paths] or entries[:1]
    arrays = []
    for entry in entries:
        with _translate_read_errors(entry.source_location), open(f"{entry.path}.npy", "rb") as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
        if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3 or not array.size:
            raise UsageError(
                f"{entry.source_location} has shape {array.shape} and dtype {array.dtype}. Expected numbers of shape "
                "(units,), (frames, units) or (layers, frames, units)."
            )
        arrays.append(array if array.ndim == 1 else _pool_frames(array))
    return _concatenate_columns(entries, [_flatten_array("", _stack_arrays(arrays, entries), name)])


def _pool_frames(array: NDArray[Any]) -> Floats:
    with np.errstate(invalid="ignore"):  # a non-finite value is reported later, with its location
        return np.concatenate([array.mean(axis=-2, dtype=np.float64), array.std(axis=-2, dtype=np.float64)], axis=-1)


def _stack_arrays(arrays: Sequence[NDArray[Any]], entries: Sequence[Clip]) -> NDArray[Any]:
    for entry, array in zip(entries, arrays, strict=True):
        if array.shape != arrays[0].shape:
            raise UsageError(
                f"{entry.source_location} gives features of shape {array.shape}, but {entries[0].source_location} "
                f"gives {arrays[0].shape}. Every clip needs the same number of units, on the last axis."
            )
    return np.stack(arrays)


def _flatten_array(array_name: str, array: NDArray[Any], source_name: str) -> _Columns:
    """Return (clips,) as one column, (clips, units) as one block, and (clips, layers, units) as one block per layer."""
    if array.dtype.kind not in "fiub" or array.ndim > 3 or not array.size:
        raise UsageError(
            f"{source_name}: '{array_name}' has shape {array.shape} and dtype {array.dtype}. Expected numbers of shape "
            "(clips, units) or (clips, layers, units)."
        )
    if array.ndim == 1:
        return _Columns([array_name], [""], array[:, None])
    blocks = (
        [array_name] if array.ndim == 2 else [f"{array_name}/layer{i:02}".lstrip("/") for i in range(array.shape[1])]
    )
    unit_count = array.shape[-1]
    names = [f"{block or 'unit'}/{unit_index}" for block in blocks for unit_index in range(unit_count)]
    return _Columns(names, [block for block in blocks for _ in range(unit_count)], array.reshape(len(array), -1))


def _concatenate_columns(entries: list[Clip], parts: Sequence[_Columns]) -> FeatureRows:
    names = [name for part in parts for name in part.names]
    with np.errstate(over="ignore"):
        if len(parts) == 1:
            values = np.ascontiguousarray(parts[0].values, np.float32)
        else:
            values = np.concatenate([part.values for part in parts], axis=1, dtype=np.float32, casting="unsafe")
    is_finite = np.isfinite(values)
    if not is_finite.all():
        row_index, column_index = divmod(int(is_finite.argmin()), len(names))
        raise UsageError(
            f"{entries[row_index].source_location}: '{entries[row_index].raw_path}' has the value "
            f"{values[row_index, column_index]} in column '{names[column_index]}'. Expected a finite float32 number."
        )
    return FeatureRows(entries, names, [block_name for part in parts for block_name in part.block_names], values)


@contextmanager
def _translate_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except (OSError, ValueError, EOFError, BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise UsageError(
                f"{name} has an array of Python objects, which is not loaded because a pickle can run code. Save "
                "numeric arrays, and paths as numpy.array(paths, dtype=str)."
            ) from None
        raise UsageError(f"cannot read {name}: {getattr(error, 'strerror', None) or error!s:.200}.") from None
