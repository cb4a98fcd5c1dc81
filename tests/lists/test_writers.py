"""Output formats, and reading them back."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.playlists import get_playlist_paths, write_playlist
from mirex_submit.lists.predictions import read_predictions
from mirex_submit.lists.writers import (
    format_csv,
    write_annotations,
    write_csv,
    write_mirex_tag_files,
    write_predictions,
    write_probabilities,
    write_tsv,
)

RAW_PATHS = ["a.wav", "unreadable.wav", "c, d.wav"]
CLIP_INDICES = np.array([0, 2])
NAMES = ["=pred", "split"]  # they look like a formula and like column roles
SCORES = np.array([[0.75, 0.25], [0.125, 0.375]], np.float32)
EXPECTED_SCORES = [{"=pred": 0.75, "split": 0.25}, {"=pred": 0.125, "split": 0.375}]


def read_values(path, target_type):
    return [clip.values for clip in read_predictions(path, ListOptions(target_type=target_type))]


def test_tsv_is_plain_utf8():
    write_tsv("out.txt", [('é/"Heroes", live.wav', "=rock"), ("b.wav", "pop")])
    assert Path("out.txt").read_bytes() == 'é/"Heroes", live.wav\t=rock\nb.wav\tpop\n'.encode()


@pytest.mark.parametrize(
    ("target_type", "annotations"),
    [
        ("multiclass", ["rock", "Bach, J. S."]),
        ("multilabel", [[], ["rock", "1"]]),
        ("regression", [{"y": 0.1 + 0.2, "x": 1.125}, {"y": -1e-12, "x": 3}]),
    ],
)
def test_annotations_round_trip(target_type, annotations):
    options = ListOptions(target_type=target_type)
    expected = read_clips(zip(["a.wav", "b.wav"], annotations, strict=True), options, labels="required")
    write_annotations("folds/train1.txt", expected, target_type)
    actual = read_clips("folds/train1.txt", options, labels="required")
    assert [(clip.path, clip.label, clip.values) for clip in actual] == [
        (clip.path, clip.label, clip.values) for clip in expected
    ]


def test_multiclass_predictions():
    arguments = (RAW_PATHS, NAMES, "multiclass", PredictionMatrix(CLIP_INDICES, np.array([0, 1]), SCORES))
    write_predictions("out.txt", *arguments)
    write_probabilities("out.csv", *arguments)
    assert Path("out.txt").read_text() == "a.wav\t=pred\nc, d.wav\tsplit\n"
    for path in ("out.txt", "out.csv"):
        assert [clip.label for clip in read_predictions(path, ListOptions())] == NAMES
    assert read_values("out.csv", "multiclass") == EXPECTED_SCORES


def test_multilabel_predictions():
    predictions = PredictionMatrix(CLIP_INDICES, SCORES > 0.5, SCORES)
    write_predictions("out.txt", RAW_PATHS, NAMES, "multilabel", predictions)
    assert Path("out.txt").read_text() == "a.wav\t=pred\n"
    write_predictions("out.txt", RAW_PATHS, NAMES, "multilabel", predictions, include_untagged=True)
    assert read_values("out.txt", "multilabel") == [{"=pred": 1}, {}]
    write_probabilities("out.csv", RAW_PATHS, NAMES, "multilabel", predictions)
    write_mirex_tag_files("affinity.txt", "binary.txt", RAW_PATHS, NAMES, predictions)
    assert read_values("out.csv", "multilabel") == read_values("affinity.txt", "multilabel") == EXPECTED_SCORES
    assert Path("binary.txt").read_text().startswith("a.wav\t=pred\t1\na.wav\tsplit\t0\n")
    assert read_values("binary.txt", "multilabel") == [{"=pred": 1, "split": 0}, {"=pred": 0, "split": 0}]


@pytest.mark.parametrize("names", [["0", "1"], ["tag", "label"], ["tag", "value"], ["rock"]])
def test_tag_scores_round_trip_under_any_names(names):
    scores = SCORES[:, : len(names)]
    predictions = PredictionMatrix(CLIP_INDICES, scores > 0.5, scores)
    write_probabilities("out.csv", RAW_PATHS, names, "multilabel", predictions)
    write_mirex_tag_files("affinity.txt", "binary.txt", RAW_PATHS, names, predictions)
    for path, matrix in (("out.csv", scores), ("affinity.txt", scores), ("binary.txt", predictions.values)):
        assert read_values(path, "multilabel") == [dict(zip(names, row, strict=True)) for row in matrix]


def test_regression_predictions():
    predictions = PredictionMatrix(CLIP_INDICES, SCORES, intervals=np.stack([SCORES - 1, SCORES + 1], axis=2))
    write_predictions("out.txt", RAW_PATHS, NAMES, "regression", predictions)
    assert read_values("out.txt", "regression") == EXPECTED_SCORES
    write_probabilities("out.csv", RAW_PATHS, ["x", "y"], "regression", predictions)
    expected = {"x": 0.75, "x_low": -0.25, "x_high": 1.75, "y": 0.25, "y_low": -0.75, "y_high": 1.25}
    assert list(read_values("out.csv", "regression")[0].items()) == list(expected.items())


def test_a_prediction_never_comes_from_the_directory(write_file):
    write_file("out.txt", "rock/a.wav\tpop\nrock/b.wav\n")
    assert [clip.label for clip in read_predictions("out.txt", ListOptions(label_from="folder"))] == ["pop"]
    with pytest.raises(UsageError, match=r"test\.txt:1: no prediction"):
        read_predictions(write_file("test.txt", "rock/a.wav\n"), ListOptions())


def test_a_prediction_column_precedes_the_label_column(write_file):
    write_file("out.csv", "path,label,y_pred,other\na.wav,rock,pop,jazz\n")
    assert read_predictions("out.csv", ListOptions(columns="label=label"))[0].label == "pop"
    assert read_predictions("out.csv", ListOptions(columns="prediction=other"))[0].label == "jazz"


def test_playlist_names_are_safe_and_unique():
    labels = ["Pop/Rock", "Pop_Rock", "rock", "Rock", "..", "", "CON", "-rf", "a\nb", "é", "e\u0301", "夜" * 200]
    paths = get_playlist_paths("playlists", labels)
    assert {os.path.dirname(path) for path in paths.values()} == {os.path.abspath("playlists")}
    assert [os.path.basename(paths[label]).removesuffix(".m3u8") for label in labels] == [
        *("Pop_Rock (2)", "Pop_Rock", "rock (2)", "Rock", "__", "_", "_CON", "_rf", "a_b", "é", "é (2)", "夜" * 66)
    ]


def test_playlists_round_trip(write_file):
    clip_paths = [os.path.abspath(write_file(name)) for name in ("é, #1.mp3", "two\nlines.mp3", "\udce9.mp3")]
    for label, playlist_path in get_playlist_paths("playlists", ["rock\n.mp3", "pop"]).items():
        write_playlist(playlist_path, label, [] if label == "pop" else clip_paths)
    path = Path("playlists/rock_.mp3.m3u8")
    assert path.read_text("utf-8").splitlines()[:4] == [
        "#EXTM3U",
        "#PLAYLIST:rock .mp3",
        "#EXTINF:-1,é, #1",
        clip_paths[0],
    ]
    assert [clip.path for clip in read_clips(path, ListOptions(), labels="ignored")] == clip_paths
    assert Path("playlists/pop.m3u8").read_text() == "#EXTM3U\n#PLAYLIST:pop\n"


def test_csv_escapes_formulas_but_not_numbers():
    write_csv("t.csv", ["@a"], [["=1+1", "+x", "-x", "\t=x", "-1", -2.5, np.float32(0.1), 3, None, np.nan, "a"]])
    with open("t.csv", newline="") as stream:
        assert list(csv.reader(stream)) == [
            ["'@a"],
            ["'=1+1", "'+x", "'-x", "'\t=x", "-1", "-2.5", "0.1", "3", "", "", "a"],
        ]


def test_non_ascii_csv_has_a_byte_order_mark():
    write_csv("t.csv", ["path"], [["é.wav"]])
    assert Path("t.csv").read_bytes() == format_csv([["path"], ["é.wav"]]) == "path\né.wav\n".encode("utf-8-sig")
