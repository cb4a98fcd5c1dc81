"""Matches entries that name a clip without its full path: a file name, a stem, or the last components of a path."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError, format_count, format_truncated_list
from mirex_submit.lists.media_types import get_media_type_by_extension, remove_media_extension

_Components = tuple[str, ...]


def normalize_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


class PathIndex:
    """Looks up absolute paths by their last components."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._components = {path: _split_components(path) for path in paths}
        self.paths = self._components.keys()
        self._indices: dict[int, dict[_Components, list[str]]] = {}  # by component count

    def find_matches(self, name: str) -> list[str]:
        """Return the paths that end in `name` or, if there are none, in `name` with another extension of its type."""
        components = _split_components(name)
        candidates = self._get_index(len(components)).get(components, [])
        media_type = get_media_type_by_extension(name)
        if media_type is None:
            return candidates or self._paths_by_number.get(_remove_padding(name), [])
        extension = os.path.splitext(name)[1]
        exact_matches = [path for path in candidates if path.endswith(extension)]
        return exact_matches or [path for path in candidates if get_media_type_by_extension(path) in (media_type, None)]

    @cached_property
    def _paths_by_number(self) -> dict[str, list[str]]:
        """Spreadsheets and pandas drop the leading zeros of an id, and FMA's tables never had them."""
        paths_by_number = defaultdict(list)
        for path, components in self._components.items():
            if components[-1].isdecimal():
                paths_by_number[_remove_padding(components[-1])].append(path)
        return paths_by_number

    def _get_index(self, component_count: int) -> dict[_Components, list[str]]:
        if component_count not in self._indices:
            index = self._indices[component_count] = defaultdict(list)
            for path, components in self._components.items():
                index[components[-component_count:]].append(path)
        return self._indices[component_count]


def _remove_padding(number: str) -> str:
    return number.removesuffix(".0").lstrip("0") or "0"


def _split_components(path: str) -> _Components:
    return tuple(remove_media_extension(os.path.normpath(normalize_nfc(path).replace("\\", "/"))).split("/"))


def get_unique_match(entry: Clip, matches: Sequence[str], remedy: str) -> str | None:
    """Return the one file among `matches`, or None if there is none. Several files are an error."""
    if len(matches) > 1 and len(set(map(os.path.realpath, matches))) > 1:
        raise UsageError(
            f"{entry.source_location}: '{entry.raw_path}' matches {format_count(len(matches), 'file')}: "
            f"{format_truncated_list(matches, max_count=3)}. {remedy}"
        )
    return matches[0] if matches else None


def match_entries(entries: Sequence[Clip], clips: Sequence[Clip]) -> dict[str, str]:
    """Return the `path` of the entry for each clip's `path`. A clip without an entry has no key.

    `entries` are the rows of a groups file or feature table. One that is the path of an existing file matches only that
    file. The others are matched by name if most entries and most clips are still unmatched.
    """
    entry_paths = {entry.path for entry in entries}
    matches = {clip.path: clip.path for clip in clips if clip.path in entry_paths}
    if all(clip.path in matches for clip in clips):
        return matches
    missing_entries = [entry for entry in entries if entry.path not in matches and not os.path.isfile(entry.path)]

    def match_by_key(candidates: Sequence[Clip], get_key: Callable[[Clip], object]) -> None:
        paths_by_key = {get_key(entry): entry.path for entry in candidates}
        for clip in clips:
            if clip.path not in matches and (entry_path := paths_by_key.get(get_key(clip))):
                matches[clip.path] = entry_path

    match_by_key(entries, lambda clip: os.path.realpath(clip.path))
    match_by_key(missing_entries, lambda clip: normalize_nfc(os.path.normpath(clip.raw_path)))
    if 2 * len(matches) < min(len(entry_paths), len(clips)):
        unmatched_clips = [clip for clip in clips if clip.path not in matches]
        matched_entry_paths = set(matches.values())
        unmatched_entries = [entry for entry in entries if entry.path not in matched_entry_paths]
        named_entries = [entry for entry in missing_entries if entry.path not in matched_entry_paths]
        name_matches = _match_names(named_entries, unmatched_clips)
        if not name_matches:  # the clips may be the side that has only names, if their audio is absent
            missing_clips = [clip for clip in unmatched_clips if not os.path.isfile(clip.path)]
            name_matches = {clip: entry for entry, clip in _match_names(missing_clips, unmatched_entries).items()}
        matches |= name_matches
    return matches


def _match_names(named_entries: Sequence[Clip], targets: Sequence[Clip]) -> dict[str, str]:
    """Return, for each target's path, the path of the entry whose `raw_path` names it."""
    index = PathIndex(target.path for target in targets)
    entries_by_target: dict[str, Clip] = {}
    for entry in named_entries:
        target_path = get_unique_match(entry, index.find_matches(entry.raw_path), "Include its directory in the name.")
        if target_path and (earlier := entries_by_target.setdefault(target_path, entry)).path != entry.path:
            raise UsageError(
                f"{entry.source_location}: '{entry.raw_path}' matches {target_path}, as does '{earlier.raw_path}' "
                f"({earlier.source_location}). Keep one entry per clip."
            )
    return {target_path: entry.path for target_path, entry in entries_by_target.items()}


def make_unmatched_error(source_name: str, entry: Clip, clip: Clip) -> UsageError:
    """Return the error for a groups file or feature table that matches no clip."""
    return UsageError(
        f"{source_name} matches none of the clips: {entry.source_location} has '{entry.raw_path}', whereas "
        f"{clip.source_location} has '{clip.raw_path}' ({clip.path}). Write the paths the same way in both."
    )
