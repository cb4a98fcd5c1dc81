"""Encodes the lines of prediction files in the layout of the ground truth, for each target type."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError, format_count, format_truncated_list
from mirex_submit.evaluation.scoring.path_matching import MatchedPredictions
from mirex_submit.evaluation.scoring.prediction_files import has_tag_scores

FilesBySystem = Mapping[str, Sequence[MatchedPredictions]]

_MAX_UNKNOWN_CLASS_COUNT = 20  # predicted classes that the ground truth lacks; rarer ones are merged
_OTHER_CLASS = "(another label)"


class EncodedFiles(NamedTuple):
    targets: Targets  # multiclass: with added classes that are only predicted
    predictions: dict[str, list[PredictionMatrix]]  # by system, for each file
    warnings: list[str]
    systems_without_decisions: frozenset[str] = frozenset()


def encode_class_files(targets: Targets, files_by_system: FilesBySystem) -> EncodedFiles:
    label_counts = {
        system: Counter(str(line.label) for file in files for line in file.lines.values())
        for system, files in files_by_system.items()
    }
    canonical_names, unknown_counts, warnings = _match_names(targets, label_counts, "label", "count as wrong")
    added_names = [name for name, _ in unknown_counts.most_common(_MAX_UNKNOWN_CLASS_COUNT)]
    class_names = (*targets.output_names, *added_names, _OTHER_CLASS)
    index_by_name = {name: index for index, name in enumerate(class_names)}

    def encode_file(file: MatchedPredictions) -> PredictionMatrix:
        names = (canonical_names[str(line.label)] for line in file.lines.values())
        class_indices = [index_by_name.get(name, len(class_names) - 1) for name in names]
        return PredictionMatrix(_get_clip_indices(file.lines), np.array(class_indices, np.int64))

    predictions = {system: list(map(encode_file, files)) for system, files in files_by_system.items()}
    return EncodedFiles(replace(targets, output_names=class_names), predictions, warnings)


def encode_tag_files(targets: Targets, files_by_system: FilesBySystem) -> EncodedFiles:
    tag_counts = {
        system: Counter(
            tag
            for file in files
            for line in (*file.lines.values(), *(file.decision_lines or {}).values())
            for tag in line.values or ()
        )
        for system, files in files_by_system.items()
    }
    canonical_names, _, warnings = _match_names(targets, tag_counts, "tag", "are ignored")
    index_by_name = {name: index for index, name in enumerate(targets.output_names)}
    column_indices = {tag: index_by_name[name] for tag, name in canonical_names.items() if name in index_by_name}
    predictions: dict[str, list[PredictionMatrix]] = {}
    systems_without_decisions = set()
    for system, files in files_by_system.items():
        matrices = [_to_matrix(file.lines.values(), column_indices, targets.output_count) for file in files]
        has_scores = any(map(has_tag_scores, files))
        all_values = np.concatenate(matrices)
        lowest, highest = np.nanmin(all_values, initial=0), np.nanmax(all_values, initial=1)
        if has_scores and files[0].decision_lines is None:
            if (lowest, highest) == (0, 1):
                warnings.append(
                    f"{system} has scores but no binary file, so its tags are those that score 0.5 or more."
                )
            else:
                warnings.append(f"{system} has no binary file and scores outside 0 to 1, so it has no F1.")
                systems_without_decisions.add(system)
        predictions[system] = []
        for file, matrix in zip(files, matrices, strict=True):
            decisions = matrix
            if file.decision_lines is not None:
                lines = map(file.decision_lines.get, file.lines)
                decisions = _to_matrix(lines, column_indices, targets.output_count)
            scores = np.where(np.isnan(matrix), lowest, matrix) if has_scores else None
            predictions[system].append(PredictionMatrix(_get_clip_indices(file.lines), decisions >= 0.5, scores))
    return EncodedFiles(targets, predictions, warnings, frozenset(systems_without_decisions))


def encode_numeric_files(targets: Targets, files_by_system: FilesBySystem) -> EncodedFiles:
    predictions = {
        system: [_encode_numeric_file(file, targets.output_names) for file in files]
        for system, files in files_by_system.items()
    }
    return EncodedFiles(targets, predictions, [])


def _encode_numeric_file(file: MatchedPredictions, target_names: Sequence[str]) -> PredictionMatrix:
    """Return the rows that have every target, with intervals if the file has NAME_low and NAME_high for each."""
    header = list(dict.fromkeys(name for line in file.lines.values() for name in line.values or ()))
    header_by_key = {name.casefold(): name for name in header}
    columns = [name if name in header else header_by_key.get(name.casefold()) for name in target_names]
    if len(target_names) == len(header) == 1:
        columns = [header[0]]
    if None in columns:
        raise UsageError(
            f"{file.file_name} has no column {target_names[columns.index(None)]!r}; it has {_format_names(header)}. "
            "Use the same names in both headers, or select targets with --columns target=NAME."
        )
    names = [f"{column}{suffix}" for column in columns for suffix in ("", "_low", "_high")]
    matrix = _to_matrix(file.lines.values(), {name: index for index, name in enumerate(names)}, len(names))
    values = matrix.reshape(len(matrix), len(columns), 3)
    is_complete = np.isfinite(values[..., 0]).all(axis=1)
    intervals = values[is_complete, :, 1:] if set(names) <= set(header) else None
    return PredictionMatrix(_get_clip_indices(file.lines)[is_complete], values[is_complete, :, 0], None, intervals)


def _match_names(
    targets: Targets, counts_by_system: Mapping[str, Counter[str]], noun: str, consequence: str
) -> tuple[dict[str, str], Counter[str], list[str]]:
    """Return each predicted name in the ground truth's case, the counts of the unknown names, and warnings."""
    known_names = set(targets.output_names)
    key_counts = Counter(name.casefold() for name in known_names)
    # Where the ground truth has only "c", a predicted "C" is another musical key. Longer names differ by accident.
    name_by_key = {name.casefold(): name for name in known_names if key_counts[name.casefold()] == 1 and len(name) > 2}
    canonical_names: dict[str, str] = {}
    all_unknown_counts, warnings = Counter[str](), []
    for system, counts in counts_by_system.items():
        canonical_names |= {n: n if n in known_names else name_by_key.get(n.casefold(), n) for n in counts}
        unknown_counts = Counter({n: count for n, count in counts.items() if canonical_names[n] not in known_names})
        if not unknown_counts:
            continue
        unknown_names = _format_names(name for name, _ in unknown_counts.most_common())
        if len(unknown_counts) == len(counts):
            raise UsageError(
                f"{system} has the {noun}s {unknown_names}, and the ground truth has "
                f"{_format_names(targets.output_names)}. Use the same names in both."
            )
        warnings.append(
            f"{system} has {format_count(unknown_counts.total(), 'prediction')} of {noun}s that the ground truth "
            f"lacks, which {consequence}: {unknown_names}."
        )
        all_unknown_counts += unknown_counts
    if changes := [f"{name!r} as {canonical!r}" for name, canonical in canonical_names.items() if name != canonical]:
        warnings.append(f"predicted {noun}s are read in the ground truth's case: {format_truncated_list(changes)}.")
    return canonical_names, all_unknown_counts, warnings


def _to_matrix(lines: Iterable[Clip | None], column_indices: Mapping[str, int], column_count: int) -> Floats:
    """Return the (line_count, column_count) values, with NaN for those that a line lacks."""
    rows = []
    for line in lines:
        row = [np.nan] * column_count
        for name, value in ((line and line.values) or {}).items():
            if name in column_indices:
                row[column_indices[name]] = value
        rows.append(row)
    return np.array(rows, np.float64).reshape(-1, column_count)


def _get_clip_indices(lines: Mapping[int, Clip]) -> Ints:
    return np.fromiter(lines, np.int64, len(lines))


def _format_names(names: Iterable[str]) -> str:
    return format_truncated_list([repr(name) for name in names])
