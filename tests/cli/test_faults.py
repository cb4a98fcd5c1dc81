"""Real faults, injected into the real command."""

import ctypes
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from tests.helpers import COMMAND, GENRE, PROJECT_ROOT, read_labels, read_tsv, run_cli, write_list

LISTS = (GENRE / "train.txt", GENRE / "test.txt")


@pytest.fixture(scope="module")
def expected_output(tmp_path_factory, warm_scratch):
    out = tmp_path_factory.mktemp("expected") / "out.txt"
    assert run_cli("train-test", warm_scratch, *LISTS, out).returncode == 0
    return out.read_bytes()


def start_cli(*argv, **popen_options):
    return subprocess.Popen(
        [*COMMAND, *argv], stderr=subprocess.PIPE, text=True, start_new_session=True, **popen_options
    )


def wait_until(condition, timeout=200):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def get_live_processes(processes):
    alive = psutil.wait_procs(processes, timeout=0.05)[1]
    return [process for process in alive if psutil.pid_exists(process.pid) and process.status() != "zombie"]


def make_hook_environment(directory, code):
    """Return an environment in which each Python process runs this code first."""
    (directory / "hook").mkdir()
    (directory / "hook" / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": str(directory / "hook")}


def drop_root_file_access():
    """Make file permissions apply to root, by dropping CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(24, 1, 0, 0, 0) == 0


def limit_file_size(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_rerun_after_kills_at_random_times_gives_the_same_bytes(tmp_path, expected_output):
    rng, scratch = random.Random(0), tmp_path / "scratch"
    for entry_count in (1, 10, 20):
        process = start_cli("train-test", scratch, *LISTS, tmp_path / "out.txt")
        wait_until(lambda count=entry_count: len(list(scratch.glob("features/*/[!.]*"))) >= count)
        time.sleep(rng.random() / 50)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    assert run_cli("train-test", scratch, *LISTS, tmp_path / "out.txt").returncode == 0
    assert (tmp_path / "out.txt").read_bytes() == expected_output


def test_kill_during_a_write_keeps_the_previous_file(tmp_path, warm_scratch):
    model = tmp_path / "model"
    argv = ("train", LISTS[0], model, "--scratch", warm_scratch)
    run_cli(*argv, "--system", "rca")
    previous_bytes = model.read_bytes()
    environment = make_hook_environment(tmp_path, "import os\nos.fsync = lambda _: os.kill(os.getpid(), 9)")
    assert run_cli(*argv, env=environment).returncode == -9
    assert model.read_bytes() == previous_bytes


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_terminates_even_a_blocked_worker(signal_number, tmp_path):
    blocked = f"""
import os, sys, time
if "loky.backend.popen_loky_posix" in sys.orig_argv:
    stat = os.stat
    def block_on_stat(path, *args, **kwargs):
        if str(path).endswith(".ogg"):
            open({str(tmp_path / "blocked")!r}, "w").close()
            time.sleep(600)
        return stat(path, *args, **kwargs)
    os.stat = block_on_stat
"""
    process = start_cli(
        "extract", GENRE / "extract.txt", tmp_path / "scratch", env=make_hook_environment(tmp_path, blocked)
    )
    wait_until((tmp_path / "blocked").exists)
    workers = psutil.Process(process.pid).children(recursive=True)
    send_signal = os.killpg if signal_number == signal.SIGINT else os.kill  # a terminal signals the process group
    send_signal(process.pid, signal_number)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == (-9 if signal_number == signal.SIGKILL else 130)
    wait_until(lambda: not get_live_processes(workers), timeout=30)


def test_sigint_during_worker_startup_prints_no_traceback(tmp_path):
    slow = f"""
import sys, time
if "loky.backend.popen_loky_posix" in sys.orig_argv:
    open({str(tmp_path / "starting")!r}, "w").close()
    time.sleep(600)
"""
    process = start_cli(
        "extract", GENRE / "extract.txt", tmp_path / "scratch", env=make_hook_environment(tmp_path, slow)
    )
    wait_until((tmp_path / "starting").exists)
    workers = [child for child in psutil.Process(process.pid).children() if "popen" in " ".join(child.cmdline())]
    for worker in workers:
        worker.send_signal(signal.SIGINT)
    assert psutil.wait_procs(workers, timeout=0.5)[0] == []
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" not in process.communicate(timeout=30)[1]


def test_file_that_crashes_its_worker_fails_alone(tmp_path, warm_scratch):
    crash = """
import ctypes, os, sys
if "loky.backend.popen_loky_posix" in sys.orig_argv:
    stat = os.stat
    os.stat = lambda path, **kwargs: ctypes.string_at(0) if "crash_trigger" in str(path) else stat(path, **kwargs)
"""
    clips = list(read_labels(GENRE, "truth.txt"))[:3]
    copies = [shutil.copy(clip, tmp_path / name) for clip, name in zip(clips, ["a", "crash_trigger", "b"], strict=True)]
    for path in copies:  # new content, so that the cache does not have it
        path.write_bytes(path.read_bytes() + b"\0")
    test = write_list(tmp_path / "test.txt", copies)
    result = run_cli(
        "train-test", warm_scratch, LISTS[0], test, tmp_path / "out", env=make_hook_environment(tmp_path, crash)
    )
    assert result.returncode == 1
    assert result.stderr.endswith("crash_trigger: its worker process crashed or was killed\n")
    assert [row[0] for row in read_tsv(tmp_path / "out")] == [str(copies[0]), str(copies[2])]


def test_full_disk_keeps_the_previous_output(tmp_path, warm_scratch, expected_output):
    out = write_list(tmp_path / "out.txt", {"a.wav": "rock"})
    result = run_cli("train-test", warm_scratch, *LISTS, out, preexec_fn=limit_file_size(64))
    assert result.returncode == 2
    assert f"{out}: File too large" in result.stderr
    assert read_tsv(out) == [["a.wav", "rock"]]
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_unwritable_scratch_directory_fails_only_extract(fault, tmp_path, expected_output):
    scratch = tmp_path / "scratch"
    scratch.mkdir(0o555 if fault == "read-only" else 0o755)
    limit = drop_root_file_access if fault == "read-only" else limit_file_size(4096)
    result = run_cli("train-test", scratch, *LISTS, tmp_path / "out.txt", preexec_fn=limit)
    assert (result.returncode, (tmp_path / "out.txt").read_bytes()) == (0, expected_output)
    assert result.stderr.count("cannot write features") == 1
    assert run_cli("extract", LISTS[1], scratch, preexec_fn=limit).returncode == 2


def test_concurrent_first_runs_of_a_read_only_installation(tmp_path, expected_output):
    installed = tmp_path / "installed"
    shutil.copytree(
        PROJECT_ROOT / "mirex_submit", installed / "mirex_submit", ignore=shutil.ignore_patterns("__pycache__")
    )
    for directory in installed.glob("**"):
        directory.chmod(0o555)
    cache = tmp_path / "cache"
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "HOME": str(cache), "PYTHONPATH": str(installed)}
    popen_options = {"cwd": installed, "env": environment, "preexec_fn": drop_root_file_access}
    output_paths = [tmp_path / f"out{fold}.txt" for fold in range(4)]
    folds = [start_cli("train-test", tmp_path / "scratch", *LISTS, out, **popen_options) for out in output_paths[:3]]
    assert [(fold.communicate(timeout=400)[1].count("error"), fold.returncode) for fold in folds] == [(0, 0)] * 3
    assert list(cache.rglob("*.nbi"))
    assert run_cli("train-test", *LISTS, output_paths[3], **popen_options).returncode == 0  # reads numba's cache
    assert [out.read_bytes() for out in output_paths] == [expected_output] * 4
