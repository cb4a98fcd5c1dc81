import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.feature_tables import read_feature_table, read_feature_tables
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.writers import write_csv

DEFAULT_OPTIONS = ListOptions()
PATHS = ["=1+1.wav", '-a, "b".wav', "'@é.wav", "two\nlines;.wav"]


def test_a_table_round_trips_exactly_without_its_labels():
    values = np.random.default_rng(0).integers(0, 2**32, (4, 500), np.uint32).view(np.float32)
    values[~np.isfinite(values)] = np.finfo(np.float32).max
    names = ("=first", *(f"x{column}" for column in range(1, 500)))
    write_csv("t.csv", ["path", "label", *names], zip(PATHS, "1212", np.asfortranarray(values), strict=True))
    table = read_feature_table("t.csv", DEFAULT_OPTIONS)
    assert table.names == names
    assert table.rows == {os.path.abspath(path): row for row, path in enumerate(PATHS)}
    assert table.values.tobytes() == values.tobytes()
    frame = pd.read_csv("t.csv")
    assert list(frame.columns[:2]) == ["path", "label"]
    assert np.array_equal(frame.iloc[:, 2:].to_numpy(np.float32), values)
    assert [clip.raw_path for clip in read_clips("t.csv", DEFAULT_OPTIONS, labels="required")] == PATHS


@pytest.mark.parametrize(
    "content",
    [
        "path;tempo;gain\na.wav;1200,5;-0,25\n",
        'path,tempo,gain\na.wav,"1200,5","−0,25"\n',
        "path;tempo;gain\na.wav;1200.5;-2.5E-1\n",
        "My features\n\nfile\ttempo\tgain\na.wav\t1200.5\t-.25\na.wav\t1200.5\t-.25\n",
        ",tempo,genre,path,gain\n0,1200.5,3,a.wav,-0.25\n",
        "name;tempo;gain\n'a.wav';1.2005e+03;-2.5e-01\n",
        ",tempo,gain\na.wav,1200.5,-0.25\n",
    ],
)
def test_table_layouts(write_file, content):
    table = read_feature_table(write_file("t.csv", content), DEFAULT_OPTIONS)
    assert table.names == ("tempo", "gain")
    assert table.values[table.rows[os.path.abspath("a.wav")]].tolist() == [1200.5, -0.25]


def test_the_column_named_as_the_label_is_not_a_feature(write_file):
    table = read_feature_table(write_file("t.csv", "path,y,x\na.wav,1,2\n"), ListOptions(columns="label=y"))
    assert table.names == ("x",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,x,y\na.wav,1,2\nb.wav,1,\n", r"t.csv:3: column 3 \('y'\) is empty"),
        ("path,x,y\na.wav,n/a,2\n", r"t.csv:2: column 2 \('x'\) contains 'n/a'"),
        ("path,x\na.wav,NaN\n", "contains 'NaN'"),
        ("path,x\na.wav,1e39\n", "contains '1e39'"),
        ('path,x\na.wav,"1,200"\n', "a fraction or thousands"),
        ("path;x;y\na.wav;1.200;0,5\n", "one kind of decimal mark"),
        ("path,x\na.wav,1,5\n", "t.csv:2: 3 cells under a header of 2"),
        ("path,x\na.wav,1\n./a.wav,2\n", "t.csv:3: './a.wav' has other values at t.csv:2"),
        ("path,x,x\na.wav,1,2\n", "several columns named 'x'"),
        ("path,label\na.wav,1\n", "has no features"),
        ("a.wav,1,2\n", "has no header"),
    ],
)
def test_invalid_tables(write_file, content, message):
    with pytest.raises(UsageError, match=message):
        read_feature_table(write_file("t.csv", content), DEFAULT_OPTIONS)


VALUES = np.arange(12, dtype=np.float32).reshape(2, 6) / 4
CLIP_PATHS = ["audio/rock/a.1.wav", "audio/pop/7.wav"]


