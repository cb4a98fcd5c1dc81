"""The tables of docs/accuracy.md on the development sets.

    python benchmarks/accuracy.py TASKS SCRATCH TABLE...

TASKS has a directory per set, each with labels.txt, groups.txt and the folds train1.txt, truth1.txt and so on to 3.
`external` needs each set's musicnn.csv, and `review` needs espeak-ng.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from task_data import TARGET_TYPES, read_rows
from timing import print_header, print_row, read_column

import mirex_submit
from mirex_submit.learn.systems import SYSTEMS

CLASS_SETS = ("genre", "mood", "composer", "ballroom")
PRIMARY_METRICS = {"multiclass": "accuracy", "multilabel": "roc_auc", "regression": "r2"}


def evaluate_given_folds(task: Path, **options):
    splits = [(task / f"train{number}.txt", task / f"truth{number}.txt") for number in (1, 2, 3)]
    target_type = TARGET_TYPES.get(task.name, "multiclass")
    return mirex_submit.evaluate(split=splits, target_type=target_type, quiet=True, **options)


def format_percent(value: float) -> str:
    return f"{100 * value:.1f}"


def print_systems(tasks: Path, **options) -> None:
    names = [name for name, system in SYSTEMS.items() if "audio" in system.feature_sets]
    results = [evaluate_given_folds(tasks / name, system=names, **options).systems for name in CLASS_SETS]
    print_header("accuracy, %", *CLASS_SETS)
    for name in names:
        print_row(f"`{name}`", *(format_percent(systems[name].accuracy.value) for systems in results))
    fusion = [systems["fusion"] for systems in results]
    print_row("`fusion`, class-normalised", *(format_percent(system.class_normalised.value) for system in fusion))
    print_row("`fusion`, calibration error", *(format_percent(system.calibration.error) for system in fusion))


def print_target_types(tasks: Path, **options) -> None:
    print_header("set", "system", "metric", "mean over folds, %")
    for name, target_type in TARGET_TYPES.items():
        systems = ["fusion"] if name == "midi-tags" else ["fusion", "svm", "svm-grid"]
        evaluation = evaluate_given_folds(tasks / name, system=systems, groups=tasks / name / "groups.txt", **options)
        for system, results in evaluation.systems.items():
            values = dict(results.fold_means)
            if target_type == "regression":
                for target in results.outputs:
                    values[f"r2 of {target}"] = np.mean([fold.outputs[target]["r2"] for fold in results.folds])
            for metric, value in values.items():
                print_row(name, f"`{system}`", metric, format_percent(value))


def print_external(tasks: Path, **options) -> None:
    print_header("set", "metric", "`fusion`", "musicnn alone", "both", "`fusion` with 1,000 columns of noise")
    for name in ("genre", "ballroom", "tags", "emotion"):
        task, metric = tasks / name, PRIMARY_METRICS[TARGET_TYPES.get(name, "multiclass")]
        paths = read_column(task / "extract.txt", 0)
        noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(paths), 1000)), paths).add_prefix("noise")
        grouped = options | {"groups": task / "groups.txt"}
        uses = ["builtin", "own", "both"]
        systems = evaluate_given_folds(task, features=task / "musicnn.csv", use=uses, **grouped).systems
        results = [systems[f"fusion{suffix}"] for suffix in ("", "-own-only", "+own")]
        results.append(evaluate_given_folds(task, features=noise, **grouped).systems["fusion"])
        print_row(name, metric, *(format_percent(result.fold_means[metric]) for result in results))


def print_high_level(tasks: Path, **options) -> None:
    print_header("accuracy, %", "without", "with")
    for source, target in (("genre", "mood"), ("mood", "genre")):
        labels = dict(read_rows(tasks / source / "labels.txt"))
        paths = [*labels, *read_column(tasks / target / "labels.txt", 0)]
        for group in mirex_submit.duplicates(paths, quiet=True, **options).groups:
            if not set(group) <= labels.keys():  # the two sets share a few recordings
                labels = {path: label for path, label in labels.items() if path not in group}
        model = mirex_submit.train(labels, system="svm-grid", quiet=True, **options)
        systems = ["svm-grid", "fusion"]
        results = [
            evaluate_given_folds(tasks / target, system=systems, high_level=item, **options) for item in (None, model)
        ]
        for system in systems:
            accuracies = (format_percent(result.systems[system].accuracy.value) for result in results)
            print_row(f"{source} → {target}, `{system}`", *accuracies)


def print_review(tasks: Path, **options) -> None:
    """Count what `--review` flags among held-out music, speech and noise, over the three folds."""
    print_header("flagged", "held-out music", "speech", "noise")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        text = "The list names every clip. Nobody has cleaned these files, so some of them hold no music at all. " * 4
        for index, voice in enumerate(["en", "en-us+f3", "de+m3", "es+f2", "fr", "it+f4"]):
            subprocess.run(["espeak-ng", "-v", voice, "-w", directory / f"speech{index}.wav", text], check=True)
        for index, slope in enumerate(np.linspace(0, 1, 6)):  # from white to brown
            noise = np.fft.irfft(np.fft.rfft(rng.normal(size=661500)) / np.arange(600, 331351) ** slope)
            soundfile.write(directory / f"noise{index}.wav", noise / np.abs(noise).max(), 22050)
        for name in CLASS_SETS:
            flags = [[], [], []]
            for number in (1, 2, 3):
                model = mirex_submit.train(tasks / name / f"train{number}.txt", quiet=True, **options)
                inputs = (
                    tasks / name / f"test{number}.txt",
                    list(directory.glob("speech*")),
                    list(directory.glob("noise*")),
                )
                for input_flags, clips in zip(flags, inputs, strict=True):
                    mirex_submit.classify(model, clips, review=directory / "review.csv", quiet=True, **options)
                    input_flags += (pd.read_csv(directory / "review.csv").unlike_training == "yes").tolist()
            print_row(name, *(f"{sum(input_flags)} of {len(input_flags)}" for input_flags in flags))


def print_segments(tasks: Path, **options) -> None:
    """Compare the timeline of a mix of 30 unseen tracks of 20 to 30 s with the predictions for the separate tracks."""
    print_header("set", "separate tracks, %", "time labelled correctly, %", "ratio")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as directory_name:
        mix_path, timeline_path = Path(directory_name, "mix.wav"), Path(directory_name, "timeline.csv")
        for name in CLASS_SETS:
            scores = []
            for number in (1, 2, 3):
                model = mirex_submit.train(tasks / name / f"train{number}.txt", quiet=True, **options)
                truth = tasks / name / f"truth{number}.txt"
                indices = rng.choice(len(read_column(truth, 0)), 30, replace=False)
                paths, labels = (np.array(read_column(truth, index))[indices] for index in (0, 1))
                tracks = [soundfile.read(path, rng.integers(20, 31) * 22050, dtype="float32") for path in paths]
                soundfile.write(mix_path, np.concatenate([samples for samples, _ in tracks]), 22050)
                separate = np.mean(mirex_submit.classify(model, tracks, quiet=True).labels == labels)
                mirex_submit.classify(model, [mix_path], segments=timeline_path, quiet=True)
                timeline, ends = pd.read_csv(timeline_path), np.cumsum([len(samples) / 22050 for samples, _ in tracks])
                times = np.arange(0, ends[-1] - 0.1, 0.1)
                predicted = timeline.label.to_numpy()[np.searchsorted(timeline.end_seconds, times)]
                scores.append((separate, np.mean(predicted == labels[np.searchsorted(ends, times)])))
            separate, mixed = np.mean(scores, axis=0)
            print_row(name, format_percent(separate), format_percent(mixed), f"{mixed / separate:.2f}")


TABLES = {
    "systems": print_systems,
    "target-types": print_target_types,
    "external": print_external,
    "high-level": print_high_level,
    "review": print_review,
    "segments": print_segments,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    arguments = parser.parse_args()
    for table in arguments.tables:
        TABLES[table](arguments.tasks, scratch=arguments.scratch)
        print()
