"""GTZAN's fault-filtered split and EmoMusic's split, beside the published results.

    python benchmarks/published.py TASKS SCRATCH [--features musicnn.csv] [--embedding openai/whisper-tiny]

TASKS has the directories gtzan and emomusic, each with train1.txt, valid1.txt and truth1.txt (docs/accuracy.md).
`--features` names a table in each of them. These splits are for reporting only: select nothing by them.
The CPU time is that of extracting the test clips into an empty cache, start-up included.
"""

import argparse
import tempfile
from pathlib import Path

from timing import measure_command, print_header, print_row, read_column

import mirex_submit

# GTZAN accuracy, then EmoMusic R² of valence and arousal, in percent. Each is a shallow probe on fixed features.
PUBLISHED_RESULTS = {
    "MFCC (Castellon, Donahue and Liang, 2021)": (44.8, 26.5, 47.9),
    "musicnn (the same)": (79.0, 46.6, 70.3),
    "Jukebox, 5B parameters (the same)": (79.7, 61.7, 72.1),
    "MERT-95M (Li et al.)": (78.6, 60.0, 76.4),
    "MERT-330M (Li et al.)": (79.3, 61.2, 74.7),
    "MusicFM (MuQ's MARBLE table)": (83.8, 60.3, 76.3),
    "MuQ-iter (the same)": (85.6, 62.8, 76.1),
}


def evaluate_split(task: Path, target_type: str, table_name: str | None, **options):
    evaluation = mirex_submit.evaluate(
        split=[(task / "train1.txt", task / "truth1.txt")],
        validation=task / "valid1.txt",
        target_type=target_type,
        features=table_name and task / table_name,
        quiet=True,
        **options,
    )
    return evaluation.systems["fusion"]


def measure_cpu_milliseconds(task: Path, embedding: str | None, clip_count: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        clips = Path(directory, "clips.txt")
        paths = read_column(task / "test1.txt", 0)[:clip_count]
        clips.write_text("\n".join(paths))
        options = ["--system=fusion", *([f"--embedding={embedding}"] if embedding else [])]
        return 1000 * measure_command("extract", clips, Path(directory, "cache"), *options).cpu_seconds / len(paths)


def print_results(name: str, tasks: Path, scratch: Path, table_name: str | None = None, embedding: str | None = None):
    options = {"table_name": table_name, "embedding": embedding, "scratch": scratch}
    gtzan = evaluate_split(tasks / "gtzan", "multiclass", **options)
    emomusic = evaluate_split(tasks / "emomusic", "regression", **options)
    estimates = [gtzan.accuracy, *(emomusic.outputs[target]["r2"] for target in ("valence", "arousal"))]
    cells = [
        cell
        for item in estimates
        for cell in (f"{100 * item.value:.1f}", f"{100 * item.low:.1f}–{100 * item.high:.1f}")
    ]
    milliseconds = (
        "" if table_name else f"{measure_cpu_milliseconds(tasks / 'gtzan', embedding, 48 if embedding else 290):.0f}"
    )
    print_row(name, *cells, milliseconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--features", action="append", default=[])
    parser.add_argument("--embedding", action="append", default=[])
    arguments = parser.parse_args()
    interval = "95% interval"
    print_header(
        "system", "GTZAN accuracy", interval, "valence R²", interval, "arousal R²", interval, "CPU ms per clip"
    )
    print_results("`fusion`", arguments.tasks, arguments.scratch)
    for table in arguments.features:
        print_results(f"`fusion` with {Path(table).stem}", arguments.tasks, arguments.scratch, table_name=table)
    for encoder in arguments.embedding:
        print_results(f"`fusion` with {encoder}", arguments.tasks, arguments.scratch, embedding=encoder)
    for system, values in PUBLISHED_RESULTS.items():
        print_row(system, *(cell for value in values for cell in (value, "")), "")
