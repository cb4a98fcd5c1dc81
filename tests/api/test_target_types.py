"""Tagging and regression, through the public functions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import mirex_submit
from mirex_submit.errors import UsageError
from tests.helpers import EMOTION, GENRE, MIDI, TAG, get_exit_status, read_labels, read_tsv

TASKS = {"multilabel": TAG, "regression": EMOTION}
PRIMARY_METRICS = {"multilabel": "roc_auc", "regression": "r2"}


@pytest.mark.parametrize("system", ["fusion", "svm", "svm-grid"])
@pytest.mark.parametrize("target_type", TASKS)
def test_saved_model_matches_train_test(target_type, system):
    task, options = TASKS[target_type], {"target_type": target_type, "system": system}
    expected = mirex_submit.train_test(task / "train.txt", task / "test.txt", "expected.txt", **options)
    mirex_submit.train(task / "train.txt", "model", **options)
    actual = mirex_submit.classify("model", task / "test.txt", "actual.txt", probabilities="scores.csv")
    assert actual.values == pytest.approx(expected.values, abs=1e-4)
    assert len(read_tsv("actual.txt")) == len(read_tsv("expected.txt"))
    pd.testing.assert_frame_equal(
        pd.read_csv("scores.csv", index_col="path"), actual.to_frame(), check_dtype=False, atol=1e-4
    )


@pytest.mark.parametrize("target_type", TASKS)
def test_score_reproduces_evaluate_from_its_files(target_type):
    task, options = TASKS[target_type], {"target_type": target_type, "groups": TASKS[target_type] / "groups.txt"}
    evaluation = mirex_submit.evaluate(task / "labels.txt", "out", **options)
    scored = mirex_submit.score(task / "labels.txt", "out", **options)
    expected = {name: metric.value for name, metric in evaluation.systems["fusion"].metrics.items()}
    actual = {name: metric.value for name, metric in scored.systems["fusion"].metrics.items()}
    assert actual == pytest.approx(expected, abs=2e-3)
    assert expected[PRIMARY_METRICS[target_type]] > {"multilabel": 0.75, "regression": 0.3}[target_type]
    assert json.loads(Path("out/results.json").read_text())["target_type"] == target_type


@pytest.mark.parametrize("target_type", TASKS)
def test_score_of_predictions_in_memory_equals_the_given_split(target_type):
    task, metric = TASKS[target_type], PRIMARY_METRICS[target_type]
    predictions = mirex_submit.train_test(task / "train.txt", task / "test.txt", target_type=target_type)
    scored = mirex_submit.score(task / "truth.txt", predictions, target_type=target_type)
    evaluation = mirex_submit.evaluate(split=[(task / "train.txt", task / "truth.txt")], target_type=target_type)
    expected = evaluation.systems["fusion"].metrics[metric].value
    assert scored.systems["predictions1"].metrics[metric].value == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("target_type", TASKS)
def test_corrected_review_file_is_a_training_list(target_type):
    task = TASKS[target_type]
    model = mirex_submit.train(task / "train.txt", target_type=target_type)
    mirex_submit.classify(model, task / "test.txt", review="review.csv")
    argv = ["train", task / "train.txt", "review.csv", "model", "--target-type", target_type, "--root", task]
    assert get_exit_status(*argv) == 0
    retrained = mirex_submit.load_model("model")
    assert retrained.labels == model.labels
    assert len(retrained.training_index.paths) == len(read_tsv(task / "extract.txt"))


@pytest.mark.parametrize("target_type", TASKS)
def test_segments_give_values_over_time(target_type):
    paths = list(read_labels(GENRE))[::6]
    soundfile.write("mix.wav", np.concatenate([soundfile.read(path)[0] for path in paths]), 22050)
    model = mirex_submit.train(TASKS[target_type] / "train.txt", target_type=target_type)
    mirex_submit.classify(model, ["mix.wav"], segments="timeline.csv")
    timeline = pd.read_csv("timeline.csv")
    assert list(timeline.columns) == ["path", "start_seconds", "end_seconds", *model.labels]
    assert timeline.end_seconds.iloc[-1] == pytest.approx(soundfile.info("mix.wav").duration, abs=0.01)
    assert (timeline[list(model.labels)].std() > 0).all()


@pytest.mark.parametrize("target_type", TASKS)
def test_model_of_any_target_type_gives_high_level_features(target_type):
    model = mirex_submit.train(TASKS[target_type] / "train.txt", target_type=target_type)
    test = TASKS[target_type] / "test.txt"
    table = mirex_submit.export(test, system="svm", high_level=model)
    assert table.values[:, -len(model.labels) :] == pytest.approx(mirex_submit.classify(model, test).values, abs=1e-4)


def test_fraction_that_leaves_one_training_clip_is_rejected():
    values = {path: float(index) for index, path in enumerate(read_labels(GENRE))}
    split = [(dict(list(values.items())[::3]), dict(list(values.items())[1::3]))]
    with pytest.raises(UsageError, match=r"--train-fractions 0\.01"):
        mirex_submit.evaluate(split=split, target_type="regression", train_fractions=0.01)


def test_mirex_tag_format_writes_every_pair(warm_scratch):
    assert get_exit_status("train-test", warm_scratch, TAG / "train.txt", TAG / "test.txt", "affinity", "binary") == 0
    tags = {tag for _, tag in read_tsv(TAG / "train.txt")}
    expected_pairs = {(path, tag) for [path] in read_tsv(TAG / "test.txt") for tag in tags}
    assert {(path, tag) for path, tag, value in read_tsv("affinity") if 0 <= float(value) <= 1} == expected_pairs
    assert {(path, tag) for path, tag, value in read_tsv("binary") if value in ("0", "1")} == expected_pairs


def test_midi_clips_take_lists_of_tags():
    tags = {
        path: [label, "any"] if index % 2 else [label] for index, (path, label) in enumerate(read_labels(MIDI).items())
    }
    predictions = mirex_submit.train_test(tags, list(tags), target_type="multilabel")
    assert all(expected[0] in actual for expected, actual in zip(tags.values(), predictions.labels, strict=True))


@pytest.mark.parametrize(
    "labels", [TAG / "labels.txt", {"a.wav": ["blues", "x"], "b.wav": ["pop"]}, {f"{n}.wav": n / 7 for n in range(300)}]
)
def test_target_type_is_never_guessed(labels):
    with pytest.raises(UsageError, match="--target-type"):
        mirex_submit.train(labels)
