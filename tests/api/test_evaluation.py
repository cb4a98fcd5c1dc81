import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mirex_submit import duplicates, evaluate, score, train_test
from mirex_submit.api.mirex_scripts import run_task
from mirex_submit.errors import UsageError
from mirex_submit.model_selection.graph import NO_PAIRS
from mirex_submit.pipeline import evaluation_files, grouping
from tests.helpers import AUDIO_SYSTEMS, FIXTURES, GENRE, MIDI, MOOD, read_directory, read_labels, read_tsv, write_list

LABELS, ARTISTS = read_labels(MOOD), read_labels(MOOD, "groups.txt")


def evaluate_mood(outdir="out", **options):
    return evaluate(MOOD / "labels.txt", outdir, **{"groups": MOOD / "groups.txt", "system": "simca"} | options)


def test_task_run_separates_artists_and_its_files_reproduce_it():
    evaluation = run_task("mood")
    assert set(evaluation.systems) == set(AUDIO_SYSTEMS)
    assert evaluation.systems["fusion"].accuracy.value > 0.6
    folds, predictions = Path("results/mood-fixtures/folds"), Path("results/mood-fixtures/predictions")
    for number in (1, 2, 3):
        train, test = (
            {ARTISTS[row[0]] for row in read_tsv(folds / f"{name}{number}.txt")} for name in ("train", "test")
        )
        assert not train & test
    for system in ("rca-grid", "fusion"):
        train_test(folds / "train2.txt", folds / "test2.txt", "again.txt", system=system, groups=folds / "groups.txt")
        assert read_tsv("again.txt") == read_tsv(predictions / system / "fold2.txt")
    scored = score(MOOD / "labels.txt", [predictions], groups=folds / "groups.txt")
    for name, system in evaluation.systems.items():
        assert scored.systems[name].accuracy == system.accuracy


def test_results_do_not_depend_on_the_job_count():
    outputs = []
    for jobs in (1, 3):
        evaluate_mood(f"out{jobs}", system=["svm", "rca"], jobs=jobs, repeats=2)
        outputs.append(
            read_directory(f"out{jobs}") | {"report.html": "has timings", ".written.json": "has its checksum"}
        )
    assert outputs[0] == outputs[1]
    assert {"results.json", "predictions/rca/fold6.txt", "probabilities/rca/fold6.csv"} <= outputs[0].keys()
    assert json.loads(outputs[0]["results.json"])["provenance"]["options"]["repeats"] == 2


def test_duplicates_with_random_labels_do_not_leak(monkeypatch):
    originals = [*LABELS, *read_labels(GENRE)]
    random_labels = np.random.default_rng(0).permutation(np.arange(len(originals)) % 4).tolist()
    clips = dict(zip(originals, random_labels, strict=True))
    for index, path in enumerate(originals):
        samples, sample_rate = soundfile.read(path)
        soundfile.write(f"{index}.flac", 0.4 * soxr.resample(samples, sample_rate, 32000), 32000)
        clips[f"{index}.flac"] = clips[path]
    evaluation = evaluate(clips, system=["rca", "svm", "fusion"])
    assert evaluation.groups == len(evaluation.protocol.copies) == len(originals)
    assert max(system.accuracy.value for system in evaluation.systems.values()) < 0.45
    duplicates(list(clips), "duplicates.csv")
    actual_groups = pd.read_csv("duplicates.csv").groupby("group").path.agg(list).tolist()
    assert actual_groups == [[path, f"{index}.flac"] for index, path in enumerate(originals)]
    monkeypatch.setattr(grouping, "find_recording_pairs", lambda *_, **__: NO_PAIRS)
    assert evaluate(clips, system="rca").systems["rca"].accuracy.value > evaluation.systems["rca"].accuracy.value + 0.1


def test_artist_metadata_gives_groups_unless_disabled():
    clips = {}
    for index, (path, label) in enumerate(LABELS.items()):
        with soundfile.SoundFile(f"{index}.flac", "w", 22050, 1) as file:
            file.artist = "Unknown Artist" if index < 2 else ARTISTS[path].upper() if index % 2 else ARTISTS[path]
            file.write(soundfile.read(path)[0])
        clips[f"{index}.flac"] = label
    expected_count = len({ARTISTS[path] for path in list(LABELS)[2:]}) + 2
    assert evaluate(clips, system="simca").groups == expected_count
    assert evaluate(clips, system="simca", groups={"0.flac": "A", "1.flac": "A"}).groups == expected_count - 1
    evaluation = evaluate(clips, system="simca", groups="none")
    assert evaluation.groups == len(clips)
    assert "No artist filter" in evaluation.protocol.filter


