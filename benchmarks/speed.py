"""The tables of docs/speed.md, with the peers measured in the same run.

    python benchmarks/speed.py TASKS --peer-python PYTHON --peers SCRIPT [--only PART...]

TASKS has the directories mood, tags, emotion and midi-genre. PYTHON has essentia, opensmile and librosa. SCRIPT comes
with the sets: `SCRIPT speed TASK` prints each peer's CPU milliseconds per clip.
The large parts need 12 GB in the temporary directory.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile
import soxr
from changes import write_mp3
from large_sets import SAMPLE_RATE, write_mixed_clips
from timing import (
    BIN,
    CORE_COUNT,
    ProcessCost,
    measure_call,
    measure_command,
    measure_process,
    print_header,
    print_row,
    read_column,
    write_list,
)

import mirex_submit

WACK_SYSTEMS = ["svm", "svm-grid", "simca", "simca-grid", "rca", "rca-grid"]


def print_result(name: str, value: float, unit: str, reference_name: str = "", reference: float | None = None) -> None:
    if reference is None:
        print_row(name, f"{value:.4g} {unit}", "", "", "")
    else:
        print_row(name, f"{value:.4g} {unit}", reference_name, f"{reference:.4g} {unit}", f"{reference / value:.2f}×")


class SpeedBenchmark:
    def __init__(self, options: argparse.Namespace, directory: Path) -> None:
        self.options, self.directory, self.mood = options, directory, options.tasks / "mood"
        self.clips = read_column(self.mood / "labels.txt", 0)
        self.warm, self.cold = directory / "warm", directory / "cold"
        measure_command("extract", write_list(directory / "first.txt", self.clips[:1]), self.warm)  # compiles

    @cached_property
    def peer_milliseconds(self) -> dict[str, float]:
        """CPU time per clip."""
        argv = [self.options.peer_python, self.options.peers, "speed", self.mood]
        lines = subprocess.run(argv, capture_output=True, text=True, check=True).stdout.splitlines()
        return {peer: float(milliseconds) for _, peer, milliseconds in map(str.split, lines)}

    def extract_cold(self, clips: list, *options: str) -> ProcessCost:
        shutil.rmtree(self.cold, ignore_errors=True)
        return measure_process(BIN / "extract.sh", *options, write_list(self.directory / "list.txt", clips), self.cold)

    def time_extraction(self) -> None:
        for name, options, peers in (
            ("every system's features", [], ["essentia"]),
            ("Table 1 (`--system rca`)", ["--system", "rca"], ["essentia"]),
            ("the default's features (`--system fusion`)", ["--system", "fusion"], self.peer_milliseconds),
        ):
            cost = sorted(self.extract_cold(self.clips, *options) for _ in range(3))[1]
            milliseconds = 1000 * cost.cpu_seconds / len(self.clips)
            for peer in peers:
                print_result(f"{name}, CPU per clip", milliseconds, "ms", peer, self.peer_milliseconds[peer])
        print_result("use of the cores", 100 * cost.cpu_seconds / cost.wall_seconds / CORE_COUNT, "%")
        print_result("the largest process", cost.megabytes, "MB")
        copy = shutil.copytree(self.mood / "clips", self.directory / "copy")
        for name, clips in (("cached", self.directory / "list.txt"), ("copied to another directory", copy)):
            seconds = measure_command("extract", clips, self.cold, *options).wall_seconds
            print_result(f"all the clips, {name}", seconds, "s", "cold", cost.wall_seconds)
        seconds, _ = measure_call(
            mirex_submit.extract, self.clips, self.directory / "python", system="fusion", quiet=True
        )
        print_result("all the clips, cold, from Python", seconds, "s", "the script", cost.wall_seconds)

    def time_formats(self) -> None:
        clips = self.clips[::6]
        mp3_paths = [
            write_mp3(self.directory / str(index), *soundfile.read(clip), kilobits=192)
            for index, clip in enumerate(clips)
        ]
        start = time.process_time()
        for path in mp3_paths:
            soxr.resample(soundfile.read(path, dtype="float32")[0] @ np.float32([0.5, 0.5]), 44100, SAMPLE_RATE)
        decoding = 1000 * (time.process_time() - start) / len(clips)
        wav, mp3 = (
            1000 * self.extract_cold(paths, "--system=fusion").cpu_seconds / len(clips) for paths in (clips, mp3_paths)
        )
        print_result("44.1 kHz stereo MP3, CPU per clip", mp3, "ms", "its WAV, plus soundfile and soxr", wav + decoding)
        mix = self.directory / "mix.wav"
        with soundfile.SoundFile(mix, "w", SAMPLE_RATE, 1) as file:
            for clip in self.clips[:360]:
                file.write(soundfile.read(clip)[0])
        cost = self.extract_cold([mix], "--system=fusion")
        print_result("a 3-hour mix, CPU per 30 s", 1000 * cost.cpu_seconds / 360, "ms")
        print_result("a 3-hour mix, memory", cost.megabytes, "MB")
        model, outputs = self.train_model(), [self.directory / "out", "--segments", self.directory / "timeline.csv"]
        cost = measure_command("classify", model, mix, *outputs)
        print_result("`--segments` of that mix", cost.wall_seconds, "s")
        print_result("`--segments` of that mix, memory", cost.megabytes, "MB")
        pieces = read_column(self.options.tasks / "midi-genre" / "labels.txt", 0)
        self.extract_cold(pieces[:1])
        script = "import mido, sys\nfor path in sys.argv[1:]: mido.MidiFile(path, clip=True)"
        costs = self.extract_cold(pieces), measure_process(sys.executable, "-c", script, *pieces)
        actual, mido = (1000 * cost.cpu_seconds / len(pieces) for cost in costs)
        print_result("MIDI, every system's features, CPU per file", actual, "ms", "mido, parsing alone", mido)

    def time_excerpts(self) -> None:
        songs = []
        for index in range(4):
            samples = np.concatenate([soundfile.read(clip)[0] for clip in self.clips[8 * index :][:8]])
            songs.append(Path(write_mp3(self.directory / f"song{index}", samples, SAMPLE_RATE, kilobits=192)))
        paths = [self.directory / f"copy{index}.mp3" for index in range(120)]
        for index, path in enumerate(paths):
            path.symlink_to(songs[index % len(songs)])
        argv = ["classify", self.train_model(), write_list(self.directory / "songs.txt", paths), self.directory / "out"]
        excerpt, whole = (measure_command(*argv, *options).wall_seconds for options in (["--excerpt=30"], []))
        print_result("`classify --excerpt 30` of 120 4-minute MP3s", excerpt, "s", "whole files", whole)

    def train_model(self) -> Path:
        measure_command("train", self.mood / "train1.txt", self.directory / "model", "--scratch", self.warm)
        return self.directory / "model"

    def time_startup(self) -> None:
        script = "from sklearn.svm import SVC; from librosa.feature import mfcc"
        imports = 1000 * measure_process(sys.executable, "-c", script, run_count=5).wall_seconds
        invalid_list = write_list(self.directory / "invalid.txt", ["a.wav\trock", "b.wav\tpop", "c.wav"])
        for name, cost in (
            ("`--help`", measure_command("--help", run_count=11)),
            ("an error in a list", measure_command("train", invalid_list, "model", expected_status=2, run_count=11)),
        ):
            print_result(name, 1000 * cost.wall_seconds, "ms", "importing `SVC` and librosa's `mfcc`", imports)
        clip = read_column(self.mood / "test1.txt", 0)[0]
        seconds = measure_command(
            "classify", self.train_model(), clip, self.directory / "out", run_count=5
        ).wall_seconds
        script = "import sys, essentia.standard as standard; standard.MusicExtractor()(sys.argv[1])"
        essentia = measure_process(self.options.peer_python, "-c", script, clip, run_count=5).wall_seconds
        print_result("`classify` of one new file", seconds, "s", "Essentia's process for that file", essentia)

    def time_evaluation(self) -> None:
        def evaluate(task: Path, *options: str) -> float:
            measure_command("extract", task / "extract.txt", self.warm)
            argv = [task / "labels.txt", self.directory / task.name, "--groups", task / "groups.txt", *options]
            return measure_command("evaluate", *argv, "--scratch", self.warm, run_count=3).wall_seconds

        print_result("`evaluate` of `fusion`, cached, with every file", evaluate(self.mood), "s")
        six_systems = [f"--system={system}" for system in WACK_SYSTEMS]
        print_result("`evaluate` of the paper's six systems", evaluate(self.mood, *six_systems), "s")
        for name, target_type in (("tags", "multilabel"), ("emotion", "regression")):
            seconds = evaluate(self.options.tasks / name, f"--target-type={target_type}")
            print_result(f"`evaluate` of `fusion` on {name}", seconds, "s")
        tags = self.options.tasks / "tags" / "labels.txt"
        first_tags = dict(zip(read_column(tags, 0), read_column(tags, 1), strict=True))
        labels = write_list(self.directory / "first-tags.txt", list(first_tags), list(first_tags.values()))
        options = [self.directory / "model", "--scratch", self.warm]
        seconds = measure_command("train", tags, *options, "--target-type=multilabel", run_count=3).wall_seconds
        reference = measure_command("train", labels, *options, run_count=3).wall_seconds
        print_result("`train` on 30 tags", seconds, "s", "one label for the same clips", reference)

    def time_searches(self) -> None:
        labels = write_mixed_clips(self.mood, self.directory / "mixed", 3000)
        measure_command("extract", labels, self.warm)
        seconds = {}
        for system in ("svm-grid", "rca-grid", "simca-grid", "fusion"):
            argv = [labels, self.directory / system, "--system", system, "--scratch", self.warm]
            seconds[system] = measure_command("train", *argv).wall_seconds
            print_result(f"`train` of `{system}` on 3,000 clips", seconds[system], "s")
        if self.options.grid_search:
            from sklearn.model_selection import GridSearchCV, StratifiedKFold
            from sklearn.svm import SVC

            from mirex_submit.learn import svm
            from mirex_submit.learn.preprocessing import QuantileScaler

            values = mirex_submit.export(labels, system="svm", scratch=self.warm).values
            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            search = GridSearchCV(SVC(), {"C": svm.COSTS, "gamma": svm.GAMMAS}, cv=folds, n_jobs=CORE_COUNT)
            reference, _ = measure_call(
                search.fit, QuantileScaler.fit(values).transform(values), read_column(labels, 1)
            )
            print_result("`svm-grid` on 3,000 clips", seconds["svm-grid"], "s", "`GridSearchCV(SVC())`", reference)

    def time_mirex_run(self) -> None:
        labels = write_mixed_clips(self.mood, self.directory / "mixed", 7000)
        cost = measure_command("evaluate", labels, self.directory / "mirex", "--scratch", self.directory / "large")
        reference = 7000 * self.peer_milliseconds["essentia"] / 1000 / CORE_COUNT
        name = "7,000 clips: extraction and three folds of `fusion`"
        print_result(name, cost.wall_seconds, "s", "Essentia's extraction, at its rate per clip", reference)
        print_result("7,000 clips, memory", cost.megabytes, "MB")

    def time_cluster(self) -> None:
        from distributed import LocalCluster

        with LocalCluster(
            n_workers=CORE_COUNT, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            options = ("--system=fusion", "--scheduler", cluster.scheduler_address)
            self.extract_cold(self.clips[:16], *options)
            remote, local = (self.extract_cold(self.clips, *options[:count]).wall_seconds for count in (3, 1))
            print_result("all the clips on running Dask workers", remote, "s", "local processes", local)


PARTS = {
    name.removeprefix("time_"): method for name, method in vars(SpeedBenchmark).items() if name.startswith("time_")
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--grid-search", action="store_true", help="also run scikit-learn's search, which is slow")
    arguments = parser.parse_args()
    print_header("measure", "mirex-submit", "reference", "its time", "speed-up")
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmark = SpeedBenchmark(arguments, Path(temporary_directory))
        for part in arguments.only:
            PARTS[part](benchmark)
