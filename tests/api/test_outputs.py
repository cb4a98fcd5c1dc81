"""No output destroys a file that the user wrote."""

import shutil
from pathlib import Path

import pytest

import mirex_submit
from mirex_submit.errors import UsageError
from tests.helpers import GENRE, get_exit_status, read_directory, read_labels, read_tsv, write_list


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_list("train.txt", read_labels(GENRE, "train.txt"))
    write_list("test.txt", list(read_labels(GENRE, "truth.txt")))
    return mirex_submit.train("train.txt", "my.model", system="simca")


@pytest.mark.parametrize(
    "argv",
    [
        "train-test train.txt test.txt out.txt --review=~/train.txt",
        "train-test ~/train.txt test.txt out.txt --probabilities=train.txt",
        "train-test train.txt test.txt ./missing/../train.txt",
        "classify my.model test.txt ~/my.model",
        "classify my.model test.txt train.txt",
        "classify my.model test.txt out.txt --segments=~/test.txt",
        "classify my.model test.txt playlists/rock.m3u8 --playlists playlists",
        "train-test train.txt test.txt playlists/rock.m3u8 --playlists playlists",
        "train train.txt ~/test.txt",
        "export train.txt ~/train.txt",
        "duplicates train.txt ~/train.txt",
    ],
)
def test_output_that_is_an_input_is_rejected(argv, model, capsys):
    expected = {name: Path(name).read_bytes() for name in ("train.txt", "test.txt", "my.model")}
    assert get_exit_status(*argv.split()) == 2
    assert "would replace" in capsys.readouterr().err
    assert {name: Path(name).read_bytes() for name in expected} == expected


@pytest.mark.parametrize(
    "argv",
    [
        "classify my.model test.txt notes.txt",
        "classify my.model test.txt out.txt --review notes.txt",
        "train-test train.txt test.txt out.txt --probabilities ~/notes.txt --system simca",
        "export test.txt notes.txt",
        "duplicates test.txt notes.txt",
        "train train.txt notes.txt --system simca",
    ],
)
def test_any_other_file_is_backed_up_and_reported_even_when_quiet(argv, model, capsys):
    Path("notes.txt").write_text("first")
    Path("notes.txt.bak").write_text("older backup")
    assert get_exit_status(*argv.split(), "--quiet") == 0
    assert "notes.txt.bak2" in capsys.readouterr().err
    assert (Path("notes.txt.bak").read_text(), Path("notes.txt.bak2").read_text()) == ("older backup", "first")


def test_rerun_replaces_an_earlier_output_unless_it_was_edited(model):
    mirex_submit.classify(model, "test.txt", "out.txt")
    mirex_submit.classify(model, GENRE / "extract.txt", "out.txt")
    assert not list(Path().glob("*.bak*"))
    corrected = Path("out.txt").read_text().replace("\tblues", "\tjazz")
    Path("out.txt").write_text(corrected)
    mirex_submit.classify(model, "test.txt", "out.txt")
    assert Path("out.txt.bak").read_text() == corrected


def test_ground_truth_that_equals_the_predictions_stays_protected(model):
    mirex_submit.classify(model, "test.txt", "out.txt")
    expected = read_tsv(write_list("truth.txt", dict(read_tsv("out.txt"))))
    mirex_submit.classify(model, "test.txt", "truth.txt")
    mirex_submit.classify(model, GENRE / "extract.txt", "truth.txt")
    assert read_tsv("truth.txt.bak") == expected


def test_playlist_that_the_user_wrote_is_backed_up(model):
    Path("playlists").mkdir()
    Path("playlists/rock.m3u8").write_text("#EXTM3U\nmine.mp3\n")
    mirex_submit.classify(model, "test.txt", playlists="playlists")
    assert Path("playlists/rock.m3u8.bak").read_text() == "#EXTM3U\nmine.mp3\n"


def test_failed_run_keeps_the_earlier_output(model):
    write_list("out.txt", {"a.wav": "rock"})
    Path("page.wav").write_text("<html>")
    with pytest.raises(UsageError, match="none of the test clips"):
        mirex_submit.train_test("train.txt", ["page.wav"], "out.txt")
    assert read_tsv("out.txt") == [["a.wav", "rock"]]


def test_failure_in_the_last_output_writes_none(model, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    Path("review.csv").write_text("mine")
    expected = read_directory(".")
    monkeypatch.setattr("mirex_submit.pipeline.classification.write_predictions", raise_disk_full)
    argv = "classify my.model test.txt out.txt --review review.csv --probabilities new.csv --playlists playlists"
    assert get_exit_status(*argv.split()) == 2
    assert read_directory(".") == expected


@pytest.mark.parametrize("names", [("notes", "notes.bak"), ("notes.bak", "notes")])
def test_backup_survives_an_output_of_the_same_name(names, model):
    Path("notes").write_text("mine")
    mirex_submit.classify(model, "test.txt", names[0], probabilities=names[1])
    assert b"mine" in read_directory(".").values()


def test_output_through_a_symbolic_link_keeps_the_link_and_the_mode(model):
    Path("private.txt").write_text("mine")
    Path("private.txt").chmod(0o600)
    Path("link.txt").symlink_to("private.txt")
    mirex_submit.classify(model, "test.txt", "link.txt")
    assert Path("link.txt").is_symlink()
    assert (len(read_tsv("private.txt")), Path("private.txt").stat().st_mode & 0o777) == (10, 0o600)
    assert Path("link.txt.bak").read_text() == "mine"


def test_model_is_not_saved_over_a_music_file(model):
    with pytest.raises(UsageError, match="music file"):
        model.save(shutil.copy(read_tsv("test.txt")[0][0], "song"))