def test_class_with_one_artist_is_rejected_before_extraction():
    first_label = next(iter(LABELS.values()))
    write_list("groups.txt", {path: "Solo" if label == first_label else path for path, label in LABELS.items()})
    with pytest.raises(UsageError, match=f"'{first_label}'.*'Solo'.*--groups none"):
        evaluate_mood(groups="groups.txt", scratch="new-scratch")
    assert not Path("out").exists()
    assert not Path("new-scratch").exists()


def test_unreadable_clip_counts_as_an_error_and_gets_no_label():
    Path("page.wav").write_text("<html>")
    evaluation = evaluate({"page.wav": next(iter(LABELS.values()))} | LABELS, "out", system="simca")
    system = evaluation.systems["simca"]
    assert (list(evaluation.unreadable), system.answered, system.cases) == (["page.wav"], len(LABELS), len(LABELS) + 1)
    predicted = dict(row for path in Path("out/predictions/simca").iterdir() for row in read_tsv(path))
    assert predicted.keys() == LABELS.keys()
    assert system.accuracy.value == len(predicted.items() & LABELS.items()) / (len(LABELS) + 1)


def test_given_split_is_run_unchanged_and_its_leaks_are_reported():
    train, test = (list(map(list, read_labels(MOOD, name).items())) for name in ("train.txt", "truth.txt"))
    options = {"system": "simca", "groups": MOOD / "groups.txt"}
    clean = evaluate(split=[(MOOD / "train.txt", MOOD / "truth.txt")], **options)
    assert (clean.clips, clean.protocol.notes) == (len(test), [])
    duplicate, moved = str(Path(shutil.copy(train[1][0], "copy.ogg")).resolve()), train.pop()
    test += [train[0], [duplicate, train[1][1]], moved]
    evaluation = evaluate(outdir="out", split=[(train, test)], **options)
    assert (read_tsv("out/folds/train1.txt"), read_tsv("out/folds/truth1.txt")) == (train, test)
    [leaks] = json.loads(Path("out/results.json").read_text())["protocol"]["leaks"]
    assert leaks == {
        "same_file": {train[0][0]: train[0][0]},
        "copy": {duplicate: train[1][0]},
        "group": {moved[0]: ARTISTS[moved[0]]},
    }
    assert "leaks affect 3 test clips" in evaluation.ranking()


