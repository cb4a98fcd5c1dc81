"""Finds the prediction files of each system, and matches their lines to the ground truth. Does not import numpy."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, filterfalse
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.errors import UsageError, format_count, format_truncated_list
from mirex_submit.evaluation.scoring.path_matching import MatchedPredictions, PathMatcher

_FilesByPath = dict[Path, list[MatchedPredictions]]


@runtime_checkable
class CompositeSource(Protocol):
    """Predictions in memory that have several parts, such as tag scores and tag decisions."""

    def to_sources(self) -> Sequence[Any]: ...


class MatchedSystems(NamedTuple):
    files_by_system: dict[str, list[MatchedPredictions]]  # by system name, in fold order
    input_paths: list[Path]  # every file that was read
    warnings: list[str]


def match_prediction_files(
    truth_clips: Sequence[Clip],
    sources: Sequence[Any],
    *,
    read_predictions: Callable[[Any], Sequence[Clip]],
    is_results_directory: Callable[[Path], bool],
    target_type: TargetType = "multiclass",
) -> MatchedSystems:
    """Read each of `sources`, and group the files into systems.

    A source is a `Path` (a file, a directory of folds, or a directory of such directories), or one system in memory:
    a `CompositeSource`, or any other object that `read_predictions` accepts.
    """
    if not sources:
        raise UsageError("no predictions were given. Pass a file, or a directory of folds, for each system.")
    sources_by_system: dict[Path, Sequence[Any]] = {}
    for number, source in enumerate(sources, 1):
        if isinstance(source, Path):
            sources_by_system |= _find_systems(source, is_results_directory, target_type)
        else:
            parts = source.to_sources() if isinstance(source, CompositeSource) else [source]
            sources_by_system[Path(f"predictions{number}")] = parts
    matcher = PathMatcher(truth_clips)
    files_by_system: _FilesByPath = {}
    for system, fold_sources in sources_by_system.items():
        files_by_system[system] = [
            matcher.match(str(source if isinstance(source, Path) else system), read_predictions(source))
            for source in fold_sources
        ]
        _require_matched_line(system, files_by_system[system], truth_clips[0])
        if target_type == "multilabel":
            files_by_system[system] = _pair_scores_with_decisions(system, files_by_system[system])
    warnings = _merge_fold_files(files_by_system)
    input_paths = [source for folds in sources_by_system.values() for source in folds if isinstance(source, Path)]
    names = _name_systems(list(files_by_system))
    return MatchedSystems(dict(zip(names, files_by_system.values(), strict=True)), input_paths, warnings)


def has_tag_scores(file: MatchedPredictions) -> bool:
    """Return whether a multilabel file has affinities or probabilities, as opposed to binary decisions."""
    return any(value not in (0, 1) for line in file.lines.values() for value in (line.values or {}).values())


def _find_systems(
    path: Path, is_results_directory: Callable[[Path], bool], target_type: TargetType
) -> dict[Path, list[Path]]:
    """Return the files of the system at `path`, or of each system in its subdirectories."""
    if not path.is_dir():
        return {path: [path]}
    if is_results_directory(path) and (path / "predictions").is_dir():
        systems = _find_systems(path / "predictions", is_results_directory, target_type)
        for system, files in systems.items():
            score_directory = path / "probabilities" / system.name
            if target_type != "multiclass" and score_directory.is_dir():
                # A regression's score files repeat its predictions, and add the intervals.
                systems[system] = [*(files if target_type == "multilabel" else []), *_list_directory(score_directory)]
        return systems
    entries = _list_directory(path)
    directories = [entry for entry in entries if entry.is_dir()]
    if not entries or 0 < len(directories) < len(entries):
        problem = "contains both files and directories" if entries else "is empty"
        raise UsageError(f"{path} {problem}. Pass a prediction file, or a directory of folds, for each system.")
    if not directories:
        return {path: entries}
    return {
        system: files
        for directory in directories
        for system, files in _find_systems(directory, is_results_directory, target_type).items()
    }


def _list_directory(path: Path) -> list[Path]:
    return sorted((entry for entry in path.iterdir() if not entry.name.startswith(".")), key=_get_natural_sort_key)


def _pair_scores_with_decisions(system: Path, files: list[MatchedPredictions]) -> list[MatchedPredictions]:
    """Return one entry per fold for a system that has both affinity files and binary files, paired in order."""
    score_files, decision_files = list(filter(has_tag_scores, files)), list(filterfalse(has_tag_scores, files))
    if not score_files or not decision_files:
        return files
    pairs = list(zip(score_files, decision_files, strict=False))
    if len(score_files) != len(decision_files) or any(
        not decisions.lines.keys() <= scores.lines.keys() for scores, decisions in pairs
    ):
        raise UsageError(
            f"{system} has {format_count(len(score_files), 'file')} of scores and {len(decision_files)} of binary "
            "decisions, which do not pair up by their clips. Give one of each per fold, numbered in the same order."
        )
    return [scores._replace(decision_lines=decisions.lines) for scores, decisions in pairs]


def _get_natural_sort_key(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def _require_matched_line(system: Path, files: Sequence[MatchedPredictions], truth_clip: Clip) -> None:
    if not any(file.lines for file in files):
        line = files[0].unmatched_lines[0]
        raise UsageError(
            f"{system} matches none of the ground truth's clips: {line.source_location} has '{line.raw_path}', and "
            f"{truth_clip.source_location} has '{truth_clip.raw_path}'. Check that both files are of the same fold, "
            "and use the same paths in both."
        )


def _merge_fold_files(files_by_system: _FilesByPath) -> list[str]:
    """Merge, in place, single files of one directory that share no clip into one system. Return warnings."""
    clip_indices = {system: {i for file in files for i in file.lines} for system, files in files_by_system.items()}
    systems_by_directory = defaultdict(list)
    for system in files_by_system:
        if not system.is_dir():
            systems_by_directory[system.parent].append(system)
    warnings = []
    for directory, systems in systems_by_directory.items():
        union = set().union(*(clip_indices[system] for system in systems))
        if len(systems) > 1 and len(union) == sum(len(clip_indices[system]) for system in systems):
            systems.sort(key=_get_natural_sort_key)
            files_by_system[directory] = [files_by_system.pop(system)[0] for system in systems]
            clip_indices[directory] = union
            listed = format_truncated_list(list(map(str, systems)))
            warnings.append(f"{listed} share no clip, so they are scored as the folds of one system.")
    for first, second in combinations(files_by_system, 2):
        if clip_indices[first].isdisjoint(clip_indices[second]):
            raise UsageError(
                f"{first} and {second} share no clip, so they look like folds and cannot be compared as systems. Put "
                "the folds of each system in a directory, and pass the directories."
            )
    return warnings


def _name_systems(systems: Sequence[Path]) -> list[str]:
    """Return each system's file or directory name, or its relative path if those names are not unique."""
    paths = [Path(os.path.abspath(system)) for system in systems]
    names = [path.name if path.is_dir() else path.stem for path in paths]
    if len(set(names)) == len(names):
        return names
    common_directory = os.path.commonpath([path.parent for path in paths])
    return [os.path.relpath(path, common_directory) for path in paths]
