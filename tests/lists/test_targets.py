"""Multilabel and regression lists."""

import pytest

from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.options import ListOptions

EXPECTED_TAGS = {"a.wav": {"rock", "live"}, "b.wav": {"rock"}, "c.wav": set()}
EXPECTED_NUMBERS = {"a.wav": {"valence": 1.5, "arousal": -200.0}, "b.wav": {"valence": 0.0, "arousal": 3.25}}


def read_tags(source, **options):
    clips = read_clips(source, ListOptions(target_type="multilabel", **options), labels="required")
    return {clip.raw_path: {tag for tag, value in clip.values.items() if value} for clip in clips}


def read_numbers(source, **options):
    clips = read_clips(source, ListOptions(target_type="regression", **options), labels="required")
    return {clip.raw_path: clip.values for clip in clips}


TAG_LAYOUTS = {
    "pairs": ("a.wav\trock\nb.wav\trock\n./a.wav\tlive\nc.wav\n", {}),
    "pairs with a header": ("path,tag\na.wav,rock\na.wav,live\nb.wav,rock\nc.wav,\n", {}),
    "further cells": ("a.wav\trock\tlive\nb.wav\trock\nc.wav\t\n", {}),
    "MTG-Jamendo": (
        "TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS\n"
        "t1\ta1\tb1\ta.wav\t2.5\trock\tlive\nt2\ta1\tb1\tb.wav\t1\trock\nt3\ta2\tb2\tc.wav\t9\n",
        {},
    ),
    "numbered columns": ("path,title,tag1,tag2,tag3\na.wav,A,rock,live,\nb.wav,B,rock,,\nc.wav,C,,,\n", {}),
    "one cell": ("a.wav\trock; live\nb.wav\trock;\nc.wav\n", {"tag_separator": ";"}),
    "one quoted cell": ('path,explicit,tags\na.wav,1,"rock, live"\nb.wav,0,rock\nc.wav,0,\n', {"tag_separator": ","}),
    "pandas' lists": ("path,tags\na.wav,\"['rock', 'live']\"\nb.wav,['rock']\nc.wav,[]\n", {}),
    "numpy's arrays": ("path,tags\na.wav,\"['rock'\n 'live']\"\nb.wav,[np.str_('rock')]\nc.wav,[]\n", {}),
    "sets and tuples": ("a.wav\t{'rock', 'live'}\nb.wav\t('rock',)\nc.wav\tset()\n", {}),
    "R's vectors": ('a.wav\tc("rock", "live")\nb.wav\trock\nc.wav\n', {}),
    "row numbers": ("0,a.wav,rock,live\n1,b.wav,rock\n2,c.wav\n", {}),
    "selected columns": ("path,x,y,z\na.wav,rock,q,live\nb.wav,rock,q,\nc.wav,,q,\n", {"columns": "target=x,target=z"}),
    "indicators": ("path,rock,live,artist,split\na.wav,1,1.0,X,train\nb.wav,TRUE,,X,val\nc.wav,0,0,Y,test\n", {}),
    "selected indicators": (
        "path,rock,mono,live\na.wav,1,1,1\nb.wav,1,1,0\nc.wav,0,1,0\n",
        {"columns": ["target=rock", "target=live"]},
    ),
    "MagnaTagATune": (
        "".join(
            "\t".join(f'"{cell}"' for cell in row) + "\n"
            for row in (
                ["clip_id", "rock", "live", *(f"unused {index}" for index in range(186)), "mp3_path"],
                [1, 1, 1, *[0] * 186, "a.wav"],
                [2, 1, 0, *[0] * 186, "b.wav"],
                [6, 0, 0, *[0] * 186, "c.wav"],
            )
        ),
        {},
    ),
    "MIREX BINARY": ("a.wav\trock\t1\na.wav\tlive\t1\nb.wav\trock\t1\nb.wav\tlive\t0\nc.wav\trock\t0\n", {}),
    "BINARY with implicit ones": ("a.wav\trock\na.wav\tlive\nb.wav\trock\nb.wav\tlive\t0\nc.wav\trock\t0\n", {}),
    "BINARY with a header": ("path,tag,value\na.wav,rock,1\na.wav,live,1\nb.wav,rock,1\nc.wav,rock,0\n", {}),
    "BINARY in a wider table": (
        "path,tag,value,by\na.wav,rock,1,A\na.wav,live,1,A\nb.wav,rock,1,B\nc.wav,rock,0,A\n",
        {},
    ),
    "BINARY with a selected column": (
        "path,word,present\na.wav,rock,1\na.wav,live,1\nb.wav,rock,1\nc.wav,rock,0\n",
        {"columns": "target=word"},
    ),
}


