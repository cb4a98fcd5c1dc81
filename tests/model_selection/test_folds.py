from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirex_submit.datatypes.targets import Targets
from mirex_submit.model_selection.folds import assign_folds, subsample_groups

TARGET_TYPES = ["multiclass", "multilabel", "regression"]


def make_targets(target_type, integers):
    values = {
        "multiclass": integers,
        "multilabel": (integers[:, None] >> np.arange(3) & 1).astype(bool),
        "regression": integers[:, None] * [1.0, -1e6],
    }
    return Targets(target_type, (), values[target_type])


@pytest.mark.parametrize("target_type", TARGET_TYPES)
@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 12)), min_size=1), st.integers(2, 5))
def test_no_group_is_divided_and_no_fold_is_empty(target_type, clips, fold_count):
    integers, groups = np.array(clips).T
    folds = assign_folds(make_targets(target_type, integers), groups, fold_count, seed=0)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == min(fold_count, len(set(groups)))


def test_classes_are_stratified():
    labels = np.repeat([0, 1, 2], [90, 30, 3])
    folds = assign_folds(labels, np.arange(123), 3, seed=0)
    assert [np.bincount(labels[folds == fold]).tolist() for fold in range(3)] == [[30, 10, 1]] * 3


def test_tags_are_stratified():
    rng = np.random.default_rng(0)
    values = rng.random((900, 20)) < np.geomspace(0.01, 0.4, 20)
    folds = assign_folds(Targets("multilabel", (), values), rng.integers(600, size=900), 3, seed=0)
    tag_counts = np.array([values[folds == fold].sum(axis=0) for fold in range(3)])
    assert (np.ptp(tag_counts, axis=0) <= np.maximum(2, 0.05 * tag_counts.mean(axis=0))).all()
    assert np.bincount(folds) == pytest.approx(300, abs=10)


def test_regression_targets_are_stratified_on_any_scale():
    values = np.random.default_rng(0).lognormal(size=(600, 2)) * [1, 1e6]
    folds = assign_folds(Targets("regression", (), values), np.arange(600), 3, seed=0)
    for column in values.T:
        for decile in np.argsort(column).reshape(10, 60):
            assert np.bincount(folds[decile]) == pytest.approx(20, abs=2)


@pytest.mark.parametrize("group_sizes", [np.ones(60, int), np.arange(1, 31)])
def test_repeats_share_no_fold_with_each_other_or_another_seed(group_sizes):
    groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
    assignments = [assign_folds(groups % 2, groups, 3, seed=0)]
    assignments += [
        assign_folds(groups % 2, groups, 3, seed=seed, repeat_index=index) for seed in (0, 1) for index in (1, 2)
    ]
    assert len({tuple(folds == fold) for folds in assignments for fold in range(3)}) == 15


@pytest.mark.parametrize("target_type", TARGET_TYPES)
def test_subsamples_are_nested_stratified_and_of_whole_groups(target_type):
    rng = np.random.default_rng(0)
    groups = rng.integers(400, size=1200)
    integers = np.where(groups == 7, 4, groups % 4)
    targets, indices = make_targets(target_type, integers), np.flatnonzero(groups < 300)
    fractions = (0.001, 0.1, 0.25, 0.5, 1)
    subsamples = [subsample_groups(targets, groups, indices, fraction, seed=0) for fraction in fractions]
    assert all(set(smaller) < set(larger) for smaller, larger in pairwise(subsamples))
    assert subsamples[-1].tolist() == indices.tolist()
    for fraction, subsample in zip(fractions, subsamples, strict=True):
        assert np.isin(groups, groups[subsample]).sum() == len(subsample)
        assert np.bincount(integers[subsample], minlength=5)[:4] == pytest.approx(225 * fraction, abs=25)
        assert target_type == "regression" or 4 in integers[subsample]
