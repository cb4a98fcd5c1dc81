import os
from pathlib import Path

import pytest

from mirex_submit.api.options import Options
from mirex_submit.api.output_validation import validate_output_paths
from mirex_submit.errors import UsageError


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["./train.txt"], "would replace the input .*train.txt"),
        (["soft.txt"], "would replace the input .*train.txt"),
        (["hard.txt"], "would replace the input .*train.txt"),
        (["out.txt", "music/../out.txt"], "would replace the other output out.txt"),
        (["music/song"], "music file"),
        (["new.wav"], "music file"),
        (["music"], "is a directory"),
        (["new", "new/rock.m3u8"], "is a directory"),
        (["new/"], "is a directory"),
        (["train.txt/deep/out.txt"], "is not a directory"),
    ],
)
def test_invalid_output_is_rejected(outputs, message):
    Path("train.txt").write_text("a.wav\trock")
    Path("music").mkdir()
    Path("music/song").write_bytes(b"fLaC\0")
    os.symlink("train.txt", "soft.txt")
    os.link("train.txt", "hard.txt")
    with pytest.raises(UsageError, match=message):
        validate_output_paths(outputs, ["train.txt"], Options())


def test_model_and_list_never_replace_each_other():
    Path("test.txt").write_text("a.wav\n", "utf-16")
    Path("model").write_text("mirex-submit.mdl a.wav")
    with pytest.raises(UsageError, match="would replace a list"):
        validate_output_paths(["test.txt"], [], Options(), are_models=True)
    with pytest.raises(UsageError, match="would replace a model"):
        validate_output_paths(["model"], [], Options())
    validate_output_paths(["model"], [], Options(), are_models=True)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write to any directory")
def test_output_in_a_read_only_directory_is_rejected():
    os.mkdir("locked", 0o555)
    with pytest.raises(UsageError, match="read-only"):
        validate_output_paths(["locked/new/out.txt"], [], Options())


def test_validation_writes_nothing():
    Path("old.txt").write_text("kept")
    validate_output_paths(["old.txt", "new/out.txt", os.devnull, os.devnull], ["train.txt"], Options())
    assert (os.listdir(), Path("old.txt").read_text()) == (["old.txt"], "kept")
