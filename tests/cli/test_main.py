import inspect
import os
import subprocess
import sys
from pkgutil import resolve_name

import pytest

import mirex_submit
from mirex_submit.cli.arguments import OPTIONS
from mirex_submit.cli.commands import COMMANDS
from tests.helpers import COMMAND, GENRE, get_exit_status, read_labels, read_tsv, run_cli, write_list


@pytest.mark.parametrize("name", COMMANDS)
def test_command_has_help_and_rejects_a_call_without_arguments(name, capsys):
    assert get_exit_status(name, "--help") == 0
    assert COMMANDS[name].usage in capsys.readouterr().out
    assert get_exit_status(name) == 2


@pytest.mark.parametrize(
    "name", [name for name, command in COMMANDS.items() if "mirex_scripts" not in command.function]
)
def test_every_option_is_a_keyword_of_the_python_function(name):
    parameters = inspect.signature(resolve_name(f"mirex_submit.{COMMANDS[name].function}")).parameters
    options = (flag for flag in COMMANDS[name].options if flag != "--verbose")
    keywords = {OPTIONS[flag].get("dest", flag[2:].replace("-", "_")) for flag in options}
    assert keywords <= parameters.keys()
    assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values())


def test_version_option_prints_the_package_version(capsys):
    assert get_exit_status("--version") == 0
    assert capsys.readouterr().out == f"mirex-submit {mirex_submit.__version__}\n"


@pytest.mark.parametrize(
    "arguments", [["train-test", "test.txt", "out.txt"], ["evaluate", "out"], ["score", "out.txt"]]
)
def test_list_error_is_reported_before_numpy_is_imported(arguments, tmp_path):
    (tmp_path / "train.txt").write_text("a.wav\trock\nb.wav\tpop\nc.wav\n")
    (tmp_path / "test.txt").write_text("d.wav\n")
    argv = [sys.executable, "-X", "importtime", "-m", "mirex_submit", arguments[0], "train.txt", *arguments[1:]]
    process = subprocess.run(argv, capture_output=True, cwd=tmp_path)
    assert process.returncode == 2
    assert b"train.txt:3" in process.stderr
    assert b"numpy" not in process.stderr


def test_unreadable_clips_are_named_and_the_others_classified(tmp_path, warm_scratch):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "page.wav").write_text("<!DOCTYPE html><html>Not found</html>")
    readable = list(read_labels(GENRE, "truth.txt"))[:2]
    test = write_list(tmp_path / "test.txt", [tmp_path / "gone.wav", readable[0], "empty.wav", "page.wav", readable[1]])
    process = run_cli("train-test", "--quiet", warm_scratch, GENRE / "train.txt", test, "out.txt", cwd=tmp_path)
    assert process.returncode == 1
    named_paths = [line.split(": ")[1] for line in process.stderr.splitlines()]
    assert named_paths == [str(tmp_path / "gone.wav"), "empty.wav", "page.wav"]
    assert [row[0] for row in read_tsv(tmp_path / "out.txt")] == readable


@pytest.mark.parametrize("step", [1, -1])
def test_extract_takes_its_arguments_in_either_order(step, tmp_path):
    clips = write_list(tmp_path / "list.txt", list(read_labels(GENRE))[:1])
    assert get_exit_status("extract", "-numThreads", 1, *[clips, tmp_path / "new"][::step], "--system", "svm") == 0
    assert len(list(tmp_path.glob("new/features/*/*"))) == 1


def test_default_scratch_directory_is_the_variable_or_an_existing_one(tmp_path, monkeypatch):
    clips = write_list(tmp_path / "list.txt", list(read_labels(GENRE))[:1])
    monkeypatch.chdir(tmp_path)
    assert get_exit_status("extract", clips) == 2
    (tmp_path / "scratch").mkdir()
    assert get_exit_status("extract", clips) == 0
    monkeypatch.setenv("MIREX_SCRATCH", "named")
    assert get_exit_status("extract", clips) == 0
    assert sorted(path.parent.name for path in tmp_path.glob("*/features")) == ["named", "scratch"]


def break_descriptor(descriptor, fault):
    if fault == "closed":
        os.close(descriptor)
    elif fault == "full":
        os.dup2(os.open("/dev/full", os.O_WRONLY), descriptor)
    else:
        read_end, write_end = os.pipe()
        os.close(read_end)
        os.dup2(write_end, descriptor)


@pytest.mark.parametrize("fault", ["closed", "full", "broken"])
def test_exit_status_reflects_the_outputs_when_a_stream_fails(fault, tmp_path):
    def run_score(descriptors, *arguments):
        argv = [*COMMAND, "score", GENRE / "truth.txt", *arguments]
        return subprocess.run(
            argv, preexec_fn=lambda: [break_descriptor(each, fault) for each in descriptors]
        ).returncode

    assert run_score([1, 2], GENRE / "truth.txt", "--out", tmp_path / "out") == 0
    assert (tmp_path / "out/results.json").exists()
    assert run_score([1], GENRE / "truth.txt") == 2
    assert run_score([2], tmp_path / "missing.txt") == 2


def test_failed_import_under_a_memory_limit_is_reported_as_memory(monkeypatch, capsys):
    def raise_import_error(**_):
        raise ImportError("libblas.so: failed to map segment from shared object")

    monkeypatch.setattr("mirex_submit.api.features.extract", raise_import_error)
    assert get_exit_status("extract", "list.txt") == 2
    assert "not enough memory" in capsys.readouterr().err
