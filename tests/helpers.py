"""Helpers that tests in several directories share."""

import subprocess
import sys
from pathlib import Path

from mirex_submit.cli.main import run_command_line
from mirex_submit.learn.systems import SYSTEMS

PROJECT_ROOT = Path(__file__).resolve().parents[1]
FIXTURES = PROJECT_ROOT / "fixtures"
GENRE, MOOD, MIDI, TAG, EMOTION = (FIXTURES / name for name in ("genre", "mood", "midi", "tag", "emotion"))
COMMAND = [sys.executable, "-m", "mirex_submit"]
AUDIO_SYSTEMS = [name for name, system in SYSTEMS.items() if "audio" in system.feature_sets]


def run_cli(*argv, **run_options):
    """Run the command in its own process."""
    process = subprocess.run([*COMMAND, *map(str, argv)], capture_output=True, text=True, timeout=300, **run_options)
    assert "Traceback" not in process.stderr, process.stderr
    return process


def get_exit_status(*argv):
    """Run the command in this process."""
    try:
        return run_command_line(list(map(str, argv)))
    except SystemExit as error:
        return error.code


def read_tsv(path):
    return [line.split("\t") for line in Path(path).read_text(encoding="utf-8").splitlines()]


def read_labels(task, name="labels.txt"):
    """Return a fixture list as a mapping from absolute paths to labels."""
    return {str(task / path): label for path, label in read_tsv(task / name)}


def read_directory(directory):
    """Return the bytes of every file under a directory, by relative name."""
    paths = filter(Path.is_file, Path(directory).rglob("*"))
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def write_list(path, clips):
    lines = map("\t".join, clips.items()) if isinstance(clips, dict) else map(str, clips)
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path
