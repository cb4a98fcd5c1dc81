"""The package installed outside the checkout. For speed, it imports its dependencies from this environment."""

import os
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from mirex_submit.submission.wheels import copy_source
from tests.helpers import PROJECT_ROOT

PIP = (sys.executable, "-I", "-m", "pip", "--quiet", "--disable-pip-version-check")


def run_command(*command):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "MIREX_"))}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    return process.stdout


def build_wheel(source):
    run_command(*PIP, "wheel", "--no-deps", "--wheel-dir", f"{source}-wheel", source.absolute())
    return next(Path(f"{source}-wheel").iterdir())


def make_git_url(source):
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=0")
    shutil.copy(PROJECT_ROOT / ".gitignore", source)
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Test"]):
        run_command(*git, *command)
    return f"git+{source.absolute().as_uri()}"


def list_files(directory):
    return {
        str(file.relative_to(directory.parent)) for file in directory.rglob("*.*") if "__pycache__" not in file.parts
    }


@pytest.mark.parametrize(
    ("make_requirement", "task", "system"), [(build_wheel, "genre", "svm"), (make_git_url, "midi", "midi-bayes")]
)
def test_installed_package_trains_classifies_and_evaluates(make_requirement, task, system, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_source(Path("source"))
    run_command(sys.executable, "-m", "venv", "--without-pip", "env")
    run_command(*PIP, "--python", "env/bin/python", "install", "--no-deps", make_requirement(Path("source")))
    shutil.rmtree("source")
    site_packages = next(Path("env").glob("lib/*/site-packages"))
    (site_packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    assert list_files(site_packages / "mirex_submit") == list_files(PROJECT_ROOT / "mirex_submit")
    assert str(site_packages) in run_command(
        "env/bin/python", "-c", "import mirex_submit; print(mirex_submit.__file__)"
    )

    task_directory, options = (
        shutil.copytree(PROJECT_ROOT / "fixtures" / task, Path(task)),
        ("--system", system, "--scratch", "cache"),
    )
    run_command(
        "env/bin/mirex-submit",
        "train-test",
        task_directory / "train.txt",
        task_directory / "test.txt",
        "out.txt",
        *options,
    )
    correct_lines = set(Path("out.txt").read_text().splitlines()) & set(
        (task_directory / "truth.txt").read_text().splitlines()
    )
    assert len(correct_lines) >= 7
    run_command("env/bin/mirex-submit", "evaluate", task_directory / "labels.txt", "results", *options)
    assert system in Path("results/report.html").read_text()

    if make_requirement is make_git_url:  # `package` must build the project's wheel from an installed package too
        code = f"from {copy_source.__module__} import *; copy_source(Path('rebuilt'))"
        run_command("env/bin/python", "-c", code)
        with zipfile.ZipFile(build_wheel(Path("rebuilt"))) as wheel:
            assert set(wheel.namelist()) >= list_files(site_packages / "mirex_submit")
            assert (
                "Requires-Dist: numpy"
                in wheel.read(next(name for name in wheel.namelist() if "METADATA" in name)).decode()
            )
