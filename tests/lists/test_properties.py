import contextlib
import csv
import io
import subprocess
import sys

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.feature_tables import read_feature_table
from mirex_submit.lists.hierarchy import read_hierarchy
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.predictions import read_predictions
from mirex_submit.lists.writers import write_csv, write_tsv

DEFAULT_OPTIONS = ListOptions()
seeded_settings = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))

FILE_STEMS = st.text("aé夜1 ,;|\"'=-.\t\n", max_size=8).map(str.strip)
LABELS = st.sampled_from(["rock", "forró", "Bach, J. S.", '12"', "-1", "=x", "audio"])
PAIR_LISTS = st.lists(st.tuples(FILE_STEMS, LABELS), min_size=1, max_size=6).map(
    lambda pairs: [(f"{name}_{number}.wav", label) for number, (name, label) in enumerate(pairs)]
)
TOKENS = [
    "a.wav",
    "b.wav",
    "path",
    "label",
    "split",
    "test",
    "0",
    "1",
    "1,5",
    "rock",
    "é",
    "~",
    "../",
    "\\",
    *"\t,;|\"'# \n\n\n\r\0",
]
ARBITRARY_BYTES = st.binary(max_size=40) | st.lists(st.sampled_from(TOKENS), max_size=25).map(
    lambda tokens: "".join(tokens).encode()
)


def read_pairs(name):
    return [(clip.raw_path, clip.label) for clip in read_clips(name, DEFAULT_OPTIONS, labels="required")]


@seeded_settings
@given(PAIR_LISTS, st.sampled_from("\t,;"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.booleans())
@example([("two\nlines.wav", "rock")], ",", csv.QUOTE_MINIMAL, False)
def test_csv_module_output_is_read(write_file, clips, delimiter, quoting, header):
    clips = [
        (path.replace("'", "").strip(), label) for path, label in clips
    ]  # an apostrophe may be an escape or a quote
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter, quoting=quoting).writerows([("path", "label")] * header + clips)
    assert read_pairs(write_file("list.csv", saved.getvalue(), "utf-16")) == clips


@seeded_settings
@given(PAIR_LISTS)
@example([("two\nlines.wav", "=x")])
def test_written_lists_round_trip(clips):
    write_tsv("out.txt", clips)
    write_csv("out.csv", ["path", "label"], clips)
    assert read_pairs("out.txt") == read_pairs("out.csv") == clips


@settings(seeded_settings, max_examples=500)
@given(ARBITRARY_BYTES)
def test_any_bytes_give_a_result_or_a_usage_error(write_file, content):
    write_file("list.txt", content)
    with contextlib.suppress(UsageError):
        assert all(
            clip.label and clip.path.startswith("/")
            for clip in read_clips("list.txt", DEFAULT_OPTIONS, labels="required")
        )
    with contextlib.suppress(UsageError):
        assert read_clips("list.txt", DEFAULT_OPTIONS, labels="ignored")
    for target_type in ("multilabel", "regression"):
        options = ListOptions(target_type=target_type)
        with contextlib.suppress(UsageError):
            assert any(clip.values for clip in read_clips("list.txt", options, labels="required"))
        with contextlib.suppress(UsageError):
            assert read_predictions("list.txt", options)
    with contextlib.suppress(UsageError):
        assert read_feature_table("list.txt", DEFAULT_OPTIONS).values.size
    with contextlib.suppress(UsageError):
        assert read_hierarchy("list.txt")


def test_reading_a_list_imports_neither_numpy_nor_pandas(write_file):
    code = """
import sys
from mirex_submit.lists import clips, feature_tables, groups, hierarchy, playlists, predictions, writers
from mirex_submit.lists.options import ListOptions
for target_type in ("multiclass", "multilabel", "regression"):
    options = ListOptions(target_type=target_type)
    groups.assign_groups(clips.read_clips("list.txt", options, labels="required"), "list.txt", options)
assert not {"numpy", "pandas"} & sys.modules.keys()
"""
    write_file("list.txt", "a.wav\t3\n")
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
