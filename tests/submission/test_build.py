"""A submission, run as MIREX would run it. Building one needs a package index, and running it must not."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from mirex_submit import UsageError, train_test
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.submission import build, synthetic_clips
from mirex_submit.submission.build import package
from tests.helpers import MIDI, PROJECT_ROOT, read_tsv


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_moved_submission_runs_without_an_index():
    options = {"system": "midi-bernoulli", "window": 30}
    package("submission", contact="Lab {{ 7 }} <lab@example.org>", jobs=1, **options)
    assert os.listdir() == ["submission"]
    submission = Path(shutil.move("submission", "moved submission")).absolute()

    readme = (submission / "README.md").read_text()
    assert "Lab {{ 7 }} <lab@example.org>" in readme
    assert "60 synthetic pieces" in readme
    assert "Bernoulli naive Bayes" in readme
    assert "A Comparison of Statistical Approaches" in readme
    assert re.search(r"\| numpy \| \d", readme)
    measurements = re.findall(r"\| `\w+\.sh` \| ([\d.]+) s \| (\d+) MB \| ([\d.]+) MB \|", readme)
    assert len(measurements) == 4
    assert all(10 < int(memory) < 2000 and float(scratch) > 0 for _, memory, scratch in measurements)

    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # the wheels are for this Python
    offline_environment = {"PATH": path, "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"}
    for script, *arguments in (
        ("extractFeatures.sh", MIDI / "extract.txt"),
        ("TrainAndClassify.sh", MIDI / "train.txt", MIDI / "test.txt", "one_step.txt"),
        ("Train.sh", MIDI / "train.txt"),
        ("Classify.sh", MIDI / "test.txt", "two_steps.txt"),
    ):
        subprocess.run(
            [submission / script, "-numThreads", "1", "cache", *arguments], env=offline_environment, check=True
        )
    train_test(MIDI / "train.txt", MIDI / "test.txt", "expected.txt", jobs=1, **options)
    assert Path("one_step.txt").read_text() == Path("two_steps.txt").read_text() == Path("expected.txt").read_text()
    assert "--system=midi-bernoulli --window=30" in (submission / "Train.sh").read_text()
    shutil.rmtree(submission)  # several hundred megabytes


@pytest.mark.parametrize(
    ("target_type", "outputs", "column_count", "row_count"),
    [("multilabel", ["AFFINITY", "BINARY"], 3, 9 * 3), ("regression", ["OUT"], 2, 1 + 9)],
)
def test_submission_has_the_formats_of_its_target_type(target_type, outputs, column_count, row_count, monkeypatch):
    monkeypatch.setattr(build, "collect_wheels", lambda directory: {"mirex_submit": "0"})
    monkeypatch.setattr(synthetic_clips, "CLIP_COUNT", 18)
    submission = package("submission", contact="Lab", target_type=target_type, melody_track="it's $HOME", jobs=1)
    assert f"SCRATCH TRAIN TEST {' '.join(outputs)}\n" in (submission / "README.md").read_text()

    rows = [(MIDI / path, label) for path, label in read_tsv(MIDI / "train.txt")]
    if target_type == "regression":
        rows = [("path", "label_length"), *((path, len(label)) for path, label in rows)]
    Path("train.txt").write_text("".join(f"{path}\t{value}\n" for path, value in rows))
    command = [
        submission / "TrainAndClassify.sh",
        "-numThreads",
        "1",
        "cache",
        "train.txt",
        MIDI / "test.txt",
        *outputs,
    ]
    environment = os.environ | {"MIREX_PYTHON": sys.executable, "PYTHONPATH": str(PROJECT_ROOT)}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "it's $HOME" in process.stderr  # the warning that no track has this name
    for output in outputs:
        assert [len(row) for row in read_tsv(output)] == [column_count] * row_count


@pytest.mark.parametrize("system_name", SYSTEMS)
def test_method_describes_the_features_and_cites_the_paper(system_name):
    system = SYSTEMS[system_name]
    for media_type in system.feature_sets:
        values = {"system_name": system_name, "system": system, "media_type": media_type, "target_type": "multiclass"}
        build._render_template("method.md", Path("method.md"), **values)
        method, reference = Path("method.md").read_text().split("\n[1] ")
        assert system.description in method
        assert "et al. [1]" in method.partition("**Features.**")[2]
        assert ("Wack" if media_type == "audio" else "Pérez-Sancho") in reference


def test_synthetic_clips_have_mirex_format(tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic_clips, "CLIP_COUNT", 3)
    for clip in synthetic_clips.synthesize_clips(tmp_path, "audio", "multiclass"):
        info = soundfile.info(clip.path)
        assert (round(info.duration), info.samplerate, info.channels, info.subtype) == (30, 22050, 1, "PCM_16")


@pytest.mark.parametrize(
    ("outdir", "options", "message"),
    [
        ("existing", {}, "existing exists"),
        ("new", {"system": ["svm", "rca"]}, "one --system"),
        ("new", {"system": "svm", "measure_on": MIDI / "labels.txt"}, "svm is for audio"),
        ("new", {"embedding": "encoder"}, "no option 'embedding'"),
        ("new", {"system": "rca", "target_type": "regression"}, "multiclass only"),
        ("new", {"tag_separator": ";", "target_type": "multilabel"}, "only to --measure-on"),
    ],
)
def test_invalid_calls_write_nothing(outdir, options, message):
    Path("existing/user_file").mkdir(parents=True)
    with pytest.raises(UsageError, match=message):
        package(outdir, **options)
    assert list(Path().rglob("*")) == [Path("existing"), Path("existing/user_file")]


def test_pip_failure_leaves_no_files(monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(UsageError, match="needs pip and a package index"):
        package("new")
    assert not os.listdir()