def read_values(source, clip_paths=CLIP_PATHS):
    """Return the table, and its rows in the order of the clips. The audio files do not exist."""
    clips = read_clips(clip_paths, DEFAULT_OPTIONS, labels="ignored")
    table = read_feature_table(source, DEFAULT_OPTIONS, clips)
    return table, table.values[table.get_row_indices(clips)]


def save_table(table_format, row_names):
    frame = pd.DataFrame(VALUES, index=row_names)[::-1].add_prefix("x")
    if table_format == "csv":
        frame.rename_axis("id").to_csv("t.csv")
    elif table_format == "parquet":
        frame.to_parquet("t.parquet")
    elif table_format == "npz":
        np.savez("t.npz", paths=row_names[::-1], features=VALUES[::-1].astype(float), labels=[1, 0], sample_rate=16000)
    elif table_format == "npy":
        for row_name, vector in zip(row_names, VALUES, strict=True):
            Path("t.npy", row_name).parent.mkdir(parents=True, exist_ok=True)
            np.save(f"t.npy/{row_name}.npy", vector)
    else:
        return frame if table_format == "index" else frame.rename_axis("path").reset_index().assign(label="rock")
    return f"t.{table_format}"


@pytest.mark.parametrize("table_format", ["csv", "parquet", "npz", "npy", "index", "column"])
@pytest.mark.parametrize("row_names", [CLIP_PATHS, ["a.1.wav", "7.wav"], ["a.1", "7"], ["rock/a.1.mp3", "pop/7.mp3"]])
def test_rows_match_clips_by_path_name_or_stem(table_format, row_names):
    table, actual = read_values(save_table(table_format, row_names))
    assert actual.dtype == np.float32
    assert np.array_equal(actual, VALUES)
    assert len(set(table.block_names)) == 1


@pytest.mark.parametrize("table_format", ["csv", "npz", "npy", "index"])
def test_unmatched_and_ambiguous_rows_are_reported(table_format):
    source = save_table(table_format, ["1", "2"])
    with pytest.raises(UsageError, match=r"matches none of the clips: .* has '\d', whereas item 1 has 'audio/rock"):
        read_values(source)
    with pytest.raises(UsageError, match=r"'1' matches 2 files: .*a/1.wav, .*b/1.wav"):
        read_values(source, ["a/1.wav", "b/1.wav"])
    with pytest.raises(UsageError, match=r"no row for 1 clip: 'a/3.wav' \(item 3\)"):
        read_values(source, ["a/1.wav", "a/2.wav", "a/3.wav"])


def test_clips_that_are_ids_match_rows_with_paths():
    assert np.array_equal(read_values(save_table("npz", CLIP_PATHS), ["a.1", "7"])[1], VALUES)


def test_rows_of_other_existing_files_are_not_matched_by_name(write_file):
    write_file("other/1.wav"), write_file("other/t.csv", "path,x\n1.wav,1\n")
    with pytest.raises(UsageError, match="matches none of the clips"):
        read_values("other/t.csv", ["mine/1.wav"])


def test_blocks():
    np.savez("t.npz", paths=np.array(CLIP_PATHS, "S"), tempo=[1, 2], mfcc=VALUES[:, :2], mert=VALUES.reshape(2, 2, 3))
    table, actual = read_values("t.npz")
    assert table.block_names == ("", "mfcc", "mfcc", *["mert/layer00"] * 3, *["mert/layer01"] * 3)
    assert table.names[:4] == ("tempo", "mfcc/0", "mfcc/1", "mert/layer00/0")
    assert np.array_equal(actual, np.column_stack([[1, 2], VALUES[:, :2], VALUES]))
    layers = VALUES.reshape(2, 2, 3).tolist()
    columns = {"path": CLIP_PATHS, "a/b/c/d": [1, 2], "a/b": [3, 4], "mfcc": list(VALUES[:, :2]), "mert": layers}
    pd.DataFrame(columns).to_parquet("t.parquet")
    table, actual = read_values("t.parquet")
    assert table.block_names == ("a/b", "", "mfcc", "mfcc", *["mert/layer00"] * 3, *["mert/layer01"] * 3)
    assert np.array_equal(actual, np.column_stack([[1, 2], [3, 4], VALUES[:, :2], VALUES]))


