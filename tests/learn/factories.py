"""Synthetic datasets for the systems that classify whole clips."""

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.base import TrainingData
from mirex_submit.learn.predictor import train_predictor
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.parallel.threads import SerialExecutor

CLIP_SYSTEMS = [name for name, spec in SYSTEMS.items() if not spec.is_windowed]


def make_noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def make_class_targets(labels, class_count=None):
    return Targets("multiclass", tuple(f"class{index:03}" for index in range(class_count or labels.max() + 1)), labels)


def make_training_data(features, labels, groups=None):
    return TrainingData(features, make_class_targets(labels), np.arange(len(labels)) if groups is None else groups)


def make_blobs(class_sizes, *, separation=3.0, column_count=30, seed=0):
    """Return unit-variance Gaussian classes. Their centers have a deviation of `separation`, and ignore `seed`."""
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    centers = np.random.default_rng(99).normal(size=(len(class_sizes), column_count)) * separation
    rows = centers[labels] + np.random.default_rng(seed).normal(size=(len(labels), column_count))
    features = FeatureBlocks(len(rows), {"table1/all": rows.astype(np.float32)})
    return TrainingData(features, make_class_targets(labels, len(class_sizes)), np.arange(len(labels)))


def fit_system(system, data, **options):
    options = {"seed": 0, "executor": SerialExecutor()} | options
    return train_predictor(system, data.features, data.targets, data.groups, **options)


def make_multi_output_data(target_type, clip_count, *, seed=0):
    """Return three outputs that depend on "views/signal", with a noise variance of a fifth, and a block of noise."""
    signal = make_noise(clip_count, 6, seed=seed)
    values = signal[:, :3] + make_noise(clip_count, 3, seed=seed + 100) / 2
    values = values > [0, 0.6, 1.2] if target_type == "multilabel" else values.astype(float)
    blocks = {"views/noise": make_noise(clip_count, 6, seed=seed + 200), "views/signal": signal}
    return TrainingData(
        FeatureBlocks(clip_count, blocks), Targets(target_type, ("a", "b", "c"), values), np.arange(clip_count)
    )


def make_data(target_type, clip_count, *, seed=0):
    """Return a learnable dataset of any target type, in random order."""
    if target_type != "multiclass":
        return make_multi_output_data(target_type, clip_count, seed=seed)
    data = make_multi_output_data("regression", clip_count, seed=seed)
    return make_training_data(data.features, data.targets.values.argmax(axis=1))
