"""Builds runs from matched prediction files. Anything that would lower a score by mistake is an error or a warning."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.datatypes.features import Ints
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError, format_count
from mirex_submit.evaluation.metrics.definitions import TARGET_TYPE_SPECS
from mirex_submit.evaluation.runs import FoldResult, GroundTruth, SystemRun, pool_cases, validate_class_count
from mirex_submit.evaluation.scoring.encoding import (
    FilesBySystem,
    encode_class_files,
    encode_numeric_files,
    encode_tag_files,
)
from mirex_submit.evaluation.scoring.path_matching import MatchedPredictions

_ENCODERS = {"multiclass": encode_class_files, "multilabel": encode_tag_files, "regression": encode_numeric_files}
_FOLD_NUMBER_PATTERN = r"(fold|split|repeat|rep|seed)[ _.-]?\d+"
_LAST_NUMBER_PATTERN = r"\d+(?=\D*$)"


def build_runs(
    clips: Sequence[Clip], groups: Ints, files_by_system: FilesBySystem, target_type: TargetType = "multiclass"
) -> tuple[GroundTruth, list[SystemRun], list[str]]:
    """Return the ground truth, a run for each system, and warnings."""
    targets = Targets.from_clips(clips, target_type)
    validate_class_count(clips, targets)
    matched_files = {name: [file for file in files if file.lines] for name, files in files_by_system.items()}
    encoded = _ENCODERS[target_type](targets, matched_files)
    truth, runs, warnings = GroundTruth(clips, encoded.targets, groups), [], encoded.warnings
    repeats_by_system = {name: _split_into_repeats(name, files) for name, files in matched_files.items()}
    for name, fold_indices in _assign_fold_indices(repeats_by_system, len(clips)).items():
        folds = []
        for file_index, predictions in enumerate(encoded.predictions[name]):
            repeat_index, fold_index = divmod(file_index, len(repeats_by_system[name][0]))
            folds.append(
                FoldResult(np.flatnonzero(fold_indices[repeat_index] == fold_index), predictions, repeat_index)
            )
        unassigned_indices = np.nonzero(fold_indices < 0)[1]
        has_decisions = name not in encoded.systems_without_decisions
        runs.append(SystemRun(name, folds, name, unassigned_indices=unassigned_indices, has_decisions=has_decisions))
        warnings += _build_warnings(truth, runs[-1], files_by_system[name])
    return truth, runs, warnings


def _split_into_repeats(name: str, files: Sequence[MatchedPredictions]) -> list[list[MatchedPredictions]]:
    """Split a system's files into repeats of a cross-validation. A repeat starts where a clip occurs again."""
    repeats: list[list[MatchedPredictions]] = [[]]
    clip_indices: set[int] = set()
    for file in files:
        if not clip_indices.isdisjoint(file.lines):
            repeats.append([])
            clip_indices.clear()
        repeats[-1].append(file)
        clip_indices.update(file.lines)
    # Only the number of the fold or repeat may differ: "team1_fold1" and "team2_fold1" are different systems.
    pattern = _FOLD_NUMBER_PATTERN if len(repeats[0]) == 1 else f"{_FOLD_NUMBER_PATTERN}|{_LAST_NUMBER_PATTERN}"
    has_one_stem = len({re.sub(pattern, "", file.file_name, flags=re.IGNORECASE) for file in files}) == 1
    if len(repeats) > 1 and not (has_one_stem and all(len(repeat) == len(repeats[0]) for repeat in repeats)):
        raise UsageError(
            f"{repeats[1][0].file_name} has clips that another file of {name} also has, so these are not the folds of "
            "one system. Pass each system as a separate argument."
        )
    return repeats


def _assign_fold_indices(
    repeats_by_system: Mapping[str, list[list[MatchedPredictions]]], clip_count: int
) -> dict[str, Ints]:
    """Return each system's (repeat_count, clip_count) fold indices. A missing clip gets another system's, or -1."""
    fold_indices, names_by_shape = {}, defaultdict(list)
    for name, repeats in repeats_by_system.items():
        fold_count = len(repeats[0])
        fold_indices[name] = np.full((len(repeats), clip_count), -1 if fold_count > 1 else 0)
        for repeat_index, files in enumerate(repeats):
            for fold_index, file in enumerate(files):
                fold_indices[name][repeat_index, list(file.lines)] = fold_index
        names_by_shape[len(repeats), fold_count].append(name)
    for names in names_by_shape.values():
        stacked = np.stack([fold_indices[name] for name in names])
        merged = stacked.max(axis=0)
        if ((stacked == merged) | (stacked < 0)).all():
            fold_indices.update(dict.fromkeys(names, merged))
    return fold_indices


def _build_warnings(truth: GroundTruth, run: SystemRun, files: Sequence[MatchedPredictions]) -> list[str]:
    warnings = [
        f"{run.name} has paths from another location: the prefix '{source_prefix}' is read as '{target_prefix}'."
        for source_prefix, target_prefix in dict.fromkeys(file.prefix_change for file in files if file.prefix_change)
    ]
    if last_repeat_index := run.folds[-1].repeat_index:
        warnings.append(f"the files of {run.name} are scored as {last_repeat_index + 1} repeats of a cross-validation.")
    cases, target_type = pool_cases(run, truth.targets), truth.targets.target_type
    if len(missing_indices := cases.clip_indices[~cases.is_predicted]):
        rule = TARGET_TYPE_SPECS[target_type].missing_prediction_rule
        warning = (
            f"{run.name} has no prediction for {len(missing_indices)} of {len(cases)} clips, such as "
            f"'{truth.clips[missing_indices[0]].raw_path}'. Each {rule}"
            f"{' (in no fold)' if len(run.unassigned_indices) else ''}."
        )
        if target_type == "multiclass":
            warning += (
                f" Its accuracy on the others is {(cases.y_true == cases.y_pred)[cases.is_predicted].mean():.1%}."
            )
        if 10 * len(missing_indices) > len(cases):
            warning += " If a fold is missing, pass the directory of all folds, or the ground truth of this fold."
        warnings.append(warning)
    if unmatched_lines := [line for file in files for line in file.unmatched_lines]:
        warnings.append(
            f"{run.name} has {format_count(len(unmatched_lines), 'clip')} that the ground truth lacks, such as "
            f"'{unmatched_lines[0].raw_path}' ({unmatched_lines[0].source_location}). These are ignored."
        )
    return warnings
