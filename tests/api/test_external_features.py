from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mirex_submit
from mirex_submit.errors import UsageError
from tests.helpers import GENRE, read_labels

LABELS = read_labels(GENRE)


def make_frame(paths, class_indices, *, signal=3.0, seed=0):
    values = np.random.default_rng(seed).normal(size=(len(paths), 4)) + signal * np.asarray(class_indices)[:, None]
    return pd.DataFrame(values, pd.Index(paths, name="path"), list("abcd"))


def test_exported_features_give_the_builtin_result():
    lists = read_labels(GENRE, "train.txt"), read_labels(GENRE, "truth.txt")
    mirex_submit.export(LABELS, "table.csv", system="svm")
    actual = mirex_submit.train_test(*lists, system="svm", features="table.csv", use="own")
    assert actual.probabilities == pytest.approx(mirex_submit.train_test(*lists, system="svm").probabilities)


@pytest.mark.parametrize("system", ["fusion", "rca", "simca"])
def test_saved_model_reads_its_columns_from_another_table(system):
    labels = {path: "ab"[index % 2] for index, path in enumerate(LABELS)}
    frame = make_frame(list(labels), np.arange(30) % 2, signal=6)
    frame[:20].to_csv("old.csv")
    frame[20:][list("dcba")].to_csv("new.csv")
    training, test = dict(list(labels.items())[:20]), list(labels)[20:]
    model = mirex_submit.train(training, system=system, features="old.csv", use="own")
    assert mirex_submit.classify(model, test, features="new.csv").labels == [labels[path] for path in test]
    with pytest.raises(UsageError, match="Pass their table to --features"):
        mirex_submit.classify(model, test)
    with pytest.raises(UsageError, match="matches none of the clips"):
        mirex_submit.classify(model, test, features="old.csv")


def test_model_reads_its_columns_from_another_file_format():
    paths, class_indices = list(LABELS), np.arange(len(LABELS)) % 2
    values = make_frame(paths, class_indices).to_numpy()
    np.savez("table.npz", paths=paths, first=values[:, :2], second=values[:, 2:])
    pd.DataFrame(values, paths, ["first/0", "first/1", "second/0", "second/1"]).to_csv("table.csv", index_label="path")
    model = mirex_submit.train(dict(zip(paths, class_indices, strict=True)), features="table.npz", use="own")
    expected = mirex_submit.classify(model, paths, features="table.npz").probabilities
    assert mirex_submit.classify(model, paths, features="table.csv").probabilities == pytest.approx(expected)


def test_classify_with_a_table_finds_clips_by_name():
    frame = make_frame(list(LABELS), np.zeros(len(LABELS)))
    model = mirex_submit.train(LABELS, system="simca", features=frame)
    names = [Path(path).name for path in LABELS]
    assert mirex_submit.classify(model, names, features=frame, root=GENRE).paths == names


def test_use_own_needs_no_audio_and_each_ranks_every_source():
    paths, class_indices = [f"/absent/{index}.wav" for index in range(60)], np.arange(60) % 2
    labels = dict(zip(paths, class_indices.tolist(), strict=True))
    np.savez("informative.npz", paths=paths, layer=make_frame(paths, class_indices).to_numpy())
    make_frame(paths, class_indices, signal=0, seed=1).to_parquet("noise.parquet")
    sources = ["informative.npz", "noise.parquet"]
    evaluation = mirex_submit.evaluate(labels, "out", features=sources, use=["own", "each"])
    accuracies = {name: system.accuracy.value for name, system in evaluation.systems.items()}
    assert accuracies.keys() == {"fusion-own-only", "fusion-informative-only", "fusion-noise-only"}
    assert accuracies["fusion-informative-only"] > 0.9 > 0.7 > accuracies["fusion-noise-only"]
    assert not evaluation.unreadable
    assert "Duplicates were not checked" in evaluation.ranking()
    model = mirex_submit.train(labels, features=sources, use="own")
    assert mirex_submit.classify(model, paths, features=sources).labels == list(map(str, class_indices))


def test_use_own_still_finds_duplicates_among_the_files_that_exist():
    labels = LABELS | {"/absent/0.wav": "rock"}
    frame = make_frame(list(labels), np.zeros(len(labels)))
    evaluation = mirex_submit.evaluate(labels, features=frame, use="own", system="svm")
    assert evaluation.systems["svm"].answered == len(labels)
    assert "External features only" in evaluation.systems["svm"].description
    assert "not checked for 1 clip" in evaluation.ranking()


@pytest.mark.parametrize("column", ["row", "y"])
@pytest.mark.parametrize("function", [mirex_submit.evaluate, mirex_submit.train, mirex_submit.train_test])
def test_row_index_or_copy_of_the_labels_is_rejected_by_name(function, column):
    values = np.arange(30) if column == "row" else np.unique(list(LABELS.values()), return_inverse=True)[1]
    frame = make_frame(list(LABELS), np.zeros(30)).assign(**{column: values})
    arguments = [LABELS, list(LABELS)] if function is mirex_submit.train_test else [LABELS]
    with pytest.raises(UsageError, match=f"the column '{column}'"):
        function(*arguments, features=frame)