@pytest.mark.parametrize("layout", TAG_LAYOUTS)
def test_tag_layouts(write_file, caplog, layout):
    content, options = TAG_LAYOUTS[layout]
    assert read_tags(write_file("list.txt", content), **options) == EXPECTED_TAGS
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a.wav\t0\na.wav\t1\n", {"0", "1"}),
        ("a.wav\t3\t17\nb.wav\t4\t1\nc.wav\t5\t9\n", {"3", "17"}),
        ("a.wav\trock\t1980\nb.wav\tpop\t1990\n", {"rock", "1980"}),
        ("a.wav\tFolk, World, & Country\na.wav\tPop/Rock\nb.wav\tFolk\n", {"Folk, World, & Country", "Pop/Rock"}),
        ("a.wav\t[21, 10]\nb.wav\t[21]\n", {"21", "10"}),
        ("a.wav\t[\"80's\", 'a, b', 'caf\\xe9']\n", {"80's", "a, b", "café"}),
        ("a.wav\t[unknown]\n", {"[unknown]"}),
        ("a.wav\tRock\nb.wav\trock\nc.wav\trock\n", {"rock"}),
    ],
)
def test_tag_names(write_file, content, expected):
    assert read_tags(write_file("list.txt", content))["a.wav"] == expected


@pytest.mark.parametrize("target_type", ["multilabel", "regression"])
def test_groups_and_subsets_are_not_targets(write_file, target_type):
    write_file("list.csv", "song_id,path,x,artist_id,split,y\n1,a.wav,1,1,dev,0\n")
    (clip,) = read_clips("list.csv", ListOptions(target_type=target_type), labels="required")
    assert (clip.values, clip.group, clip.subset) == ({"x": 1, "y": 0}, "1", "validation")


def test_subdirectories_are_tags(write_file):
    write_file("music/rock/a.wav")
    assert read_tags("music") == read_tags("music", label_from="folder") == {"music/rock/a.wav": {"rock"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.wav\trock; live\nb.wav\trock\n", "list.txt:1: 'rock; live' is several tags.*--tag-separator ';'"),
        ("a.wav\trock, live\nb.wav\trock, slow\n", "--tag-separator ','"),
        ("path,rock,live\na.wav,1,0\nb.wav,0,1\nc.wav,2,0\n", r"list.txt:4: column 2 \('rock'\) contains '2'"),
        ("path,rock,live\na.wav,0.9,0.2\n", "Expected 0 or 1.*--target-type regression"),
        ("a.wav\trock\t0.9\na.wav\tpop\t0.1\n", "list.txt:1: column 3 contains '0.9'"),
        ("a.wav\t1\t0\nb.wav\t0\t1\n", "0/1 columns but no header"),
        ("a.wav\trock\t1\na.wav\trock\t0\n", "list.txt:2: 'a.wav' has the 'rock' value"),
        ("a.wav\trock\t1\na.wav\tpop\t\n", "list.txt:2: column 3 is empty"),
        ("path,rock,rock\na.wav,1,0\n", "several columns named 'rock'"),
        ("path,title,notes\na.wav,A,B\n", "could be in any of the columns 'title', 'notes'"),
        ("a.wav\t{'rock': 1, 'pop': 0}\n", "list.txt:1: .* is a dict. Make one 0/1 column"),
        ("a.wav\t#N/A\n", "marks a missing value"),
        ("path,tags\na.wav,\n", "no clip has a tag"),
        ("a.wav\nb.wav\n", "no tag after 'a.wav'"),
    ],
)
def test_invalid_tag_lists(write_file, content, message):
    with pytest.raises(UsageError, match=message):
        read_tags(write_file("list.txt", content))


