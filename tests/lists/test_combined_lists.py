"""Labels from metadata, and several lists as one source."""

import os

import pytest

from mirex_submit.errors import UsageError
from mirex_submit.lists.clips import CombinedLists, read_clips
from mirex_submit.lists.options import ListOptions

METADATA = {
    "a.mp3": {"genre": ["Rock"], "bpm": ["120"]},
    "b.mp3": {"genre": ["Pop"], "bpm": ["fast"]},
    "c.mp3": {},
    "d.mp3": {"genre": ["Rock", "Live"]},
    "e.mp3": {"genre": ["Rock; Pop"]},
}
REVIEW_HEADER = "path,label,probability,second_label,nearest_training_clip,nearest_label\n"


@pytest.fixture(autouse=True)
def create_library(write_file):
    for name in METADATA:
        write_file(f"library/album/{name}")


def read_annotations(source, label_from="tag:genre", labels="required", **options):
    def read_metadata_field(path, name):
        return METADATA[os.path.basename(path)].get(name, [])

    options = ListOptions(label_from=label_from, read_metadata_field=read_metadata_field, **options)
    return {
        os.path.basename(clip.path): clip.label or clip.values for clip in read_clips(source, options, labels=labels)
    }


def test_files_without_one_label_are_left_out_and_counted(caplog):
    assert read_annotations("library") == {"a.mp3": "Rock", "b.mp3": "Pop"}
    assert "left out 3 of 5 files" in caplog.text
    assert "ignored the 'genre' tag of 2 files" in caplog.text
    assert read_annotations("library", labels="optional")["c.mp3"] is None


def test_multi_valued_and_numeric_fields():
    actual = read_annotations("library", target_type="multilabel", tag_separator=";")
    assert [list(tags) for tags in actual.values()] == [["Rock"], ["Pop"], ["Rock", "Live"], ["Rock", "Pop"]]
    assert read_annotations("library", "tag:bpm", target_type="regression") == {"a.mp3": {"bpm": 120}}


@pytest.mark.parametrize(
    ("label_from", "message"), [("tag:mood", "no file has a usable 'mood' tag"), ("tag:", "invalid")]
)
def test_invalid_fields(label_from, message):
    with pytest.raises(UsageError, match=message):
        read_annotations("library", label_from)


@pytest.mark.parametrize("combine", [CombinedLists, list])
def test_a_review_file_overrides_the_tags(write_file, caplog, combine):
    rows = "".join(f"library/album/{name},Jazz,0.4,Pop,library/album/a.mp3,Rock\n" for name in ("b.mp3", "c.mp3"))
    write_file("review.csv", REVIEW_HEADER + rows)
    assert read_annotations(combine(["library", "review.csv"])) == {"a.mp3": "Rock", "b.mp3": "Jazz", "c.mp3": "Jazz"}
    assert "left out 2 of 5 files" in caplog.text
    assert read_annotations(combine(["review.csv", "library"])) == {"a.mp3": "Rock", "b.mp3": "Pop", "c.mp3": "Jazz"}


def test_a_review_file_replaces_all_tags_of_a_clip(write_file):
    write_file("tags.csv", "file,styles,by\na.mp3,Rock/Live,Can\nb.mp3,Pop,X\n")
    write_file("review.csv", REVIEW_HEADER + "a.mp3,Jazz; Live,0.4\nb.mp3,,0.1\n")
    options = ListOptions(target_type="multilabel", tag_separator="/", columns="path=file,target=styles,group=by")
    clips = read_clips(["tags.csv", "review.csv"], options, labels="required")
    assert [(list(clip.values), clip.group) for clip in clips] == [(["Jazz", "Live"], "Can"), ([], "X")]


def test_a_later_list_may_remove_every_tag(write_file):
    sources = [{"a.mp3": ["Rock"], "b.mp3": ["Pop"]}, write_file("review.csv", REVIEW_HEADER + "b.mp3,,0.1\n")]
    assert read_annotations(sources, None, target_type="multilabel") == {"a.mp3": {"Rock": 1}, "b.mp3": {}}


def test_later_lists_give_the_targets_of_the_first(write_file):
    write_file("first.csv", "path,x\na.mp3,1\nb.mp3,2\n"), write_file("second.csv", "path,x_low,x\nb.mp3,0,5\n")
    actual = read_annotations(["first.csv", "second.csv"], None, target_type="regression")
    assert actual == {"a.mp3": {"x": 1}, "b.mp3": {"x": 5}}


def test_label_from_applies_to_a_list_without_labels(write_file):
    write_file("paths.txt", "library/album/a.mp3\n")
    assert read_annotations(["paths.txt", {"library/album/c.mp3": "Jazz"}]) == {"a.mp3": "Rock", "c.mp3": "Jazz"}
