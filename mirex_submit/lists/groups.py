"""Reads the groups whose clips must share a fold."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError, format_count, format_truncated_list, log_warning
from mirex_submit.lists.annotations import make_conflict_error, normalize_label, to_comparison_key
from mirex_submit.lists.name_matching import make_unmatched_error, match_entries
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.python_values import format_cell, is_collection, is_indexed_by_path, is_pandas_object
from mirex_submit.lists.sources import SingleSource, read_entries


def assign_groups(
    clips: Sequence[Clip], groups: SingleSource | None, options: ListOptions, other_clips: Sequence[Clip] = ()
) -> list[Clip]:
    """Return `clips` with their groups, which override those of the list's own column. Names are not normalized.

    `groups` is "none", "folder", a file, a mapping, a DataFrame, a Series indexed by path, or one value per clip.
    `other_clips` are the run's remaining clips, such as its test clips: a file may name only those.
    """
    if isinstance(groups, str) and groups == "none":
        return [clip._replace(group=None) for clip in clips]
    if isinstance(groups, str) and groups == "folder":
        return [clip._replace(group=os.path.dirname(clip.path) or None) for clip in clips]
    source_name = "the list"
    if groups is not None:
        source_name = os.fspath(groups) if isinstance(groups, str | os.PathLike) else "`groups`"
        groups_by_path = _read_groups(groups, source_name, clips, other_clips, options)
        clips = [clip._replace(group=groups_by_path.get(clip.path) or clip.group) for clip in clips]
    ungrouped_paths = [clip.raw_path for clip in clips if not clip.group]
    if ungrouped_paths and (groups is not None or len(ungrouped_paths) < len(clips)):
        log_warning(
            f"{source_name} specifies no group for {len(ungrouped_paths):,} of {format_count(len(clips), 'clip')}: "
            f"{format_truncated_list(ungrouped_paths)}."
        )
    return list(clips)


def _read_groups(
    groups: Any, source_name: str, clips: Sequence[Clip], other_clips: Sequence[Clip], options: ListOptions
) -> Mapping[str, str | None]:
    """Return the group for each clip's path."""
    if _is_positional(groups):
        values = list(groups)
        if len(values) != len(clips):
            raise UsageError(
                f"`groups` has {format_count(len(values), 'value')}, for {format_count(len(clips), 'clip')}. Pass one "
                "group name per clip, or a mapping or Series from path to group."
            )
        return {clip.path: format_cell(value) for clip, value in zip(clips, values, strict=True)}
    entries_by_path: dict[str, Clip] = {}
    for entry in read_entries(groups, options._replace(requires_files=False), "groups"):
        if not entry.group:
            continue
        earlier = entries_by_path.setdefault(entry.path, entry)
        if earlier is not entry and _to_group_key(earlier) != _to_group_key(entry):
            raise make_conflict_error("group", entry, entry.group, earlier, earlier.group)
    entries = list(entries_by_path.values())
    if not entries:
        raise UsageError(f"{source_name} specifies no groups. Put a tab and the artist, album or work after each path.")
    matches = match_entries(entries, [*clips, *other_clips])
    if not matches:
        raise make_unmatched_error(source_name, entries[0], clips[0])
    return {clip_path: entries_by_path[entry_path].group for clip_path, entry_path in matches.items()}


def _is_positional(groups: object) -> bool:
    if is_pandas_object(groups, "Series"):
        return not is_indexed_by_path(groups)
    if isinstance(groups, Mapping) or is_pandas_object(groups, "DataFrame") or not isinstance(groups, Collection):
        return False
    return is_collection(groups) and not any(map(is_collection, groups))  # otherwise (path, group) pairs


def _to_group_key(entry: Clip) -> str:
    """Return a key under which two spellings of one path's group do not conflict."""
    return to_comparison_key(re.sub(r"(?<=[^\W\d])-", "", normalize_label(str(entry.group))))
