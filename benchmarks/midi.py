"""Prints the tables of docs/midi.md.

    python benchmarks/midi.py members|windows|subsampling|ablation|speed TASK [--scratch DIRECTORY]
    python benchmarks/midi.py fusion|duplicates TASK [--midi DIRECTORY] [--scratch DIRECTORY]
    python benchmarks/midi.py melody|melody-errors TASK --index index.tsv

TASK has labels.txt, groups.txt and the folds train1.txt, truth1.txt and so on to 3. With --midi, each clip is replaced
by the MIDI file with its stem in DIRECTORY. The index has the columns file and melody_name.
"""

import argparse
import csv
import tempfile
import time
from itertools import groupby
from pathlib import Path

import mido
import numpy as np
import symusic

import mirex_submit
from mirex_submit.datatypes.features import DUPLICATE_SIMILARITY, FINGERPRINT
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.learn.windowed import mlp, shallow
from mirex_submit.lists.writers import write_tsv
from mirex_submit.midi.decode import decode_piece
from mirex_submit.midi.extract import extract_features
from mirex_submit.midi.melody import extract_skyline, select_melody_part
from mirex_submit.midi.smf import encode_tracks, find_named_tracks, read_midi_file

SINGLE_SYSTEMS = [name for name, system in SYSTEMS.items() if "window" in system.parameters]
WINDOW_LENGTHS = [1, 3, 10, 30, 100]
ENSEMBLE = "midi-vote-quadratic"
MELODY_TRACK = "labelled melody"


