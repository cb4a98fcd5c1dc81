"""The real scripts, run on the fixtures from another working directory."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.helpers import AUDIO_SYSTEMS, FIXTURES, PROJECT_ROOT, read_tsv

BIN = PROJECT_ROOT / "bin"
ENVIRONMENT_SCRIPT = PROJECT_ROOT / "mirex_submit/submission/environment.sh"


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    (tmp_path / "a directory").mkdir()
    monkeypatch.chdir(tmp_path / "a directory")
    for name in ("MIREX_SCRATCH", "MIREX_VENV", "MIREX_FIXTURES", "PYTHONPATH", "PYTHONSAFEPATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MIREX_PYTHON", sys.executable)


def run_script(script, *arguments, expected_status=0):
    process = subprocess.run([BIN / script, *arguments], capture_output=True, text=True, check=False)
    assert process.returncode == expected_status, process.stderr
    return process


def read_rows(path):
    return list(map(tuple, read_tsv(path)))


@pytest.mark.parametrize("task", ["genre", "midi"])
def test_all_calling_formats_give_the_same_predictions(task):
    clips, train, test, truth = (FIXTURES / task / f"{name}.txt" for name in ("extract", "train", "test", "truth"))
    for module in ("numpy.py", "mirex_submit/__init__.py"):  # files in the working directory must not be imported
        Path(module).parent.mkdir(exist_ok=True)
        Path(module).write_text("raise SystemExit(9)")
    run_script("extract.sh", clips, "cache", "--jobs", "2")
    run_script("train_test.sh", train, test, "plain.txt")
    run_script("extractFeatures.sh", "-numThreads", "2", "cache", clips)
    run_script("TrainAndClassify.sh", "-numThreads", "2", "cache", train, test, "one_step.txt")
    run_script("Train.sh", "cache", train)
    run_script("Classify.sh", "cache", test, "two_steps.txt")
    assert read_rows("plain.txt") == read_rows("one_step.txt") == read_rows("two_steps.txt")
    assert [row[:1] for row in read_rows("plain.txt")] == read_rows(test)
    assert len(set(read_rows("plain.txt")) & set(read_rows(truth))) >= 0.7 * len(read_rows(truth))


@pytest.mark.parametrize("task", ["composer", "genre", "latin", "mood"])
def test_run_task_on_the_fixtures(task):
    stdout = run_script("run_task.sh", task).stdout
    results = Path("results", f"{task}-fixtures")
    assert set(json.loads((results / "results.json").read_text())["systems"]) == set(AUDIO_SYSTEMS)
    report_words = re.findall(r"[\w-]+", (results / "report.html").read_text())
    for system in AUDIO_SYSTEMS:
        assert system in stdout.split()
        assert system in report_words
        folds = sorted((results / "predictions" / system).iterdir())
        assert len(folds) == 3
        assert sum(len(read_rows(fold)) for fold in folds) == len(read_rows(FIXTURES / task / "labels.txt"))


def test_tag_calling_formats_score_every_pair(warm_scratch):
    train, test, truth = (FIXTURES / "tag" / f"{name}.txt" for name in ("train", "test", "truth"))
    run_script("TrainAndClassify.sh", "-numThreads", "1", warm_scratch, train, test, "affinity.txt", "binary.txt")
    run_script("Train.sh", "--target-type", "multilabel", "cache", train)
    run_script("Classify.sh", "cache", test, "affinity2.txt", "binary2.txt")
    affinities, decisions = read_rows("affinity.txt"), read_rows("binary.txt")
    assert (affinities, decisions) == (read_rows("affinity2.txt"), read_rows("binary2.txt"))
    all_pairs = sorted({(path, tag) for (path,) in read_rows(test) for _, tag in read_rows(train)})
    assert sorted(row[:2] for row in affinities) == sorted(row[:2] for row in decisions) == all_pairs
    assert all(0 <= float(affinity) <= 1 for _, _, affinity in affinities)
    expected = {(*pair, str(int(pair in read_rows(truth)))) for pair in all_pairs}
    assert len(expected & set(decisions)) >= 0.8 * len(all_pairs) > sum(value == "0" for *_, value in expected)


def test_run_task_on_the_tag_fixtures(warm_scratch):
    stdout = run_script("run_task.sh", "tag", "--scratch", warm_scratch).stdout
    results = json.loads(Path("results/tag-fixtures/results.json").read_text())
    assert results["target_type"] == "multilabel"
    assert set(results["systems"]) == {"svm", "svm-grid", "fusion"} <= set(stdout.split())


@pytest.mark.parametrize("script", sorted(path.name for path in BIN.iterdir() if path.stem not in ("checkout", "test")))
def test_scripts_work_through_links_and_spaces(script):
    Path("my links").mkdir()
    Path("the checkout").symlink_to(PROJECT_ROOT)
    Path("my links/relative_link").symlink_to(f"../the checkout/bin/{script}")
    Path("absolute_link").symlink_to(Path("my links/relative_link").absolute())
    assert "usage: mirex-submit" in run_script(Path("absolute_link").absolute(), "--help").stdout


def test_usage_error_gives_status_2_and_no_traceback(monkeypatch):
    assert "Traceback" not in run_script("train_test.sh", "no.txt", "no.txt", "out.txt", expected_status=2).stderr
    monkeypatch.setenv("MIREX_PYTHON", "no/python")
    assert "MIREX_PYTHON is 'no/python'" in run_script("mirex-submit", "--help", expected_status=2).stderr


def test_scripts_use_only_syntax_that_macos_supports():
    unsupported_syntax = re.compile(
        r"declare -[Agn]|local -[An]|mapfile|readarray|realpath|readlink -[fe]|flock|&>>|\|&|\w(,,|\^\^|@Q)}"
    )
    for script in (*BIN.iterdir(), *ENVIRONMENT_SCRIPT.parent.glob("*.sh")):
        assert not unsupported_syntax.search(script.read_text()), script


def test_fixtures_are_small_and_have_disjoint_artists():
    assert sum(file.stat().st_size for file in FIXTURES.rglob("*") if file.is_file()) < 5_000_000
    for task in ("composer", "genre", "latin", "mood", "midi", "tag", "emotion"):
        artists = dict(read_rows(FIXTURES / task / "groups.txt"))
        train, test = (
            {artists[row[0]] for row in read_rows(FIXTURES / task / name) if row[0] != "path"}
            for name in ("train.txt", "test.txt")
        )
        assert train and test and not train & test


def start_installation(version):
    """Start the installer on a local one-line package, then run that package, which prints its version."""
    wheel, dist_info = Path(f"tiny-{version}-py3-none-any.whl"), f"tiny-{version}.dist-info"
    if not wheel.exists():
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr("tiny.py", f"print({version})")
            archive.writestr(f"{dist_info}/METADATA", f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n")
            archive.writestr(f"{dist_info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            archive.writestr(f"{dist_info}/RECORD", "")
        Path("requirements.txt").write_text(f"tiny=={version}\n")
    script = '. "$0"; prepare_environment "$PWD" "$1" tiny 3.11+ --no-index -f . -r "$1"; "$python" -Bm tiny'
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"MIREX_PYTHON": "", "PATH": path}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        ["bash", "-c", script, ENVIRONMENT_SCRIPT, "requirements.txt"], env=environment, text=True, **pipes
    )


def test_environment_is_built_once_and_repaired_when_needed():
    outputs = [process.communicate() for process in [start_installation(1), start_installation(1)]]
    assert [stdout for stdout, _ in outputs] == ["1\n"] * 2
    assert sum("with pip" in stderr for _, stderr in outputs) == 1
    assert start_installation(1).communicate() == ("1\n", "")

    Path(".venv/bin/user_file").touch()
    assert start_installation(2).communicate()[0] == "2\n"

    # Simulate an interrupted pip: the package is recorded as installed, but a file is missing.
    next(Path(".venv").glob("lib/*/site-packages/tiny.py")).unlink()
    Path(".venv/ready-tiny").rename(".venv/unfinished-tiny")
    assert start_installation(2).communicate()[0] == "2\n"
    assert Path(".venv/bin/user_file").exists()


@pytest.mark.parametrize(
    ("venv_path", "message"), [("bin/user_file/venv", "Set MIREX_VENV"), (".", "neither empty nor")]
)
def test_unusable_venv_path_is_rejected(venv_path, message, monkeypatch):
    Path("bin").mkdir()
    Path("bin/user_file").touch()
    monkeypatch.setenv("MIREX_VENV", venv_path)
    process = start_installation(1)
    assert message in process.communicate()[1]
    assert process.returncode == 2
    assert Path("bin/user_file").exists()