def test_npy_frames_are_pooled():
    os.makedirs("t/model")
    np.save("t/model/a.1.npy", [[0, 10], [2, 10]])
    np.save("t/model/7.npy", [[5, 6]] * 3)
    assert read_values("t")[1].tolist() == [[1, 10, 1, 0], [5, 6, 0, 0]]
    np.save("t/model/7.npy", [[5, 6, 7]])
    with pytest.raises(UsageError, match=r"a\.1\.npy gives features of shape \(4,\), but .*7\.npy gives \(6,\)"):
        read_values("t")


def test_target_columns_are_not_features(write_file, caplog):
    options = ListOptions(target_type="regression")
    clips = read_clips({"a.wav": {"valence": 1}}, options, labels="required")
    assert read_feature_table(write_file("t.csv", "path,Valence,x\na.wav,1,2\n"), options, clips).names == ("x",)
    assert "left out Valence" in caplog.text


def test_sources_with_equal_columns_form_one_table_unless_they_conflict(write_file):
    sources = [
        write_file(f"{index}.csv", f"path,x\n{row}\n") for index, row in enumerate(["a.wav,1", "b.wav,2", "a.wav,3"])
    ]
    clips = read_clips(["b.wav", "a.wav"], DEFAULT_OPTIONS, labels="ignored")
    first, second = read_feature_tables(sources, DEFAULT_OPTIONS, clips)
    assert first.values[first.get_row_indices(clips)].tolist() == [[2], [1]]
    assert second.values.tolist() == [[3]]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"files": CLIP_PATHS, "x": VALUES}, "no array 'paths', only 'files', 'x'"),
        ({"paths": np.array(CLIP_PATHS, object), "x": VALUES}, "array of Python objects"),
        ({"paths": CLIP_PATHS, "x": VALUES.T}, r"'x' has shape \(6, 2\). Expected 2 rows"),
        ({"paths": CLIP_PATHS, "x": ["a", "b"]}, "'x' has shape .* Expected numbers"),
        (
            {"paths": CLIP_PATHS, "x": [[1, 2], [3, 1e39]]},
            "t.npz:2: 'audio/pop/7.wav' has the value inf in column 'x/1'",
        ),
        ({"paths": CLIP_PATHS}, "has no features"),
    ],
)
def test_invalid_npz(arrays, message):
    np.savez("t.npz", **arrays)
    with pytest.raises(UsageError, match=message):
        read_values("t.npz")


@pytest.mark.parametrize("name", ["t.npz", "t.parquet", "t/7.npy"])
def test_corrupt_files(write_file, name):
    write_file(name, b"PK\3\4 truncated")
    with pytest.raises(UsageError, match=f"cannot read {name}"):
        read_values(name.partition("/")[0])


def test_missing_parquet_file():
    with pytest.raises(UsageError, match=r"cannot read t\.parquet: No such file"):
        read_values("t.parquet")


def test_invalid_data_frames():
    frame = pd.DataFrame({"x": pd.array([1, None])}, index=CLIP_PATHS)
    with pytest.raises(UsageError, match="has the value nan in column 'x'"):
        read_values(frame)
    with pytest.raises(UsageError, match="the columns 'title' are not numeric"):
        read_values(frame.assign(title="One"))
    with pytest.raises(UsageError, match="cannot read DataFrame, column 'x'"):
        read_values(frame.assign(x=[[[1, 2], [3]]] * 2))
    with pytest.raises(UsageError, match="needs a column of paths"):
        read_values(pd.DataFrame(VALUES))