@pytest.mark.parametrize("rows", ["a.wav,x,\nb.wav,,x\n", "a.wav,1,-1\nb.wav,-1,-1\nc.wav,-1,1\n"])
def test_marks_other_than_0_and_1_do_not_become_tags(write_file, rows):
    with pytest.raises(UsageError, match=r"'rock', 'pop' contain only .* Write 1"):
        read_tags(write_file("list.csv", f"path,rock,pop\n{rows}"), columns="target=rock,target=pop")


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("path\tvalence\tarousal\na.wav\t1.5\t-2e2\nb.wav\t0\t3.25\n", None),
        ('"valence"\t"arousal"\n"a.wav"\t1.5\t-200\n"b.wav"\t0\t3.25\n', None),
        ("Datei;valence;arousal\na.wav;1,5;−200\nb.wav;0;3,25\n", None),
        (",title,valence,path,arousal\n0,A,1.5,a.wav,-200\n1,B,0,b.wav,3.25\n", None),
        ("path,arousal,year,valence\na.wav,-200,1999,1.5\nb.wav,3.25,,0\n", ["target=valence", "target=arousal"]),
    ],
)
def test_regression_layouts(write_file, content, columns):
    actual = read_numbers(write_file("list.txt", content), columns=columns)
    assert actual == EXPECTED_NUMBERS
    assert list(actual["a.wav"]) == ["valence", "arousal"]


def test_row_numbers_and_titles_are_not_targets(write_file):
    write_file("list.csv", "X,path,title,tempo\n1,a.wav,1999,90\n2,b.wav,One,80\n3,c.wav,Two,70\n")
    assert read_numbers("list.csv")["a.wav"] == {"tempo": 90}


def test_targets_without_a_header_are_numbered(write_file):
    assert read_numbers(write_file("list.txt", "a.wav\t120\n")) == {"a.wav": {"target": 120}}
    assert read_numbers(write_file("list.txt", "a.wav\t1\t2\n")) == {"a.wav": {"target1": 1, "target2": 2}}


def test_rows_with_an_empty_target_are_left_out(write_file, caplog):
    actual = read_numbers(write_file("list.csv", "path,x,y\na.wav,,1\nb.wav,1,2\nc.wav,NaN,1\nd.wav,1\n"))
    assert [(path, list(values.items())) for path, values in actual.items()] == [("b.wav", [("x", 1), ("y", 2)])]
    assert "left out 3 clips with an empty target: list.csv:2, list.csv:4, list.csv:5" in caplog.text


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("path,x\na.wav,1\nb.wav,high\n", None, r"list.txt:3: column 2 \('x'\) contains 'high'"),
        ("path;x;y\na.wav;1;1.200,5\n", None, r"column 3 \('y'\) contains '1.200,5'"),
        ("path,x\na.wav,1_2\nb.wav,2\n", None, "contains '1_2'"),
        ("path,x\na.wav,inf\n", None, "Expected a finite number"),
        ("a.wav\trock\n", None, "column 2 contains 'rock'"),
        ("path\tx\na.wav\t1,200\n", None, "a fraction or thousands"),
        ("path,x\na.wav,1\na.wav,2\n", None, "'a.wav' has the 'x' value '2.0', but '1.0'"),
        ("path,x\na.wav,1\n", "target=y", "has no column 'y'"),
        ("path,x,y\na.wav,1,\nb.wav,2,\n", "target=x,target=y", "column 'y' has no values"),
        ("path,x,y\na.wav,1,\nb.wav,,2\n", None, "no clip has a value for every target"),
        ("a.wav\n", None, "no target value after 'a.wav'"),
    ],
)
def test_invalid_regression_lists(write_file, content, columns, message):
    with pytest.raises(UsageError, match=message):
        read_numbers(write_file("list.txt", content), columns=columns)


@pytest.mark.parametrize("columns", [None, "target=valence,target=arousal"])
def test_the_target_type_is_never_inferred(write_file, columns):
    write_file("list.csv", "path,valence,arousal\na.wav,1,2\n")
    with pytest.raises(UsageError, match="--target-type multilabel or regression"):
        read_clips("list.csv", ListOptions(columns=columns), labels="required")
