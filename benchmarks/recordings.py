"""Measure the detection of clips that come from one recording.

    python benchmarks/recordings.py segments TASK [--scenario NAME ...] [--songs 100] [--draws 5]
    python benchmarks/recordings.py distinct TASK [TASK ...] [--target-type TYPE]
    python benchmarks/recordings.py codecs TASK
    python benchmarks/recordings.py scale TASK [--clips 70000]

A TASK is a directory with labels.txt and groups.txt.

segments  cuts one song per artist into segments, gives each song one of four random labels, and evaluates without
          groups. The accuracy is the mean over draws of the labels; chance is 25%.
distinct  detects recordings among a task's clips without its groups, and evaluates with and without the detected pairs.
codecs    looks up re-encoded 5 s excerpts among the whole clips.
scale     times detection on synthetic fingerprints that resemble the task's.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
from changes import LOW_QUALITY, write_mp3

import mirex_submit
from mirex_submit.audio.extract import extract_features as extract_audio_features
from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import FINGERPRINT, FeatureBlocks, RaggedArray
from mirex_submit.midi.extract import extract_features as extract_midi_features
from mirex_submit.model_selection.duplicates import find_duplicate_pairs
from mirex_submit.model_selection.graph import label_components
from mirex_submit.model_selection.recordings import find_recording_pairs
from mirex_submit.model_selection.signatures import CODES, EDGES, PROFILE
from mirex_submit.model_selection.training_index import TrainingSetIndex


def cut_regularly(length, hop):
    return [(start, start + length) for start in range(0, 30 - length + 1, hop)]


# name: the (start, end) of each segment in seconds, whether the names identify the song, whether segments are MP3
SCENARIOS = {
    "3s-named": (cut_regularly(3, 3), True, False),
    "10s-named": (cut_regularly(10, 10), True, False),
    "overlapping": (cut_regularly(10, 5), False, False),
    "trimmed": ([(0, 30), (2, 30)], False, False),
    "10s": (cut_regularly(10, 10), False, False),
    "3s": (cut_regularly(3, 3), False, False),
    "5s-mp3": (cut_regularly(5, 5), False, True),
    "5s-gaps": (cut_regularly(5, 12), False, False),
}


def read_groups(task):
    return dict(line.split("\t") for line in (task / "groups.txt").read_text().splitlines())


def extract_fingerprints(paths):
    extract = extract_midi_features if paths[0].endswith(".mid") else extract_audio_features
    return FeatureBlocks.from_clips([extract(path, ["fingerprint"]) for path in paths])


def detect_recordings(paths, features, **options):
    pairs = find_recording_pairs([Clip(path, path) for path in paths], features, [{}] * len(paths), **options)
    return label_components(pairs, len(paths))


def compare_partitions(detected, expected):
    """Return the fraction of expected pairs that are detected, and the count of clips joined with another group's."""
    is_expected, is_detected = (np.equal.outer(groups, groups) for groups in (np.array(expected), detected))
    recall = ((is_expected & is_detected).sum() - len(detected)) / (is_expected.sum() - len(detected))
    return recall, (is_detected & ~is_expected).any(axis=1).sum()


def evaluate_metric(labels, **options):
    """Return the default system's accuracy or macro ROC-AUC, in percent."""
    ranking = mirex_submit.evaluate(labels, quiet=True, **options).to_frame()
    return 100 * ranking.select_dtypes("float").iloc[0, 0]


def evaluate_without_segments(labels, **options):
    """Evaluate with only whole duplicates grouped."""

    def find_pairs(clips, features, metadata, **_):
        return find_duplicate_pairs(features.blocks[FINGERPRINT])

    with patch("mirex_submit.pipeline.grouping.find_recording_pairs", find_pairs):
        return evaluate_metric(labels, **options)


def write_segments(song_paths, scenario, directory):
    """Return the segments' paths and song indices, in the order of the paths."""
    intervals, is_named, is_mp3 = SCENARIOS[scenario]
    rng, songs = np.random.default_rng(0), {}
    for song_index, song_path in enumerate(song_paths):
        samples, sample_rate = soundfile.read(song_path)
        for index, (start, end) in enumerate(intervals):
            stem = Path(directory, f"song{song_index}_{index}" if is_named else rng.bytes(8).hex())
            if len(segment := samples[start * sample_rate : end * sample_rate]) < sample_rate:
                continue
            if is_mp3:
                path = write_mp3(stem, segment, sample_rate, kilobits=128)
            else:
                soundfile.write(path := stem.with_suffix(".wav"), segment, sample_rate)
            songs[str(path)] = song_index
    return sorted(songs), np.array([songs[path] for path in sorted(songs)])


def measure_segments(arguments):
    song_paths = list({artist: path for path, artist in read_groups(arguments.tasks[0]).items()}.values())
    print(
        "| segments | pairs found | groups | accuracy | with the true songs | without detection |\n" + "|---" * 6 + "|"
    )
    for scenario in arguments.scenario or SCENARIOS:
        with tempfile.TemporaryDirectory() as directory:
            paths, songs = write_segments(song_paths[: arguments.songs], scenario, directory)
            detected = detect_recordings(paths, extract_fingerprints(paths))
            options, accuracies = {"scratch": Path(directory, "cache"), "jobs": arguments.jobs}, []
            for draw in range(arguments.draws):
                song_labels = np.random.default_rng(draw).permutation(arguments.songs) % 4
                labels = {path: "wxyz"[label] for path, label in zip(paths, song_labels[songs], strict=True)}
                true_groups = dict(zip(paths, map(str, songs), strict=True))
                accuracies.append(
                    [
                        evaluate_metric(labels, **options),
                        evaluate_without_segments(labels, groups=true_groups, **options),
                        evaluate_without_segments(labels, **options),
                    ]
                )
        cells = " | ".join(f"{accuracy:.1f}" for accuracy in np.mean(accuracies, axis=0))
        recall, _ = compare_partitions(detected, songs)
        print(f"| {scenario} | {recall:.0%} | {detected.max() + 1} | {cells} |", flush=True)


