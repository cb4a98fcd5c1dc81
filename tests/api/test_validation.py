"""Validation lists and split columns."""

import pandas as pd
import pytest

import mirex_submit
from mirex_submit.errors import UsageError
from tests.helpers import GENRE, MOOD, read_labels, read_tsv

LABELS = read_labels(GENRE)
TRAINING, VALIDATION, TEST = (dict(list(LABELS.items())[start::3]) for start in range(3))


def write_split_table():
    subsets = {"train": TRAINING, "valid": VALIDATION, "test": TEST}
    rows = [(path, label, name) for name, clips in subsets.items() for path, label in clips.items()]
    pd.DataFrame(rows, columns=["path", "label", "split"]).to_csv("table.csv", index=False)
    return "table.csv"


def test_validation_clips_are_not_trained_on():
    """With fixed hyperparameters, validation labels can change only the calibration."""
    rotated = dict(zip(VALIDATION, [*list(VALIDATION.values())[3:], *list(VALIDATION.values())[:3]], strict=True))
    results = [
        mirex_submit.train_test(TRAINING, list(LABELS), system="svm", validation=validation)
        for validation in (VALIDATION, rotated)
    ]
    assert (
        results[0].labels == results[1].labels == mirex_submit.train_test(TRAINING, list(LABELS), system="svm").labels
    )
    assert results[0].probabilities.max(axis=1).mean() > results[1].probabilities.max(axis=1).mean()


def test_split_column_equals_separate_lists():
    expected = mirex_submit.train_test(TRAINING, list(TEST), validation=VALIDATION)
    actual = mirex_submit.train_test(write_split_table(), list(TEST))
    assert actual.probabilities == pytest.approx(expected.probabilities)
    from_column = mirex_submit.evaluate("table.csv", "out")
    from_lists = mirex_submit.evaluate(split=[(TRAINING, TEST)], validation=VALIDATION)
    assert from_column.systems["fusion"].accuracy == from_lists.systems["fusion"].accuracy
    assert dict(read_tsv("out/folds/valid1.txt")) == VALIDATION
    assert [label for _, label in read_tsv("out/predictions/fusion/fold1.txt")] == expected.labels


def test_folds_option_overrides_a_split_column_and_says_so():
    evaluation = mirex_submit.evaluate(write_split_table(), folds=3, system="simca")
    assert evaluation.clips == len(LABELS)
    assert "split column is ignored" in evaluation.ranking()


def test_each_split_needs_its_own_validation_list():
    with pytest.raises(UsageError, match="one per --split"):
        mirex_submit.evaluate(split=[(TRAINING, TEST), (TEST, TRAINING)], validation=[VALIDATION])
    with pytest.raises(UsageError, match="--validation needs --split"):
        mirex_submit.evaluate(TRAINING, validation=VALIDATION)


def test_groups_by_position_follow_the_rows_of_a_table_with_a_split_column():
    frame = pd.read_csv(write_split_table()).sample(frac=1, random_state=0)
    groups = frame.split.tolist()  # no group is in two subsets
    evaluation = mirex_submit.evaluate(frame, groups=groups, system="simca")
    assert evaluation.protocol.leaks[0]["group"] == {}
    expected = mirex_submit.train(frame, groups=dict(zip(frame.path, groups, strict=True)), system="simca")
    assert (
        mirex_submit.train(frame, groups=groups, system="simca").provenance["annotations_sha256"]
        == (expected.provenance["annotations_sha256"])
    )


def test_list_without_a_split_column_adds_training_clips():
    added = dict(list(read_labels(MOOD).items())[:2])
    model = mirex_submit.train([write_split_table(), added], system="simca")
    assert set(model.training_index.paths) == {*TRAINING, *VALIDATION, *added}


def test_split_column_in_a_given_split_is_reported_as_ignored():
    evaluation = mirex_submit.evaluate(split=[(write_split_table(), TEST)], system="simca")
    assert any("split column is ignored" in note for note in evaluation.protocol.notes)


def test_unreadable_validation_list_is_an_error():
    validation = {"/absent/0.wav": "rock"}
    with pytest.raises(UsageError, match="none of the validation clips"):
        mirex_submit.evaluate(split=[(TRAINING, TEST)], validation=validation)
    with pytest.raises(UsageError, match="none of the validation clips"):
        mirex_submit.train(TRAINING, validation=validation)
