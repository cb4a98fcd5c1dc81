"""Ground truths, runs and evaluations from simulated predictions, with no audio."""

import numpy as np
from scipy.special import expit

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.targets import Targets
from mirex_submit.evaluation.results import EvaluationProtocol
from mirex_submit.evaluation.runs import FoldResult, GroundTruth, SystemRun
from mirex_submit.evaluation.summary import summarize_runs

PROTOCOL = EvaluationProtocol(
    "Evaluation", "3-fold cross-validation", "Artist filter from the given groups.", 0, dataset="labels.txt"
)


def make_ground_truth(targets, groups=None, paths=None):
    """`targets` is a `Targets`, or a sequence of labels."""
    targets = targets if isinstance(targets, Targets) else Targets.from_labels(targets)
    paths = paths or [f"/music/{index}.wav" for index in range(len(targets))]
    groups = np.arange(len(targets)) if groups is None else np.asarray(groups)
    clips = [Clip(path, path, group=f"artist {group}") for path, group in zip(paths, groups, strict=True)]
    return GroundTruth(clips, targets, groups)


def make_targets(target_type, values, names=None):
    values = np.asarray(values, bool if target_type == "multilabel" else float)
    return Targets(target_type, tuple(names or (f"output{index}" for index in range(values.shape[1]))), values)


def make_run(
    name,
    values,
    *,
    confidence=None,
    scores=None,
    intervals=None,
    missing=(),
    fold_count=3,
    repeat_count=1,
    system_name=None,
    window=None,
    **fold_fields,
):
    """Return a run with consecutive folds. The clips whose indices are in `missing` have no prediction."""
    values = np.asarray(values)
    if confidence is not None:
        scores = np.eye(values.max() + 1)[values] * np.asarray(confidence)[:, None]

    def make_predictions(test_indices):
        indices = np.setdiff1d(test_indices, missing).astype(int)
        return PredictionMatrix(indices, *(None if x is None else x[indices] for x in (values, scores, intervals)))

    folds = [
        FoldResult(test_indices, make_predictions(test_indices), repeat_index, **fold_fields)
        for repeat_index in range(repeat_count)
        for test_indices in np.array_split(np.arange(len(values)), fold_count)
    ]
    return SystemRun(name, folds, system_name or name, window)


def simulate_labels(truth, skill, seed):
    """Return class indices that are the true ones with probability `skill`, and otherwise random."""
    rng, targets = np.random.default_rng(seed), truth.targets
    is_known = rng.random(len(targets)) < skill
    return np.where(is_known, targets.values, rng.integers(targets.output_count, size=len(targets)))


def simulate_ground_truth(target_type, names, clip_count, *, group_size=1):
    rng, groups = np.random.default_rng(0), np.arange(clip_count) // group_size
    if target_type == "multiclass":
        return make_ground_truth([names[index % len(names)] for index in range(clip_count)], groups)
    if target_type == "multilabel":
        values = rng.random((clip_count, len(names))) < np.linspace(0.3, 0.05, len(names))
    else:
        values = rng.normal(size=(clip_count, len(names))) * 10.0 ** np.arange(len(names))
    return make_ground_truth(make_targets(target_type, values, names), groups)


def simulate_run(name, truth, skill, seed, **fields):
    """Return a run with scores or intervals, whose quality rises with `skill` from 0 to 1."""
    rng, y_true = np.random.default_rng([1, seed]), truth.targets.values
    noise = rng.normal(size=y_true.shape)
    if truth.targets.target_type == "multiclass":
        return make_run(name, simulate_labels(truth, skill, seed), confidence=expit(noise), **fields)
    if truth.targets.target_type == "multilabel":
        scores = expit(noise + 2 * skill * y_true - 2).round(2)  # rounding makes ties
        return make_run(name, scores > 0.25, scores=scores, **fields)
    deviation = y_true.std(axis=0)
    values = skill * y_true + np.sqrt(skill * (1 - skill)) * deviation * noise
    half_width = 1.645 * np.sqrt(1 - skill) * deviation
    return make_run(name, values, intervals=np.stack([values - half_width, values + half_width], axis=2), **fields)


def make_evaluation(truth, runs, protocol=PROTOCOL, **options):
    return summarize_runs(truth, runs, protocol, **options)


def simulate_evaluation(target_type, names, clip_count=240, *, system_names=("strong", "weak"), **options):
    """Return an evaluation with every optional part. The first of `system_names` is the best."""
    truth = simulate_ground_truth(target_type, names, clip_count, group_size=3)
    fields = {"best_params": {"C": 8.0}, "importance": {names[0]: 0.7, "views/pulse": 0.3}, "seconds": (1, 0.1)}

    def simulate_runs(fraction):
        return [
            simulate_run(name, truth, 0.8 * fraction / rank, rank, train_clip_count=int(160 * fraction), **fields)
            for rank, name in enumerate(system_names, 1)
        ]

    defaults = {
        "learning_curve_runs": {fraction: simulate_runs(fraction) for fraction in (1, 0.25)},
        "property_runs": {"duration": simulate_run("duration", truth, 0.6, 9)},
        "system_descriptions": {system_names[0]: "The description of a system."},
        "block_descriptions": {"views/pulse": "The description of a block."},
        "provenance": {"versions": {"numpy": "2.0"}, "inputs": [{"path": names[0]}]},
        "unreadable": {f"/music/{names[0]}": "not an audio file"},
        "offline": ["/archive/1.wav"],
    }
    return make_evaluation(truth, simulate_runs(1), **defaults | options)
