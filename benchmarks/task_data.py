"""A labelled set as arrays, for the benchmarks that train systems directly.

A task directory holds extract.txt, labels.txt, groups.txt, and test1.txt to test3.txt for its given folds.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import r2_score, roc_auc_score
from timing import print_row

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import FeatureBlocks, Ints
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.predictor import train_predictor
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.pipeline.extraction import extract_with_cache
from mirex_submit.pipeline.extractors import FINGERPRINT_SET, BuiltinExtractor

TARGET_TYPES = {"tags": "multilabel", "midi-tags": "multilabel", "emotion": "regression"}  # the others are multiclass


class Task(NamedTuple):
    paths: list[str]
    extractor: BuiltinExtractor
    features: FeatureBlocks  # those that the system reads
    fingerprints: FeatureBlocks
    targets: Targets
    groups: Ints
    splits: list[Split]


def read_rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]


def read_targets(directory: Path, paths: list[str]) -> Targets:
    rows, target_type = read_rows(directory / "labels.txt"), TARGET_TYPES.get(directory.name, "multiclass")
    if target_type == "multiclass":
        return Targets.from_labels([*map(dict(rows).__getitem__, paths)])
    values = {path: {} for path in paths}
    if target_type == "multilabel":
        for path, tag in rows:
            values[path][tag] = 1
    else:
        for path, *cells in rows[1:]:
            values[path] = dict(zip(rows[0][1:], map(float, cells), strict=True))
    return Targets.from_clips([Clip(path, path, values=values[path]) for path in paths], target_type)


def load_task(directory: Path, runtime: Runtime, system: str = "fusion") -> Task:
    paths = [path for (path,) in read_rows(directory / "extract.txt")]
    media_type = "midi" if paths[0].endswith(".mid") else "audio"
    extractor = BuiltinExtractor(media_type, frozenset({FINGERPRINT_SET, *SYSTEMS[system].feature_sets[media_type]}))
    clips = dict(extract_with_cache(paths, extractor, runtime))
    features = FeatureBlocks.from_clips([clips[index].features for index in range(len(paths))])
    group_names = dict(read_rows(directory / "groups.txt"))
    groups = np.unique([group_names[path] for path in paths], return_inverse=True)[1]
    test_masks = [np.isin(paths, np.ravel(read_rows(directory / f"test{fold}.txt"))) for fold in (1, 2, 3)]
    splits = [Split(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in test_masks]
    fingerprints = features.select_feature_sets([FINGERPRINT_SET])
    blocks = {name: block for name, block in features.blocks.items() if name not in fingerprints.blocks}
    return Task(
        paths,
        extractor,
        FeatureBlocks(len(paths), blocks),
        fingerprints,
        read_targets(directory, paths),
        groups,
        splits,
    )


def score_split(task: Task, system: str, features: FeatureBlocks, split: Split, runtime: Runtime, **options) -> float:
    """Return the accuracy, the macro ROC-AUC or the mean R², in percent."""
    train, test = split.train_indices, split.test_indices
    targets, y_true = task.targets.take(train), task.targets.values[test]
    predictor = train_predictor(
        system, features.take(train), targets, task.groups[train], seed=0, executor=runtime.executor, **options
    )
    predictions = predictor.predict(features.take(test))
    if targets.target_type == "multilabel":
        has_positives = y_true.any(axis=0)
        return 100 * roc_auc_score(y_true[:, has_positives], predictions.scores[:, has_positives])
    if targets.target_type == "regression":
        return 100 * r2_score(y_true, predictions.values)
    return 100 * np.mean(predictions.values == y_true)


def print_scores(name: str, scores) -> None:
    print_row(name, *("" if score is None else f"{score:.1f}" for score in scores))