def test_sample_rate_confound_is_measured_and_named():
    clips = {}
    for index, path in enumerate([*LABELS, *read_labels(GENRE)]):
        samples, sample_rate = soundfile.read(path)
        new_rate = (8000, sample_rate)[index % 2]
        soundfile.write(f"{index}.wav", soxr.resample(samples, sample_rate, new_rate), new_rate)
        clips[f"{index}.wav"] = "ab"[index % 2]
    assert "sample rate" in evaluate(clips, system="simca").ranking()
    unconfounded = {path: "ab"[index // 2 % 2] for index, path in enumerate(clips)}
    assert "sample rate" not in evaluate(unconfounded, system="simca").ranking()


def test_scikit_learn_estimator_is_one_more_system():
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    evaluation = evaluate_mood(system=["simca", logistic, DummyClassifier()])
    assert evaluation.systems["LogisticRegression"].accuracy.value > 0.6
    assert evaluation.systems["DummyClassifier"].accuracy.value < 0.4
    assert Path("out/probabilities/LogisticRegression/fold1.csv").exists()
    assert list(evaluate_mood(None, system={"mine": logistic}).systems) == ["mine"]


def test_estimator_without_probabilities_is_scored_when_a_class_is_not_trained():
    training = {path: label for path, label in read_labels(GENRE, "train.txt").items() if label != "baroque"}
    ridge = make_pipeline(StandardScaler(), RidgeClassifier())
    evaluation = evaluate(split=[(training, GENRE / "truth.txt")], system=ridge)
    assert evaluation.systems["RidgeClassifier"].accuracy.value >= 0.6  # at most 0.8


def test_numpy_values_are_taken_as_options():
    options = {"folds": np.int64(2), "seed": np.int32(1), "jobs": np.int64(1), "train_fractions": np.array([1.0])}
    evaluate(MIDI / "labels.txt", "out", system=np.array(["midi-bayes"]), window=[*np.arange(10, 21, 10)], **options)
    recorded = json.loads(Path("out/results.json").read_text())["provenance"]["options"]
    assert (recorded["window"], recorded["folds"], recorded["seed"]) == ([10, 20], 2, 1)


def test_learning_curve_ends_at_the_full_result():
    evaluation = evaluate(GENRE / "labels.txt", system="svm", train_fractions=[1, 0.5])
    half, full = evaluation.systems["svm"].learning_curve
    assert half.train_clip_count < full.train_clip_count == 20
    assert full.metrics["accuracy"] == evaluation.systems["svm"].accuracy


def test_rerun_removes_only_its_own_stale_files():
    evaluate_mood(system=["simca", "svm", "rca"], repeats=2)
    user_files = {"notes.txt": b"mine", "predictions/rca/notes.txt": b"mine", "folds/train6.txt": b"edited"}
    for name, content in user_files.items():
        Path("out", name).write_bytes(content)
    evaluate_mood()
    evaluate_mood("fresh")
    actual = read_directory("out")
    assert actual.keys() == read_directory("fresh").keys() | user_files.keys()
    assert user_files.items() <= actual.items()
    assert not Path("out/predictions/svm").exists()


def test_inputs_user_files_and_earlier_results_survive(monkeypatch):
    evaluate_mood()
    expected = read_directory("out")
    with pytest.raises(UsageError, match="would replace the input"):
        evaluate(outdir="out", split=[("out/folds/train3.txt", "out/folds/truth3.txt")], system="simca")
    with pytest.raises(UsageError, match="holds the results of `evaluate`"):
        score(MOOD / "labels.txt", ["out/predictions/simca"], "out")

    def raise_disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(evaluation_files, "write_predictions", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        evaluate_mood(seed=1)
    assert read_directory("out") == expected
    Path("report.html").write_text("my thesis")
    with pytest.raises(UsageError, match="would be replaced"):
        evaluate_mood(".")
    Path("out/folds/groups.txt").write_text("corrected")
    with pytest.raises(UsageError, match=r"groups\.txt would be replaced"):
        evaluate_mood()


def test_midi_windows_and_ensemble_members_are_reported():
    evaluation = evaluate(MIDI / "labels.txt", "out", system=["midi-bayes", "midi-vote"], window=[10, 20])
    runs = {(system.series, system.window) for system in evaluation.systems.values()}
    assert runs == {("midi-bayes", 10), ("midi-bayes", 20), ("midi-vote", None)}
    expected = evaluate(MIDI / "labels.txt", system="midi-bayes", window=30).systems["midi-bayes"].accuracy.value
    [member] = [item for item in evaluation.systems["midi-vote"].members if (item.name, item.window) == ("Bayes", 30)]
    assert member.accuracy == pytest.approx(expected)
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert ('id="windows"' in page, "Ensemble members" in page, "<audio" in page) == (True, True, False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(), "either LABELS"),
        (lambda: evaluate_mood(folds=1), "--folds is 1, expected 2"),
        (lambda: evaluate_mood(repeats=0), "--repeats is 0, expected 1"),
        (lambda: evaluate_mood(folds=500), "500"),
        (lambda: evaluate_mood(train_fractions=[50]), "--train-fractions is"),
        (lambda: evaluate_mood(MOOD / "labels.txt"), "is not a directory"),
        (lambda: evaluate(split=[(MOOD / "train.txt", MOOD / "test.txt")]), "no label"),
        (lambda: evaluate(split=[(MOOD / "train.txt", FIXTURES / "latin/truth.txt")]), "Use the same spelling"),
        (lambda: evaluate(split=[(MOOD / "train.txt", MOOD / "truth.txt")], repeats=2), "do not apply"),
        (lambda: run_task("polka"), "no task 'polka'"),
    ],
)
def test_invalid_call_names_its_cause(call, message):
    with pytest.raises(UsageError, match=message):
        call()
