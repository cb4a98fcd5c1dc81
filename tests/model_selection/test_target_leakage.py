import numpy as np
import pytest

from mirex_submit.datatypes.targets import Targets
from mirex_submit.model_selection.target_leakage import find_leaking_columns

RNG = np.random.default_rng(0)
CLASS_INDICES = np.arange(200) // 50
CLASSES = Targets.from_labels(list(map(str, CLASS_INDICES)))
NOISE = RNG.normal(size=(200, 300))
SHUFFLED = RNG.permutation(200)


def find_columns(columns, targets=CLASSES, table_order=SHUFFLED):
    table = np.column_stack([columns, NOISE]).astype(np.float32)[table_order]
    leak = find_leaking_columns(table, np.argsort(table_order), targets)
    return leak.column_indices if leak else []


@pytest.mark.parametrize(
    "column",
    [
        np.arange(200),
        RNG.permutation(200) + 1,
        np.cumsum(RNG.integers(1, 90, 200)),
        1000 * CLASS_INDICES + RNG.permutation(900)[:200],
        CLASS_INDICES,
        np.array([7, -2, 40, 3])[CLASS_INDICES],
        np.where(np.arange(200) % 20 == 7, 0, CLASS_INDICES),
        CLASS_INDICES + RNG.normal(size=200) / 100,
    ],
    ids=["index", "shuffled index", "ids with gaps", "ids by class", "label", "recoded", "typos", "jitter"],
)
def test_index_or_near_copy_is_found(column):
    assert find_columns(column) == [0]


def test_one_hot_labels_are_found():
    assert find_columns(np.eye(4)[CLASS_INDICES]) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "column",
    [
        CLASS_INDICES + RNG.normal(size=200) / 5,
        np.where(CLASS_INDICES == 0, 3, 4),
        RNG.integers(60, 180, 200),
        RNG.permutation(100_000)[:200],
        RNG.random(200) < 0.02,
        np.ones(200),
    ],
    ids=["strong feature", "time signature", "integer tempo", "play count", "sparse", "constant"],
)
def test_real_feature_is_accepted(column):
    assert find_columns(column) == []


def test_copies_of_a_tag_or_a_numeric_target_are_found():
    values = RNG.normal(size=(200, 2))
    assert find_columns(5 * values[:, 1] + 2, Targets("regression", ("a", "b"), values)) == [0]
    assert find_columns(values[:, 1] + NOISE[:, 0] / 2, Targets("regression", ("a", "b"), values)) == []
    assert find_columns(values[:, 1] > 1, Targets("multilabel", ("a", "b"), values > 1)) == [0]
