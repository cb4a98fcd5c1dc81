"""A real scheduler and two worker processes, on loopback."""

import filecmp
import socket
import subprocess
import sys
import time

import pytest
from distributed import Client

import mirex_submit
from tests.helpers import COMMAND, GENRE, MIDI, TAG, run_cli


def find_free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    def start_dask(*argv):
        popen_options = {"stderr": subprocess.DEVNULL, "cwd": tmp_path_factory.mktemp("dask")}
        loopback = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen([sys.executable, "-m", "dask", *argv, *loopback], **popen_options)

    address = find_free_address()
    processes = [start_dask("scheduler", "--host", address)]
    processes += [
        start_dask("worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny") for _ in range(2)
    ]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield address, processes[1], client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_folds_on_the_cluster_equal_the_local_ones(cluster, tmp_path, warm_scratch):
    address, _, client = cluster
    argv = ("--system", "fusion", "--system", "midi-bayes", "--scratch", warm_scratch)
    assert run_cli("evaluate", MIDI / "labels.txt", tmp_path / "local", *argv).returncode == 0
    initial_count = count_executed_tasks(client)
    assert run_cli("evaluate", MIDI / "labels.txt", tmp_path / "remote", *argv, "--scheduler", address).returncode == 0
    assert count_executed_tasks(client) >= initial_count + 6
    local, remote = (
        [path.read_bytes() for path in sorted(tmp_path.glob(f"{name}/predictions/*/*"))] for name in ("local", "remote")
    )
    assert len(local) == 6
    assert local == remote


def test_default_system_trains_on_the_cluster(cluster, warm_scratch):
    lists, options = (TAG / "train.txt", TAG / "test.txt"), {"target_type": "multilabel"}
    expected = mirex_submit.train_test(*lists, scratch=warm_scratch, **options)
    actual = mirex_submit.train_test(*lists, scratch=warm_scratch, scheduler=cluster[0], **options)
    assert actual.values.tolist() == expected.values.tolist()


def test_killed_worker_does_not_change_the_model(cluster, tmp_path, warm_scratch):
    address, worker, client = cluster
    argv = ("train", GENRE / "labels.txt", "--system", "svm-grid", "--scratch")
    assert run_cli(*argv, warm_scratch, tmp_path / "local").returncode == 0
    process = subprocess.Popen([*COMMAND, *argv, tmp_path / "scratch", tmp_path / "remote", "--scheduler", address])
    while len(list(tmp_path.glob("scratch/features/*/*"))) < 10 and process.poll() is None:
        time.sleep(0.002)
    worker.kill()
    assert process.wait(timeout=200) == 0
    assert count_executed_tasks(client) > 50  # the grid search also ran on the cluster
    assert filecmp.cmp(tmp_path / "remote", tmp_path / "local", shallow=False)


def test_unreachable_scheduler_is_a_usage_error(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = run_cli("extract", GENRE / "test.txt", tmp_path, "--scheduler", address)
    assert result.returncode == 2
    assert f"--scheduler {address}: cannot connect" in result.stderr
