import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mirex_submit.datatypes.clips import Waveform
from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.options import ListOptions

PATHS = ["a.wav", "b.wav"]
SAMPLES = np.linspace(-1, 1, 100, dtype=np.float32)


def read_annotations(source, target_type="multiclass", labels="required", **options):
    clips = read_clips(source, ListOptions(target_type=target_type, **options), labels=labels)
    return {clip.raw_path: clip.label if target_type == "multiclass" else clip.values for clip in clips}


@pytest.mark.parametrize(
    "source",
    [
        [Path("a.wav"), "b.wav"],
        np.array([["a.wav"], ["b.wav"]]),
        pd.Series(PATHS),
        pd.Series(PATHS, index=["first", "second"]),
        pd.DataFrame({"title": ["A", "B"], "file": map(Path, PATHS)}),
        pd.DataFrame(index=PATHS),
    ],
)
def test_paths(source):
    assert read_annotations(source, labels="ignored") == dict.fromkeys(PATHS)


@pytest.mark.parametrize(
    "source",
    [
        [("a.wav", 0), ("b.wav", 1)],
        {"a.wav": np.int64(0), "b.wav": "1"},
        pd.Series([0, 1], index=PATHS),
        pd.DataFrame({"path": PATHS, "year": 1999, "label": [0.0, 1.0]}, index=[7, 3]),
        pd.DataFrame({"genre": pd.Categorical([0, 1])}, index=PATHS),
        pd.DataFrame([["a.wav", 0], ["b.wav", 1]]),
    ],
)
def test_labels(source):
    assert read_annotations(source) == {"a.wav": "0", "b.wav": "1"}


def test_data_frame_columns():
    frame = pd.DataFrame({"path": PATHS, "genre": "rock", "mood": "sad", "artist": ["Can", None], "split": "test"})
    clips = read_clips(frame, ListOptions(columns="label=mood"), labels="required")
    assert [(clip.label, clip.group, clip.subset) for clip in clips] == [("sad", "Can", "test"), ("sad", None, "test")]


@pytest.mark.parametrize(
    "source",
    [
        {"a.wav": ["rock", "a'b"], "b.wav": []},
        {"a.wav": "rock| a'b", "b.wav": None},
        {"a.wav": {"rock": True, "a'b": 1}, "b.wav": {"rock": 0}},
        [("a.wav", "rock"), ("b.wav", np.nan), ("a.wav", "a'b")],
        pd.Series([{"rock", "a'b"}, set()], index=PATHS),
        pd.DataFrame({"path": PATHS, "tags": [np.array(["rock", "a'b"]), []]}),
        pd.DataFrame({"rock": [True, False], "a'b": [1, np.nan]}, index=PATHS),
    ],
)
def test_tags(source):
    annotations = read_annotations(source, "multilabel", tag_separator="|")
    assert [{tag for tag in values if values[tag]} for values in annotations.values()] == [{"rock", "a'b"}, set()]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"a.wav": 0.1 + 0.2, "b.wav": np.nan}, {"target": 0.1 + 0.2}),
        ({"a.wav": np.array([1, 2])}, {"target1": 1, "target2": 2}),
        ({"a.wav": {"x": 1, "y": 2}, "b.wav": {"x": 1}}, {"x": 1, "y": 2}),
        (pd.Series([0.5, None], index=PATHS, name="valence"), {"valence": 0.5}),
        (pd.DataFrame({"path": PATHS, "x": [1.125, 2], "y": [1e-9, None]}), {"x": 1.125, "y": 1e-9}),
    ],
)
def test_numeric_targets(source, expected):
    assert read_annotations(source, "regression") == {"a.wav": expected}


@pytest.mark.parametrize(
    ("source", "target_type", "message"),
    [
        ([], "multiclass", "is empty"),
        (None, "multiclass", "is not a list of clips"),
        ([3], "multiclass", "item 1: 3 is not a clip"),
        ({"a.wav": pd.NA}, "multiclass", "no label"),
        ({"a.wav": ["blues", "x"]}, "multiclass", "is the collection.*--target-type"),
        (
            pd.DataFrame({"path": ["a.wav"], "label": [["blues", "x"]]}),
            "multiclass",
            "is the collection.*--target-type",
        ),
        ({"a.wav": [0, 1, 1]}, "multilabel", "0/1 values without tag names"),
        ({"a.wav": np.array([False, True])}, "multilabel", "0/1 values without tag names"),
        ({"a.wav": {"rock": 0.5}}, "multilabel", "Expected 0 or 1"),
        ({"a.wav": "high"}, "regression", "Expected a finite number"),
        ([SAMPLES], "multiclass", r"Expected a path or a \(samples, sample_rate\) pair"),
        ([(SAMPLES, 0)], "multiclass", "invalid sample rate 0"),
        ([(np.zeros((100, 100)), 8000)], "multiclass", "at most 64 channels"),
    ],
)
def test_invalid_values(source, target_type, message):
    with pytest.raises(UsageError, match=message):
        read_annotations(source, target_type)


def test_waveforms_are_identified_by_content():
    items = [((SAMPLES, 8000), "a"), (Waveform(SAMPLES, 16000), "b"), ((SAMPLES[::-1], 8000), "c"), ("d.wav", "d")]
    clips = read_clips(items, ListOptions(), labels="required")
    assert [clip.label for clip in clips] == list("abcd")
    assert len({clip.path for clip in clips}) == len({clip.raw_path for clip in clips}) == 4
    assert clips[1].source.sample_rate == 16000
    (single_clip,) = read_clips((SAMPLES[::-1].astype(float), 8000), ListOptions(), labels="ignored")
    assert single_clip.path == clips[2].path
    assert np.array_equal(single_clip.waveform.samples, SAMPLES[::-1])


def test_pcm_frames_are_converted_to_float_channels():
    frames = np.array([[-32768, 0], [16384, 0], [0, 8192]], np.int16)
    (clip,) = read_clips([(frames, 8000)], ListOptions(), labels="ignored")
    assert clip.waveform.samples.tolist() == [[-1, 0.5, 0], [0, 0, 0.25]]


def test_data_frame_cells_may_be_bytes_and_contain_missing_values():
    frame = pd.DataFrame({"path": [b"a.wav"], "tags": [[b"rock", None, np.nan]]})
    (clip,) = read_clips(frame, ListOptions(target_type="multilabel"), labels="required")
    assert (clip.raw_path, clip.values) == ("a.wav", {"rock": 1})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"path": ["a.wav"], "tags": [{"rock": 1, "pop": 0}]}), "is a dict"),
        (pd.DataFrame({"path": ["a\0/../b.wav"], "tags": ["rock"]}), "no path in column 1"),
        (io.StringIO("a.wav\trock\n"), "is not a list of clips"),
    ],
)
def test_values_that_would_be_misread_are_rejected(source, message):
    with pytest.raises(UsageError, match=message):
        read_clips(source, ListOptions(target_type="multilabel"), labels="required")
