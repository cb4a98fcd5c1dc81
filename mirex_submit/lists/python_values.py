"""Reads clips from Python values: paths, pairs, mappings, waveforms, Series and DataFrames."""

import math
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import IOBase
from numbers import Real
from typing import Any

from mirex_submit.datatypes.clips import Clip, Waveform
from mirex_submit.errors import UsageError
from mirex_submit.lists.annotations import is_missing_value, make_collection_label_error
from mirex_submit.lists.delimited import Row
from mirex_submit.lists.media_types import get_media_type_by_extension
from mirex_submit.lists.number_parser import parse_number
from mirex_submit.lists.options import ColumnNames, ListOptions
from mirex_submit.lists.path_columns import CellClassifier, select_path_columns
from mirex_submit.lists.paths import PathResolver
from mirex_submit.lists.sniffer import SAMPLE_ROW_COUNT
from mirex_submit.lists.tables import Table
from mirex_submit.lists.tag_cells import split_tags
from mirex_submit.lists.target_parsers import get_default_target_names

_MAX_CHANNEL_COUNT = 64


def is_pandas_object(value: object, class_name: str) -> bool:
    """Return whether `value` is a pandas "DataFrame" or "Series", without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], class_name))


def is_indexed_by_path(series: Any) -> bool:
    """Return whether a Series maps paths to values, as opposed to holding paths or one value per clip."""
    if series.empty or not isinstance(series.index[0], str | os.PathLike):
        return False
    return _is_media_path(series.index[0]) or not _is_media_path(series.iloc[0])


def _is_media_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and get_media_type_by_extension(os.fspath(value)) is not None


def is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def format_cell(value: object) -> str:
    """Return a value as a cell's text. None, NaN and pandas' NA give an empty cell, and a collection its literal."""
    if isinstance(value, Mapping):
        return repr({str(key): item for key, item in value.items()})
    if is_collection(value):
        return repr(list(map(format_cell, value)))  # type: ignore[call-overload]
    if isinstance(value, bytes):  # as in HDF5 files and numpy's "S" arrays
        return os.fsdecode(value).strip()
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT")):
        return ""
    return str(value).strip()


def convert_data_frame(
    frame: Any,
    column_names: ColumnNames,
    resolver: PathResolver,
    name: str = "DataFrame",
    *,
    are_columns_optional: bool = False,
) -> Table:
    """Return a DataFrame as a table of text. An index other than the row numbers becomes the last column."""
    header = list(map(str, frame.columns))
    # convert_dtypes restores the integers that missing values turned into floats: the label is "1", not "1.0".
    cells_by_column = [column.tolist() for _, column in frame.convert_dtypes().items()]
    for level in range(frame.index.nlevels):
        index = frame.index.get_level_values(level)
        if index.name not in frame.columns and (index.name or index.dtype.kind not in "iu"):
            header.append(str(index.name or ""))
            cells_by_column.append(index.tolist())
    rows = [
        Row(number, list(map(format_cell, cells))) for number, cells in enumerate(zip(*cells_by_column, strict=True), 1)
    ]
    if not rows:
        raise UsageError(f"{name} lists no clips. It needs a column of paths, or paths as its index.")
    classifier = CellClassifier(column_names, resolver)
    table = Table(name, "\t", header, rows, rows[:SAMPLE_ROW_COUNT], column_names, are_columns_optional)
    table = select_path_columns(table, classifier)
    has_path_column = classifier.is_path_header(header[table.path_column]) or any(
        map(classifier.is_clip, rows[0].cells)
    )
    if len(header) > len(frame.columns) and not has_path_column:  # the index has ids
        return replace(table, path_column=len(frame.columns))
    return table


def read_items(values: Any) -> list[tuple[Clip, Any]]:
    """Return each item's unresolved clip, and its annotation or None."""
    if _is_waveform(values):
        values = [values]
    elif isinstance(values, Mapping) or (is_pandas_object(values, "Series") and is_indexed_by_path(values)):
        values = values.items()
    if not is_collection(values) or isinstance(values, IOBase):
        raise UsageError(f"{values!r:.80} is not a list of clips. Pass a path, an iterable of paths or a DataFrame.")
    items = [_read_item(item, item_number) for item_number, item in enumerate(values, 1)]
    if not items:
        raise UsageError("the list of clips is empty.")
    return items


