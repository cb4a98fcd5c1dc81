"""Which model Classify.sh selects from the scratch directory."""

from pathlib import Path

import pytest

from tests.helpers import GENRE, get_exit_status, read_labels, read_tsv, run_cli, write_list

CLIPS = list(read_labels(GENRE).items())


@pytest.fixture(autouse=True)
def create_scratch(use_temporary_directory, warm_scratch):
    Path("scratch").mkdir()
    (warm_scratch / "features").mkdir(parents=True, exist_ok=True)
    Path("scratch/features").symlink_to(warm_scratch / "features")


def train_fold(fold, name=None, *, extra_clips=()):
    clips = {path: f"{label}{fold}" for index, (path, label) in enumerate(CLIPS) if index % 3 != fold}
    training = write_list(name or f"train{fold}.txt", clips | dict(extra_clips))
    assert get_exit_status("mirex-train", "scratch", training, "--system", "simca") == 0


def classify_fold(fold, *options):
    return get_exit_status("mirex-classify", "scratch", write_list("test.txt", dict(CLIPS[fold::3])), "out", *options)


def test_each_fold_gets_the_model_that_was_trained_on_no_test_clip(capsys):
    assert classify_fold(0) == 2
    for fold in range(3):
        train_fold(fold)
    for fold in range(3):
        assert classify_fold(fold) == 0
        assert {label[-1] for _, label in read_tsv("out")} == {str(fold)}
    assert run_cli("mirex-classify", "scratch", "/dev/stdin", "out", input=Path("test.txt").read_text()).returncode == 0
    capsys.readouterr()
    assert get_exit_status("mirex-classify", "scratch", GENRE / "extract.txt", "out") == 2
    model = capsys.readouterr().err.split("--model ")[-1].strip()
    assert get_exit_status("mirex-classify", "scratch", GENRE / "extract.txt", "out", "--model", model) == 0


def test_model_of_an_edited_list_is_rejected(capsys):
    train_fold(0)
    Path("train0.txt").write_text(Path("train0.txt").read_text().replace("\trock", "\tpop"))
    assert classify_fold(0) == 2
    assert "train0.txt has changed" in capsys.readouterr().err


def test_model_of_a_replaced_list_is_not_selected(capsys):
    train_fold(0)
    train_fold(0, "corrected.txt", extra_clips=CLIPS[:1])
    assert classify_fold(0) == 2
    assert "2 models match" in capsys.readouterr().err
