"""Reads the entries of one source: a list file, a directory, a media file or Python values."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError
from mirex_submit.lists import columns, python_values
from mirex_submit.lists.directories import find_media_files
from mirex_submit.lists.media_types import detect_media_type
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.paths import PathResolver
from mirex_submit.lists.sniffer import sniff_table
from mirex_submit.lists.tables import Table
from mirex_submit.lists.target_parsers import parse_annotations, parse_predictions
from mirex_submit.lists.text import read_lines
from mirex_submit.paths import StrPath, resolve_path

SingleSource = StrPath | Iterable[Any] | Mapping[Any, Any]  # a DataFrame and a Series are iterable
# What is read besides the path. "training" is the group and subset, without the annotation.
Content = Literal["paths", "training", "annotations", "predictions", "groups"]


def read_entries(source: SingleSource, options: ListOptions, content: Content) -> list[Clip]:
    """Return one clip per line, file or item, with its path resolved. Entries are not compared with each other."""
    if not isinstance(source, str | os.PathLike):
        resolver = PathResolver(options)
        if not python_values.is_pandas_object(source, "DataFrame"):
            return resolver.resolve_clips(_parse_items(source, options, content))
        table = python_values.convert_data_frame(source, options.parse_columns(), resolver)
        return resolver.resolve_clips(_TABLE_PARSERS[content](table, options))
    name, path = os.fspath(source), resolve_path(source)
    if not name:
        raise UsageError("the path of a list is empty. Check the arguments.")
    if content != "groups" and os.path.isdir(path):
        return _read_directory(name, options, is_labeled=content in ("annotations", "predictions"))
    if content != "groups" and detect_media_type(path):
        resolver = PathResolver(
            options._replace(root=None) if os.path.exists(path) else options._replace(requires_files=False)
        )
        return resolver.resolve_clips([Clip(name, "", source_location="item 1")])
    resolver = PathResolver(options, source)
    table = sniff_table(name, read_lines(source), options.parse_columns(), resolver)
    return resolver.resolve_clips(_TABLE_PARSERS[content](table, options))


def set_directory_label(clip: Clip, label: str, options: ListOptions) -> Clip:
    """Return the clip annotated with a directory's name."""
    if options.target_type == "regression":
        raise UsageError(
            f"{clip.source_location}: directory names cannot be the targets of --target-type regression. Specify a "
            "table with a path column and one column per target."
        )
    return clip._replace(label=label) if options.target_type == "multiclass" else clip._replace(values={label: 1.0})


def _read_directory(name: str, options: ListOptions, *, is_labeled: bool) -> list[Clip]:
    root, clips = resolve_path(name), []
    for relative_path in find_media_files(root):
        clip = Clip(os.path.join(name, relative_path), os.path.join(root, relative_path), source_location=name)
        subdirectory, separator, _ = relative_path.partition("/")
        has_label = is_labeled and separator and options.target_type != "regression"
        clips.append(set_directory_label(clip, subdirectory, options) if has_label else clip)
    if not clips:
        raise UsageError(
            f"the directory {name} contains no music files. Check the path and the order of the arguments."
        )
    return clips


def _parse_items(values: Any, options: ListOptions, content: Content) -> list[Clip]:
    items = python_values.read_items(values)
    if content == "groups":
        return [clip._replace(group=python_values.format_cell(group) or None) for clip, group in items]
    if content in ("paths", "training") or all(annotation is None for _, annotation in items):
        return [clip for clip, _ in items]
    name = values.name if python_values.is_pandas_object(values, "Series") else None
    return [
        python_values.annotate_clip(clip, annotation, options, name=name, allows_scores=content == "predictions")
        for clip, annotation in items
    ]


def _parse_groups(table: Table, options: ListOptions) -> list[Clip]:
    group_column = columns.find_value_column(table, "group")
    entries = columns.iterate_entries(table)
    return [clip._replace(group=columns.get_value_cell(table, row, group_column, "group")) for row, clip in entries]


_TABLE_PARSERS: dict[Content, Callable[[Table, ListOptions], list[Clip]]] = {
    "paths": lambda table, _: [clip for _, clip in columns.iterate_entries(table)],
    "training": lambda table, _: [clip for _, clip in columns.iterate_training_entries(table, [])],
    "annotations": parse_annotations,
    "predictions": parse_predictions,
    "groups": _parse_groups,
}
