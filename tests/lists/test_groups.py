import os

import pandas as pd
import pytest

from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.groups import assign_groups
from mirex_submit.lists.options import ListOptions

DEFAULT_OPTIONS = ListOptions()
PATHS = ["x/a.wav", "x/b.wav", "y/c.wav"]
GROUPS = ["Björk", "BJÖRK", "Can"]


def read_groups(source, other_clips=()):
    clips = read_clips(PATHS, DEFAULT_OPTIONS, labels="ignored")
    return [clip.group for clip in assign_groups(clips, source, DEFAULT_OPTIONS, other_clips)]


def test_groups_from_a_file_or_directories(write_file, tmp_path, caplog):
    content = f"path,label,artist\n{tmp_path}/x/a.wav,r,Björk\n./x/b.wav,r,BJÖRK\ny/c.wav,r,Can\nz.wav,r,Z\n"
    assert read_groups(write_file("groups.csv", content)) == GROUPS
    assert read_groups("folder") == [str(tmp_path / name) for name in "xxy"]
    assert read_groups(None) == read_groups("none") == [None] * 3
    assert not caplog.text


@pytest.mark.parametrize(
    "source",
    [
        dict(zip(PATHS, GROUPS, strict=True)),
        dict(zip(["a", "b.wav", "y/c"], GROUPS, strict=True)),
        list(zip(PATHS, GROUPS, strict=True))[::-1],
        pd.Series(GROUPS, index=PATHS)[::-1],
        pd.DataFrame({"path": PATHS, "label": "rock", "artist": GROUPS})[::-1],
        pd.Series(GROUPS),
        GROUPS,
    ],
)
def test_groups_from_python_values(source):
    assert read_groups(source) == GROUPS


def test_positional_groups_need_one_value_per_clip():
    with pytest.raises(UsageError, match="has 2 values, for 3 clips"):
        read_groups(pd.Series(["a", "b"]))


def test_groups_match_through_a_link(write_file):
    write_file("x/a.wav")
    os.symlink("x", "link")
    assert read_groups(write_file("groups.txt", "link/a.wav\tA\n")) == ["A", None, None]


def test_unmatched_clips_are_reported(write_file, caplog):
    assert read_groups(write_file("partial.txt", "x/a.wav\tA\nx/b.wav\n")) == ["A", None, None]
    assert "no group for 2 of 3 clips" in caplog.text
    with pytest.raises(UsageError, match=r"none of the clips: other.txt:1 has 'z/a.wav', whereas item 1 has 'x/a.wav'"):
        read_groups(write_file("other.txt", "z/a.wav\tA\n"))
    assert read_groups("other.txt", read_clips(["z/a.wav"], DEFAULT_OPTIONS, labels="ignored")) == [None] * 3
    assert "no group for 3 of 3 clips" in caplog.text


def test_conflicting_groups_are_rejected(write_file):
    assert read_groups(write_file("groups.txt", "x/a.wav\tBlink-182\nx/a.wav\tblink 182\n"))[0] == "Blink-182"
    with pytest.raises(UsageError, match=r"groups\.txt:2: 'x/a\.wav' has the group 'B', but 'A'"):
        read_groups(write_file("groups.txt", "x/a.wav\tA\nx/a.wav\tB\n"))
    with pytest.raises(UsageError, match=r"groups\.txt:2: 'a' matches .*, as does 'a\.wav'"):
        read_groups(write_file("groups.txt", "a.wav\tA\na\tB\n"))
