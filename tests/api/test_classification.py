import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import mirex_submit
from mirex_submit.errors import UsageError
from mirex_submit.learn.systems import SYSTEMS
from tests.helpers import AUDIO_SYSTEMS, GENRE, MIDI, read_labels, read_tsv

CASES = [(GENRE, name) for name in AUDIO_SYSTEMS]
CASES += [(MIDI, name) for name, system in SYSTEMS.items() if "midi" in system.feature_sets]


@pytest.mark.parametrize(("task", "system"), CASES, ids=lambda value: getattr(value, "name", value))
def test_saved_model_matches_train_test(task, system):
    options = {"system": system, "groups": task / "groups.txt"}
    expected = mirex_submit.train_test(task / "train.txt", task / "test.txt", "expected.txt", **options)
    mirex_submit.train(task / "train.txt", "one.model", jobs=1, **options)
    actual = mirex_submit.classify("one.model", task / "test.txt", "actual.txt", review="review.csv")
    assert Path("actual.txt").read_bytes() == Path("expected.txt").read_bytes()
    assert actual.probabilities == pytest.approx(expected.probabilities, abs=1e-4)
    assert [row[:1] for row in read_tsv("actual.txt")] == read_tsv(task / "test.txt")
    assert len(pd.read_csv("review.csv")) == len(actual.paths)


def test_model_bytes_do_not_depend_on_jobs_or_cache(monkeypatch):
    mirex_submit.train(GENRE / "train.txt", "three.model", jobs=3)
    monkeypatch.delenv("MIREX_SCRATCH")
    mirex_submit.train(GENRE / "train.txt", "one.model", jobs=1)
    assert Path("one.model").read_bytes() == Path("three.model").read_bytes()


def test_model_records_versions_options_and_list_digests():
    mirex_submit.train(GENRE / "train.txt", "model", system="svm", seed=7)
    provenance = mirex_submit.load_model(path="model").provenance
    assert provenance["versions"]["mirex-submit"] == mirex_submit.__version__
    assert (provenance["options"]["system"], provenance["options"]["seed"]) == (["svm"], 7)
    digest = hashlib.sha256((GENRE / "train.txt").read_bytes()).hexdigest()
    assert provenance["inputs"] == [{"option": "training", "path": str(GENRE / "train.txt"), "sha256": digest}]


@pytest.mark.parametrize("system", ["fusion", "svm"])
def test_classify_does_not_import_scikit_learn(system):
    expected = mirex_submit.classify(
        mirex_submit.train(GENRE / "train.txt", "model", system=system), GENRE / "test.txt"
    )
    script = (
        "import sys; sys.modules['sklearn'] = None; import mirex_submit\n"
        "print(*mirex_submit.classify(*sys.argv[1:]).labels)"
    )
    stdout = subprocess.check_output([sys.executable, "-c", script, "model", GENRE / "test.txt"], text=True)
    assert stdout.split() == expected.labels


def test_repeated_test_line_gets_a_repeated_prediction():
    first, second = list(read_labels(GENRE, "truth.txt"))[::9]
    predictions = mirex_submit.train_test(GENRE / "train.txt", [first, second, first])
    assert predictions.paths == [first, second, first]
    assert predictions.probabilities[0] == pytest.approx(predictions.probabilities[2], abs=1e-5)


def test_duplicates_and_excerpts_of_training_clips_are_reported(caplog):
    first, second, *_ = read_labels(GENRE, "train.txt")
    samples, sample_rate = soundfile.read(first)
    soundfile.write("quiet.mp3", samples / 3, sample_rate)
    soundfile.write("trimmed.wav", soundfile.read(second)[0][sample_rate:], sample_rate)
    mirex_submit.train_test(
        GENRE / "train.txt", ["quiet.mp3", "trimmed.wav", next(iter(read_labels(GENRE, "truth.txt")))]
    )
    assert "2 of the 3 test clips" in caplog.text
    assert f"quiet.mp3 (same recording as {first})" in caplog.text


def test_review_starts_with_the_least_certain_clip_and_flags_noise():
    soundfile.write("noise.wav", np.random.default_rng(0).normal(size=5 * 22050) / 9, 22050)
    training = {path: f"={label}" for path, label in read_labels(GENRE).items()}
    test = [*read_labels(GENRE, "truth.txt"), "noise.wav"]
    predictions = mirex_submit.train_test(training, test, review="review.csv", probabilities="probabilities.csv")
    review = pd.read_csv("review.csv", index_col="path")
    assert review.probability.is_monotonic_increasing
    assert (review.probability >= review.second_probability).all()
    assert (review.nearest_training_clip[test[0]], review.distance[test[0]]) == (test[0], 0)
    assert review.index[review.unlike_training == "yes"].tolist() == ["noise.wav"]
    assert not review.label.str.startswith("=").any()
    assert pd.read_csv("probabilities.csv").iloc[:, 2:].to_numpy() == pytest.approx(predictions.probabilities, abs=1e-5)


def test_playlists_hold_each_clip_under_its_predicted_label():
    predictions = mirex_submit.train_test(GENRE / "train.txt", read_labels(GENRE, "truth.txt"), playlists="playlists")
    actual = {
        os.path.normpath(playlist.resolve().parent / line): playlist.stem
        for playlist in Path("playlists").glob("*.m3u8")
        for line in playlist.read_text().splitlines()
        if not line.startswith("#")
    }
    assert actual == dict(zip(predictions.paths, predictions.labels, strict=True))


def test_waveforms_get_the_predictions_of_their_files():
    model = mirex_submit.train(GENRE / "train.txt")
    paths = list(read_labels(GENRE, "truth.txt"))[::4]
    actual = mirex_submit.classify(model, [soundfile.read(path, dtype="float32") for path in paths])
    assert actual.probabilities == pytest.approx(mirex_submit.classify(model, paths).probabilities, abs=1e-3)
    assert list(actual.to_frame().columns) == ["label", *model.labels]


