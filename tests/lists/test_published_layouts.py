"""The table of published label files in docs/lists.md: each row's options, on one clip in that file's layout."""

import re
import shlex

import pytest

from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.options import ListOptions
from tests.helpers import PROJECT_ROOT

# By dataset: the label file's content, the music file, and the expected annotation and group.
LAYOUTS = {
    "MTG-Jamendo": (
        "TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS\r\nt_1\ta_1\tb_1\t01/1.mp3\t2.5\tgenre---a\tgenre---b\r\n",
        "01/1.mp3",
        ({"genre---a": 1, "genre---b": 1}, "a_1"),
    ),
    "MagnaTagATune": (
        '"clip_id"\t"no voice"\t"singer"\t"mp3_path"\n"2"\t"0"\t"1"\t"f/a-0-29.mp3"\n',
        "f/a-0-29.mp3",
        ({"no voice": 0, "singer": 1}, None),
    ),
    "DEAM": (
        "song_id, valence_mean, valence_std, arousal_mean, arousal_std\n2,3.1,0.9,3,0.6\n",
        "audio/2.mp3",
        ({"valence_mean": 3.1, "arousal_mean": 3}, None),
    ),
    "EMOPIA": ("ID,4Q,annotator\nQ1_a-b_0,1,A\n", "midis/Q1_a-b_0.mid", ("1", None)),
    "MusicNet": (
        '"id","composer","ensemble","transcriber","seconds"\n"17","Bach","Solo Piano","http://example.com.au","44"\n',
        "train_data/17.wav",
        ("Bach", None),
    ),
    "MAESTRO": (
        "canonical_composer,canonical_title,split,midi_filename,audio_filename\nBerg,Op. 1,train,18/a.midi,18/a.wav\n",
        "18/a.wav",
        ("Berg", None),
    ),
    "UrbanSound8K": (
        "slice_file_name,fsID,start,end,salience,fold,classID,class\n9-3-0-0.wav,9,0.0,0.3,1,5,3,dog_bark\n",
        "audio/fold5/9-3-0-0.wav",
        ("dog_bark", "9"),
    ),
}


@pytest.mark.parametrize("dataset", LAYOUTS)
def test_documented_options_read_the_layout(write_file, tmp_path, dataset):
    content, music_path, expected = LAYOUTS[dataset]
    write_file(f"music/{music_path}")
    page = (PROJECT_ROOT / "docs/lists.md").read_text(encoding="utf-8")
    arguments = shlex.split(re.search(rf"^\| {dataset} \| .*? \| (?:`(.*?)`)?", page, re.MULTILINE)[1] or "")
    options = {name[2:].replace("-", "_"): value for name, value in zip(arguments[::2], arguments[1::2], strict=True)}
    (clip,) = read_clips(write_file("labels.csv", content), ListOptions(root="music", **options), labels="required")
    assert clip.path == str(tmp_path / "music" / music_path)
    assert (clip.label or clip.values, clip.group) == expected
