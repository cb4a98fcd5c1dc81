"""Matches the lines of a prediction file to the clips of the ground truth. Does not import numpy."""

import operator
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from mirex_submit.datatypes.clips import Clip

PathParts = tuple[str, ...]

_MAX_VOTING_LINE_COUNT = 200  # lines from which a prefix change is inferred


class MatchedPredictions(NamedTuple):
    file_name: str
    lines: dict[int, Clip]  # by index in the ground truth
    unmatched_lines: list[Clip]
    prefix_change: tuple[str, str] | None = None  # the prefix of the file's paths, and its replacement
    decision_lines: dict[int, Clip] | None = None  # multilabel: those of the binary file that belongs to these scores


class PathMatcher:
    def __init__(self, truth_clips: Sequence[Clip]) -> None:
        self._clips = truth_clips
        self._index_by_path = {clip.path: index for index, clip in enumerate(truth_clips)}

    def match(self, file_name: str, lines: Sequence[Clip]) -> MatchedPredictions:
        """Match by absolute path. Only a file with no such match is assumed to come from another machine."""
        indices = [self._index_by_path.get(line.path) for line in lines]
        if None in indices and len(set(indices) - {None}) < len(self._clips):
            indices = [self._find_alias(line) if i is None else i for line, i in zip(lines, indices, strict=True)]
        prefix_change = None
        if set(indices) == {None} and (prefixes := self._infer_prefix_change(lines)):
            remapped_indices = [self._find_with_prefix(line, *prefixes) for line in lines]
            if 2 * len(set(remapped_indices) - {None}) > min(len(lines), len(self._clips)):
                source_prefix, target_prefix = ("/".join((*parts, "")) for parts in prefixes)
                indices, prefix_change = remapped_indices, (source_prefix, target_prefix)
        matched_lines = {index: line for index, line in zip(indices, lines, strict=True) if index is not None}
        unmatched_lines = [line for index, line in zip(indices, lines, strict=True) if index is None]
        return MatchedPredictions(file_name, matched_lines, unmatched_lines, prefix_change)

    def _find_alias(self, line: Clip) -> int | None:
        """Return the index of the clip with the same raw path, or of the same file through a symbolic link."""
        index = self._index_by_raw_path.get(line.raw_path)
        return self._index_by_real_path.get(os.path.realpath(line.path)) if index is None else index

    def _find_with_prefix(self, line: Clip, source_prefix: PathParts, target_prefix: PathParts) -> int | None:
        parts = _split_path(line.raw_path)
        if parts[: len(source_prefix)] != source_prefix:
            return None
        return self._index_by_parts.get(target_prefix + parts[len(source_prefix) :])

    def _infer_prefix_change(self, lines: Sequence[Clip]) -> tuple[PathParts, PathParts] | None:
        """Return the replacement of one path prefix by another that explains the most lines."""
        # rock/1.mp3 is not pop/1.mp3 under another prefix if rock/ is a directory of this collection too.
        directories = {os.path.dirname(clip.path) for clip in self._clips}
        if any(os.path.dirname(line.path) in directories and "/" in line.raw_path for line in lines):
            return None
        paths_by_file_name = defaultdict(list)
        for parts in self._index_by_parts:
            paths_by_file_name[parts[-1]].append(parts)
        line_paths = [parts for line in lines if (parts := _split_path(line.raw_path))[-1] in paths_by_file_name]
        votes: Counter[tuple[PathParts, PathParts]] = Counter()
        for line_path in line_paths[:: 1 + len(line_paths) // _MAX_VOTING_LINE_COUNT]:
            suffix_lengths = {path: _count_common_suffix(line_path, path) for path in paths_by_file_name[line_path[-1]]}
            max_length = max(suffix_lengths.values())
            best_paths = [path for path, length in suffix_lengths.items() if length == max_length]
            if len(best_paths) == 1:
                votes[line_path[:-max_length], best_paths[0][:-max_length]] += 1
        return votes.most_common(1)[0][0] if votes else None

    @cached_property
    def _index_by_raw_path(self) -> dict[str, int]:
        return {clip.raw_path: index for index, clip in enumerate(self._clips)}

    @cached_property
    def _index_by_real_path(self) -> dict[str, int]:
        return {os.path.realpath(clip.path): index for index, clip in enumerate(self._clips)}

    @cached_property
    def _index_by_parts(self) -> dict[PathParts, int]:
        return {_split_path(clip.path): index for index, clip in enumerate(self._clips)}


def _split_path(path: str) -> PathParts:
    return tuple(re.split(r"[/\\]+", unicodedata.normalize("NFC", path)))


def _count_common_suffix(first: PathParts, second: PathParts) -> int:
    return len(list(takewhile(bool, map(operator.eq, first[::-1], second[::-1]))))