def _read_item(item: Any, item_number: int) -> tuple[Clip, Any]:
    location = f"item {item_number}"
    source, *annotations = (list(item) or [None]) if is_collection(item) and not _is_waveform(item) else [item]
    annotation = annotations[0] if len(annotations) == 1 else annotations or None
    if _is_waveform(source):
        return _make_waveform_clip(source, item_number), annotation
    if not isinstance(source, str | os.PathLike) or not os.fspath(source) or "\0" in os.fspath(source):
        raise UsageError(
            f"{location}: {item!r:.80} is not a clip. Expected a path or a (samples, sample_rate) pair, alone or in a "
            "pair with its label."
        )
    return Clip(str(os.fspath(source)), "", source_location=location), annotation


def _is_waveform(value: object) -> bool:
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    return getattr(value[0], "ndim", 0) > 0 and isinstance(value[1], Real)


def _make_waveform_clip(pair: Any, item_number: int) -> Clip:
    """Return a clip whose `path` is a digest of the samples, so that equal paths mean equal audio in any list."""
    import numpy as np
    import xxhash

    location = f"item {item_number}"
    samples, sample_rate = np.asarray(pair[0]), pair[1]
    if samples.ndim == 2 and samples.shape[0] > samples.shape[1] > 0:  # soundfile's (sample_count, channel_count)
        samples = samples.T
    if samples.dtype.kind not in "fiu" or samples.ndim > 2 or (samples.ndim == 2 and len(samples) > _MAX_CHANNEL_COUNT):
        raise UsageError(
            f"{location}: the samples have shape {samples.shape} and dtype {samples.dtype}. Expected real numbers of "
            f"shape (sample_count,) or (channel_count, sample_count), with at most {_MAX_CHANNEL_COUNT} channels."
        )
    if not (sample_rate >= 1 and float(sample_rate).is_integer()):
        raise UsageError(f"{location}: invalid sample rate {sample_rate}. Expected a positive integer, in Hz.")
    if samples.dtype.kind != "f":  # PCM: full scale becomes 1, and unsigned samples are centered
        full_scale = 2.0 ** (8 * samples.dtype.itemsize - 1)
        samples = samples / full_scale - (1 if samples.dtype.kind == "u" else 0)
    samples = np.ascontiguousarray(samples, np.float32)
    digest = xxhash.xxh3_128(f"{samples.shape} {int(sample_rate)}".encode())
    digest.update(samples.reshape(-1).data)
    waveform = Waveform(samples, int(sample_rate))
    return Clip(f"waveform{item_number}", f"waveform:{digest.hexdigest()}", source_location=location, waveform=waveform)


def annotate_clip(clip: Clip, annotation: Any, options: ListOptions, *, name: object, allows_scores: bool) -> Clip:
    """Return the clip with `annotation` as its label or values. `name` is the name of a single numeric target."""
    if options.target_type == "multiclass":
        if is_collection(annotation):
            raise make_collection_label_error(clip, annotation)
        return clip._replace(label=format_cell(annotation) or None)
    if hasattr(annotation, "items"):  # a mapping, or a DataFrame's row
        cells = {str(key): value for key, value in annotation.items()}
    elif options.target_type == "multilabel":
        return clip._replace(values=dict.fromkeys(_read_tags(clip, annotation, options.tag_separator), 1.0))
    elif is_collection(annotation):
        numbers = list(annotation)
        cells = dict(zip(get_default_target_names(len(numbers)), numbers, strict=True))
    else:
        cells = {str(name or "target"): annotation}
    is_binary = options.target_type == "multilabel" and not allows_scores
    values = {
        key: _read_number(clip, key, value, is_binary=is_binary)
        for key, value in cells.items()
        if not is_missing_value(format_cell(value))
    }
    return clip._replace(values=values)


def _read_tags(clip: Clip, annotation: Any, separator: str | None) -> list[str]:
    cells = list(map(format_cell, annotation if is_collection(annotation) else [annotation]))
    is_integer_vector = len(cells) > len(set(cells)) and set(cells) <= {"0", "1"}  # [0, 1] is a list of two tags
    if is_integer_vector or (len(cells) > 1 and set(cells) <= {"0.0", "1.0", "False", "True"}):
        raise UsageError(
            f"{clip.source_location}: '{clip.raw_path}' has 0/1 values without tag names. Pass a list of tags, a dict "
            "from tag to 0 or 1, or a DataFrame."
        )
    return [tag for cell in cells for tag in split_tags(cell, separator)]


def _read_number(clip: Clip, name: str, value: object, *, is_binary: bool) -> float:
    cell = format_cell(value)
    number = float(cell == "True") if cell in ("True", "False") else parse_number(cell)
    if not math.isfinite(number) or "," in cell or (is_binary and number not in (0, 1)):
        raise UsageError(
            f"{clip.source_location}: '{clip.raw_path}' has the value {value!r:.60} for '{name}'. Expected "
            f"{'0 or 1' if is_binary else 'a finite number'}."
        )
    return number
