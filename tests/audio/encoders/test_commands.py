"""--embedding through the command line and the Python API, in real worker processes."""

import os
import sys
import time
from contextlib import closing

import numpy as np
import soundfile

import mirex_submit
from mirex_submit.parallel.processes import ProcessPool
from tests.helpers import GENRE, read_labels, read_tsv, run_cli, write_list

MODULE_SOURCE = """
import os
import numpy as np

def embed(samples, sample_rate):
    if sample_rate == 8000:
        os._exit(1)
    frames = samples[: len(samples) // 64 * 64].reshape(-1, 64)
    return {scale} * np.abs(np.fft.rfft(frames))
"""


def test_function_in_the_working_directory_trains_and_classifies(tmp_path, warm_scratch):
    module_path, model_path, output_path = tmp_path / "user_encoder.py", tmp_path / "model", tmp_path / "out.txt"
    module_path.write_text(MODULE_SOURCE.format(scale=1))
    soundfile.write(tmp_path / "crash.wav", np.random.default_rng(0).uniform(-0.5, 0.5, 16000), 8000)
    test_list = write_list(tmp_path / "test.txt", [*list(read_labels(GENRE, "truth.txt"))[:2], tmp_path / "crash.wav"])
    options = "--scratch", warm_scratch, "--jobs", 1
    embedding = "--embedding", "user_encoder:embed"
    settings = {"cwd": tmp_path, "env": os.environ | {"PYTHONSAFEPATH": "1"}}
    assert run_cli("train", GENRE / "train.txt", model_path, *embedding, *options, **settings).returncode == 0

    classify = "classify", model_path, test_list, output_path, *options
    result = run_cli(*classify, **settings)
    assert (result.returncode, "Pass the function again" in result.stderr) == (2, True)
    result = run_cli(*classify, *embedding, **settings)
    assert result.returncode == 1
    assert "crash.wav" in result.stderr and "crashed" in result.stderr
    assert [row[0] for row in read_tsv(output_path)][:2] == list(read_labels(GENRE, "truth.txt"))[:2]

    module_path.write_text(MODULE_SOURCE.format(scale=1.5))
    result = run_cli(*classify, *embedding, **settings)
    assert (result.returncode, "gives different values" in result.stderr) == (2, True)


def test_lambdas_are_exported_and_cached_whatever_their_position(tmp_path, warm_scratch):
    log_path, clips = tmp_path / "calls", list(read_labels(GENRE))[:3]

    def log_call(samples, sample_rate):
        with log_path.open("a") as stream:
            stream.write(".")
        return {"ends": [[samples[0]], [samples[-1]]]}

    tables, call_counts = [], []
    for functions in [lambda samples, _: [7, samples.max()], log_call], [log_call]:
        log_path.write_text("")
        tables.append(mirex_submit.export(clips, embedding=functions, scratch=warm_scratch, jobs=1))
        call_counts.append(len(log_path.read_text()))
    columns = dict(zip(tables[0].names, tables[0].values.T, strict=True))
    assert [name for name in columns if name.startswith("embedding")] == [
        "embedding/output/mean0",
        "embedding/output/mean1",
        "embedding2/ends/mean0",
        "embedding2/ends/deviation0",
    ]
    assert columns["embedding/output/mean0"].tolist() == [7] * 3
    second_index = list(tables[1].names).index("embedding/ends/mean0")
    np.testing.assert_array_equal(tables[1].values[:, second_index], columns["embedding2/ends/mean0"])
    assert call_counts[1] == 3  # the probe alone
    assert call_counts[0] >= 3 + len(clips)


def test_worker_that_holds_a_large_model_is_not_restarted():
    def allocate_model():
        sys.test_model = np.ones(400_000_000, np.uint8)  # outlives the task
        time.sleep(1.1)  # loky checks a worker's memory at most once per second

    with closing(ProcessPool(1)) as pool:
        expected = pool.submit(os.getpid).result()
        pool.submit(allocate_model).result()
        assert pool.submit(os.getpid).result() == expected