def print_row(*cells):
    """Print a Markdown row, with floats as percentages."""
    print("|", " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


def read_mapping(path: Path) -> dict[str, str]:
    return dict(line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())


def list_paths(task: Path) -> list[str]:
    return list(read_mapping(task / "labels.txt"))


def redirect_lists(task: Path, midi_directory: Path, output_directory: Path) -> Path:
    """Copy the task's lists, with each clip replaced by the file with its stem in `midi_directory`."""
    for path in [task / "labels.txt", task / "groups.txt", *task.glob("tr*[123].txt")]:
        rows = [
            (f"{midi_directory.resolve() / Path(clip).stem}.mid", cell) for clip, cell in read_mapping(path).items()
        ]
        write_tsv(output_directory / path.name, rows)
    return output_directory


def get_run_options(arguments) -> dict:
    return {"scratch": arguments.scratch, "jobs": arguments.jobs, "quiet": True}


def evaluate_given_folds(task: Path, arguments, **options):
    splits = [(task / f"train{fold}.txt", task / f"truth{fold}.txt") for fold in (1, 2, 3)]
    return mirex_submit.evaluate(split=splits, **get_run_options(arguments), **options).systems


def report_fusion(task: Path, arguments):
    """Accuracy on the given folds, and over three repeats of grouped 3-fold cross-validation."""
    given, options = evaluate_given_folds(task, arguments), get_run_options(arguments)
    repeated = mirex_submit.evaluate(task / "labels.txt", groups=task / "groups.txt", repeats=3, **options).systems
    print_row("fusion", given["fusion"].accuracy.value, repeated["fusion"].accuracy.value)


def report_members(task: Path, arguments):
    """Both ensembles, then each member's quadratic vote weights and accuracies at 30, 60 and 90 bars."""
    results = evaluate_given_folds(task, arguments, system=["midi-vote", ENSEMBLE])
    for name, result in results.items():
        print_row(name, result.accuracy.value)
    for name, group in groupby(results[ENSEMBLE].members, key=lambda member: member.name):
        members = list(group)
        print_row(name, *(f"{member.authority:.2f}" for member in members), *(member.accuracy for member in members))


def report_windows(task: Path, arguments):
    shallow.INNER_FOLD_COUNT = 2  # in a single system, the inner folds only calibrate the probabilities
    results = evaluate_given_folds(task, arguments, system=SINGLE_SYSTEMS, window=WINDOW_LENGTHS)
    print_row("bars", *WINDOW_LENGTHS)
    for name in SINGLE_SYSTEMS:
        print_row(name, *(results[f"{name}-w{length}"].accuracy.value for length in WINDOW_LENGTHS))


def report_subsampling(task: Path, arguments):
    """Accuracy at 30 bars, with and without the limits on windows and updates."""
    options = {"system": ["midi-nn", "midi-svm", "midi-mlp"], "window": [30]}
    shallow.INNER_FOLD_COUNT = 2
    limited_results = evaluate_given_folds(task, arguments, **options)
    shallow.NEAREST_NEIGHBOR = shallow.NEAREST_NEIGHBOR._replace(max_window_count=10**6)
    shallow.SVM = shallow.SVM._replace(max_window_count=10**6)
    mlp.MAX_UPDATE_COUNT = 10**9
    for name, result in evaluate_given_folds(task, arguments, **options).items():
        print_row(name, limited_results[name].accuracy.value, result.accuracy.value)


def remove_instruments(score):
    score.tracks = [track for track in score.tracks if not track.is_drum]
    for track in score.tracks:
        track.program = 0
    return score


def merge_parts(score):
    notes = [note for track in remove_instruments(score).tracks for note in track.notes]
    score.tracks = [symusic.Track(notes=[symusic.Note(note.time, note.duration, note.pitch, 80) for note in notes])]
    return score


def transpose_and_resample(score):
    score.tracks = list(score.tracks)[::-1]
    return score.resample(96).shift_pitch(1)


def transform_files(task: Path, transform, output_directory: Path) -> Path:
    for path in list_paths(task):
        transform(symusic.Score(path, sanitize_data=True)).dump_midi(output_directory / f"{Path(path).stem}.mid")
    return redirect_lists(task, output_directory, output_directory)


def report_ablation(task: Path, arguments):
    for transform in remove_instruments, merge_parts:
        print(transform.__name__)
        with tempfile.TemporaryDirectory() as directory:
            report_fusion(transform_files(task, transform, Path(directory)), arguments)


def extract_fingerprints(task: Path) -> np.ndarray:
    return np.array([extract_features(path, ["fingerprint"]).blocks[FINGERPRINT] for path in list_paths(task)])


def report_duplicates(task: Path, arguments):
    fingerprints = extract_fingerprints(task)
    with tempfile.TemporaryDirectory() as directory:
        duplicates = extract_fingerprints(transform_files(task, transpose_and_resample, Path(directory)))
    print_row("pairs", "count", "matched", "minimum similarity", "maximum similarity")
    for name, similarities in (
        ("duplicates", np.vecdot(fingerprints, duplicates)),
        ("others", (fingerprints @ fingerprints.T)[np.triu_indices(len(fingerprints), 1)]),
    ):
        match_count = (similarities >= DUPLICATE_SIMILARITY).sum()
        print_row(name, len(similarities), match_count, f"{similarities.min():.2f}", f"{similarities.max():.2f}")


def find_melody_tracks(task: Path, index_path: Path) -> dict[str, list[int]]:
    """Return, by path, the indices of the tracks that have the index's melody_name."""
    with open(index_path, encoding="utf-8", newline="") as stream:
        names = {row["file"]: row["melody_name"] for row in csv.DictReader(stream, delimiter="\t")}
    return {path: find_named_tracks(read_midi_file(path).tracks, names[Path(path).name]) for path in list_paths(task)}


def check_melody_selection(melody_tracks: dict[str, list[int]]) -> np.ndarray:
    """Return (3, file_count) flags: whether the selected part, the highest part and all parts are in a melody track."""
    rows = []
    for path, track_indices in melody_tracks.items():
        piece = decode_piece(read_midi_file(path))
        notes, is_melody = piece.notes, np.isin(piece.track_indices, track_indices)
        highest_part = (np.bincount(notes.part, notes.pitch) / np.maximum(np.bincount(notes.part), 1)).argmax()
        selected_part = select_melody_part(notes, extract_skyline(notes))
        rows.append((is_melody[selected_part], is_melody[highest_part], is_melody[notes.part].all()))
    return np.array(rows).T


def report_melody(task: Path, arguments):
    is_correct, is_highest, is_trivial = check_melody_selection(find_melody_tracks(task, arguments.index))
    print_row("files", "count", "automatic selection", "highest mean pitch")
    for name, mask in ("all", np.ones_like(is_trivial)), ("with several candidates", ~is_trivial):
        print_row(name, mask.sum(), is_correct[mask].mean(), is_highest[mask].mean())


def find_ensemble_errors(task: Path, arguments, **options) -> np.ndarray:
    """Return a (file_count,) mask of the files that the ensemble misclassifies on the given folds."""
    predictions = {}
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, "predictions.txt")
        for fold in 1, 2, 3:
            lists = task / f"train{fold}.txt", task / f"truth{fold}.txt"
            mirex_submit.train_test(*lists, output_path, system=ENSEMBLE, **get_run_options(arguments), **options)
            predictions |= read_mapping(output_path)
    return np.array([predictions[path] != label for path, label in read_mapping(task / "labels.txt").items()])


