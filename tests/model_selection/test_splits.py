import numpy as np
import pytest

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError
from mirex_submit.model_selection.leakage import find_split_leaks, format_leak_warnings
from mirex_submit.model_selection.splits import check_untrained_classes, make_cv_splits, validate_groups


def validate_labels(labels, groups, fold_count):
    clips = [Clip("", "", label) for label in labels]
    validate_groups(clips, Targets.from_labels(labels), np.array(groups), fold_count, np.arange(len(labels)))


def check_default_splits(targets):
    indices = np.arange(len(targets))
    return check_untrained_classes(targets, make_cv_splits(targets, indices, 3, 1, seed=0), indices)


def test_each_repeat_tests_every_clip_once_and_divides_no_group():
    groups = np.random.default_rng(0).integers(90, size=300)
    targets = Targets.from_labels(["abc"[group % 3] for group in groups])
    splits = make_cv_splits(targets, groups, 3, 2, seed=0)
    for repeat in (splits[:3], splits[3:]):
        assert sorted(np.concatenate([split.test_indices for split in repeat])) == list(range(300))
    for split in splits:
        assert not set(groups[split.train_indices]) & set(groups[split.test_indices])
        assert np.bincount(targets.values[split.test_indices]) == pytest.approx(np.bincount(targets.values) / 3, abs=2)


def test_repeats_under_two_seeds_share_no_fold():
    targets = Targets.from_labels("ab" * 30)
    splits = [split for seed in (0, 1) for split in make_cv_splits(targets, np.arange(60), 3, 3, seed=seed)]
    assert len({tuple(split.test_indices) for split in splits}) == 18


def test_class_in_one_group_is_rejected():
    with pytest.raises(UsageError, match=r"'b' \(3 clips.*merge it with another.*--groups none"):
        validate_labels("aaabbb", [0, 1, 2, 3, 3, 3], 3)


def test_fewer_groups_than_folds_are_rejected():
    with pytest.raises(UsageError, match="use --folds 4"):
        validate_labels("aabb", range(4), 5)


def test_class_with_one_clip_gets_a_warning():
    validate_labels("aaabbbc", range(7), 3)
    [message] = check_default_splits(Targets.from_labels("aaabbbc"))
    assert message.endswith(": 'c'.")


def test_tag_with_one_clip_gets_a_warning():
    values = np.array([[1, 0], [0, 0]] * 5 + [[1, 1]], bool)
    [message] = check_default_splits(Targets("multilabel", ("common", "rare"), values))
    assert message.endswith(": 'rare'.")
    assert check_default_splits(Targets("regression", ("valence",), np.arange(9.0)[:, None])) == []


@pytest.mark.parametrize(
    "targets",
    [
        Targets.from_labels("aaab"),
        Targets("multilabel", ("a",), np.ones((4, 1), bool)),
        Targets("regression", ("a",), np.ones((4, 1))),
    ],
)
def test_constant_training_targets_are_rejected(targets):
    with pytest.raises(UsageError, match="fewer than two"):
        check_default_splits(targets)


def test_leaks_are_listed_by_type_including_validation_clips():
    clips = [Clip(path, path) for path in "abcadefg"]
    artists = [None, None, "x", None, None, None, "x", "y"]
    split = Split(np.array([0, 2]), np.arange(3, 8), np.array([1]))
    leaks = find_split_leaks(clips, np.array([[1, 4], [4, 5]]), artists, split)
    assert leaks == {"same_file": {"a": "a"}, "copy": {"d": "b", "e": "b"}, "group": {"f": "x"}}
    assert "2 test clips from the same recording as a training clip: d (b), e (b)." in format_leak_warnings([leaks])[1]