def test_excerpt_reads_the_middle_and_is_recorded_in_the_model():
    labels = read_labels(GENRE, "truth.txt")
    (outer, _), (middle, expected_label) = list(labels.items())[::9]
    outer_samples, sample_rate = soundfile.read(outer)
    middle_samples = soundfile.read(middle)[0]
    soundfile.write(
        "song.wav", np.concatenate([*[outer_samples] * 3, middle_samples, *[outer_samples] * 3]), sample_rate
    )
    seconds = len(middle_samples) / sample_rate
    model = mirex_submit.train(read_labels(GENRE))
    assert mirex_submit.classify(model, ["song.wav"]).labels == [labels[outer]]
    assert mirex_submit.classify(model, ["song.wav"], excerpt=seconds).labels == [expected_label]
    mirex_submit.train(read_labels(GENRE), "excerpt.model", excerpt=seconds)
    assert mirex_submit.classify("excerpt.model", ["song.wav"]).labels == [expected_label]


def test_segments_give_a_timeline_of_a_mix():
    labels = read_labels(GENRE)
    class_names = sorted(set(labels.values()))[::2]
    parts = [
        np.concatenate([soundfile.read(path)[0] for path in labels if labels[path] == name]) for name in class_names
    ]
    soundfile.write("mix.wav", np.concatenate(parts), 22050)
    mirex_submit.classify(mirex_submit.train(labels), ["mix.wav"], segments="timeline.csv")
    timeline = pd.read_csv("timeline.csv")
    assert list(timeline.columns) == ["path", "start_seconds", "end_seconds", "label", "probability"]
    assert timeline.label.tolist() == class_names
    assert timeline.end_seconds.tolist() == pytest.approx(np.cumsum(list(map(len, parts))) / 22050, abs=4)
    assert timeline.start_seconds.tolist() == [0, *timeline.end_seconds[:-1]]


def test_silence_gets_no_row_in_a_timeline():
    samples = soundfile.read(next(iter(read_labels(GENRE))))[0]
    soundfile.write("gap.wav", np.concatenate([samples, np.zeros(20 * 22050), samples]), 22050)
    soundfile.write("silent.wav", np.zeros(22050), 22050)
    mirex_submit.train_test(GENRE / "train.txt", ["silent.wav", "gap.wav"], system="simca", segments="timeline.csv")
    timeline = pd.read_csv("timeline.csv")
    assert set(timeline.path) == {"gap.wav"}
    assert (timeline.start_seconds.min(), timeline.end_seconds.max()) == (0, 36)
    assert not ((timeline.start_seconds < 22) & (timeline.end_seconds > 14)).any()


@pytest.mark.parametrize(
    ("training", "test", "options", "message"),
    [
        (MIDI, MIDI, {"system": "svm"}, "svm is for audio files, and these are MIDI"),
        (GENRE, GENRE, {"system": "midi-nn"}, "midi-nn is for MIDI files, and these are audio"),
        (GENRE, MIDI, {}, "audio and MIDI files are mixed"),
        (MIDI, MIDI, {"window": 30}, "--window applies only to"),
        (MIDI, MIDI, {"excerpt": 30}, "--excerpt does not apply to MIDI"),
        (GENRE, GENRE, {"melody_track": "Lead"}, "--melody-track does not apply to audio"),
        (GENRE, GENRE, {"system": ["svm", "rca"]}, "a model has one --system"),
        (GENRE, GENRE, {"system": "rca", "target_type": "multilabel"}, "rca is multiclass only"),
        (GENRE, GENRE, {"tag_separator": ";"}, "applies only to --target-type multilabel"),
        (GENRE, GENRE, {"use": "own"}, "needs --features or --embedding"),
        (MIDI, MIDI, {"segments": "timeline.csv"}, "--segments does not apply to MIDI"),
        (MIDI, MIDI, {"system": "midi-nn", "window": 30.0}, "--window is 30.0"),
        (GENRE, GENRE, {"jobs": 0}, "--jobs is 0, expected 1 or more"),
        (GENRE, GENRE, {"sytem": "svm"}, "no option 'sytem'"),
        (GENRE, GENRE, {"validation": GENRE / "train.txt"}, "Keep each clip in one list"),
    ],
)
def test_invalid_request_names_its_cause(training, test, options, message):
    with pytest.raises(UsageError, match=message):
        mirex_submit.train_test(training / "train.txt", test / "test.txt", **options)


def test_option_that_does_not_apply_is_an_error():
    with pytest.raises(UsageError, match="no option 'embedding'"):
        mirex_submit.score(GENRE / "truth.txt", GENRE / "truth.txt", embedding="nope")
    with pytest.raises(UsageError, match="--columns"):
        mirex_submit.extract(GENRE / "clips", columns="label=genre")


def test_model_rejects_another_media_type_or_system(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    mirex_submit.train(GENRE / "train.txt", "~/model")
    with pytest.raises(UsageError, match="the model is for audio files"):
        mirex_submit.classify(tmp_path / "model", MIDI / "test.txt")
    with pytest.raises(UsageError, match="the model's system is fusion"):
        mirex_submit.classify("~/model", GENRE / "test.txt", system="svm")


def test_score_takes_the_result_of_train_test():
    truth = read_labels(GENRE, "truth.txt")
    predictions = mirex_submit.train_test(GENRE / "train.txt", truth, jobs=-1)
    actual = mirex_submit.score(GENRE / "truth.txt", predictions).systems["predictions1"].accuracy.value
    assert actual == pytest.approx(np.equal(predictions.labels, list(truth.values())).mean())