def report_melody_errors(task: Path, arguments):
    """The ensemble's errors with the automatic melody, and with the index's melody in training and test files."""
    melody_tracks = find_melody_tracks(task, arguments.index)
    is_correct = check_melody_selection(melody_tracks)[0]
    name_event = b"\0\xff\x03" + bytes([len(MELODY_TRACK)]) + MELODY_TRACK.encode()
    with tempfile.TemporaryDirectory() as directory:
        for path, track_indices in melody_tracks.items():
            midi_file = read_midi_file(path)
            tracks = [
                name_event + track if index in track_indices else track for index, track in enumerate(midi_file.tracks)
            ]
            Path(directory, f"{Path(path).stem}.mid").write_bytes(encode_tracks(tracks, midi_file.ticks_per_beat))
        named_task = redirect_lists(task, Path(directory), Path(directory))
        named_errors = find_ensemble_errors(named_task, arguments, melody_track=MELODY_TRACK)
    automatic_errors = find_ensemble_errors(task, arguments)
    print_row("automatic selection", "files", "errors, automatic", "errors, named", "errors in both")
    for name, mask in ("correct", is_correct), ("incorrect", ~is_correct), ("all", np.ones_like(is_correct)):
        errors = automatic_errors, named_errors, automatic_errors & named_errors
        print_row(name, mask.sum(), *(is_error[mask].sum() for is_error in errors))


def report_speed(task: Path, arguments):
    readers = {
        "mido, parsing alone": lambda path: mido.MidiFile(path, clip=True),
        "features of all 24 members": lambda path: extract_features(path, SYSTEMS[ENSEMBLE].feature_sets["midi"]),
        "features of fusion": lambda path: extract_features(path, ["score"]),
    }
    paths, cpu_seconds = list_paths(task), dict.fromkeys(readers, 0.0)
    for path in paths:
        for name, read_file in readers.items():
            start_time = time.thread_time()
            read_file(path)
            cpu_seconds[name] += time.thread_time() - start_time
    for name, seconds in cpu_seconds.items():
        print_row(name, f"{1000 * seconds / len(paths):.1f} ms of CPU per file")
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    mirex_submit.train_test(task / "train1.txt", task / "truth1.txt", system=ENSEMBLE, **get_run_options(arguments))
    wall_seconds, training_seconds = time.perf_counter() - wall_start, time.process_time() - cpu_start
    print_row(f"one fold of {ENSEMBLE}", f"{wall_seconds:.0f} s", f"{training_seconds:.0f} s of CPU in training")


REPORTS = {
    "fusion": report_fusion,
    "members": report_members,
    "windows": report_windows,
    "subsampling": report_subsampling,
    "ablation": report_ablation,
    "duplicates": report_duplicates,
    "melody": report_melody,
    "melody-errors": report_melody_errors,
    "speed": report_speed,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=REPORTS)
    parser.add_argument("task", type=Path)
    for option in "--midi", "--index", "--scratch":
        parser.add_argument(option, type=Path)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        task = redirect_lists(arguments.task, arguments.midi, Path(directory)) if arguments.midi else arguments.task
        REPORTS[arguments.table](task, arguments)


if __name__ == "__main__":
    main()