def measure_distinct(arguments):
    print("| set | clips | grouped | with another group | without detection | with detection | with its groups |")
    print("|---" * 7 + "|")
    for task in arguments.tasks:
        groups = read_groups(task)
        detected = detect_recordings(list(groups), extract_fingerprints(list(groups)))
        _, false_count = compare_partitions(detected, list(groups.values()))
        grouped_count = (np.bincount(detected)[detected] > 1).sum()
        options = {"repeats": arguments.draws, "target_type": arguments.target_type, "jobs": arguments.jobs}
        metrics = [
            evaluate(task / "labels.txt", groups=source, scratch=arguments.scratch, **options)
            for evaluate, source in [
                (evaluate_without_segments, "none"),
                (evaluate_metric, "none"),
                (evaluate_metric, task / "groups.txt"),
            ]
        ]
        cells = " | ".join(f"{metric:.1f}" for metric in metrics)
        print(f"| {task.name} | {len(groups)} | {grouped_count} | {false_count} | {cells} |", flush=True)


def measure_codecs(arguments):
    paths = list(read_groups(arguments.tasks[0]))[: arguments.songs]
    clips, rng = [Clip(path, path) for path in paths], np.random.default_rng(0)
    index = TrainingSetIndex.from_clips(clips, paths, extract_fingerprints(paths), [{}] * len(paths))
    print("| 5 s excerpt as | matched to its clip | matched to another |\n|---|---|---|")
    for name, write in LOW_QUALITY.items():
        with tempfile.TemporaryDirectory() as directory:
            excerpts = []
            for path in paths:
                samples, sample_rate = soundfile.read(path)
                excerpt = samples[rng.integers(len(samples) - 5 * sample_rate) :][: 5 * sample_rate]
                excerpts.append(str(write(Path(directory, rng.bytes(8).hex()), excerpt, sample_rate)))
            overlap = index.find_overlap([Clip(path, path) for path in excerpts], extract_fingerprints(excerpts))
        correct_count = sum(excerpt == clip for excerpt, clip in overlap.items())
        print(f"| {name} | {correct_count} | {len(overlap) - correct_count} |", flush=True)


def synthesize_fingerprints(real, clip_count, rng):
    """Return blocks of distinct clips: profiles are mixtures of real ones, and each clip's codes have permuted bits."""
    sources = rng.integers(len(real), size=(3, clip_count))
    profiles = np.zeros((clip_count, real.blocks[PROFILE].shape[1]), np.float16)
    for source in sources:
        profiles += real.blocks[PROFILE][source] / 3
    codes = real.ragged_blocks[CODES].take(sources[0])
    for start, stop in zip(codes.offsets[:-1], codes.offsets[1:], strict=True):
        bits = np.unpackbits(codes.values[start:stop].view(np.uint8), axis=1)
        codes.values[start:stop] = np.packbits(bits.take(rng.permutation(32), axis=1), axis=1).view(np.uint32)
    fingerprints = rng.standard_normal((clip_count, real.blocks[FINGERPRINT].shape[1]), np.float32)
    fingerprints /= np.linalg.norm(fingerprints, axis=1, keepdims=True)
    blocks = {FINGERPRINT: fingerprints, PROFILE: profiles, EDGES: real.blocks[EDGES][sources[0]]}
    return FeatureBlocks(clip_count, blocks, {CODES: RaggedArray(codes.values, codes.offsets)})


def measure_scale(arguments):
    real = extract_fingerprints(list(read_groups(arguments.tasks[0])))
    print("| clips | CPU seconds | peak memory of the process, MB | groups |\n|---|---|---|---|")
    for clip_count in (len(real), arguments.clips // 4, arguments.clips // 2, arguments.clips):
        features = (
            real if clip_count == len(real) else synthesize_fingerprints(real, clip_count, np.random.default_rng(0))
        )
        start_seconds = time.process_time()
        detected = detect_recordings(
            [f"/music/{index // 100}/clip{index}.wav" for index in range(clip_count)], features
        )
        peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"| {clip_count} | {time.process_time() - start_seconds:.1f} | {peak_megabytes} | {detected.max() + 1} |")


def main():
    commands = {
        "segments": measure_segments,
        "distinct": measure_distinct,
        "codecs": measure_codecs,
        "scale": measure_scale,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("tasks", nargs="+", type=Path, metavar="TASK")
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS)
    parser.add_argument("--songs", type=int, default=100)
    parser.add_argument("--draws", type=int, default=5, help="draws of the labels, or repeats of the folds")
    parser.add_argument("--clips", type=int, default=70_000)
    parser.add_argument("--target-type", default="multiclass")
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    commands[arguments.command](arguments)


if __name__ == "__main__":
    main()
