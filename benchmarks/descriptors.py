"""Compare the descriptors with Essentia's and librosa's, and the tempo and key with annotations.

    python benchmarks/descriptors.py agreement --peer PYTHON_WITH_ESSENTIA TASK [TASK ...]
    python benchmarks/descriptors.py annotations INDEX.tsv TASK

A task is a directory whose extract.txt lists clips. The index has the columns file, bpm and key ("F# minor").
"""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from mirex_submit.audio.analysis import FRAME_LENGTH, FRAME_RATE, HOP_LENGTH, SAMPLE_RATE, SegmentAnalysis
from mirex_submit.audio.descriptors.table1 import DESCRIPTOR_EXTRACTORS
from mirex_submit.audio.descriptors.tonal import estimate_key
from mirex_submit.audio.dsp.beats import estimate_tempo
from mirex_submit.audio.io.segments import load_segments

ENHARMONIC_SHARPS = {"Db": "C#", "Eb": "D#", "Gb": "F#", "Ab": "G#", "Bb": "A#"}


def read_clip_paths(task_directory):
    return (task_directory / "extract.txt").read_text().splitlines()


def compute_our_means(samples):
    analysis = SegmentAnalysis(samples)
    values = {name: value for extract in DESCRIPTOR_EXTRACTORS.values() for name, value in extract(analysis).items()}
    return {name: np.atleast_2d(value).mean(axis=1) for name, value in values.items()}


def compute_librosa_means(samples):
    import librosa

    framing = {"n_fft": FRAME_LENGTH, "hop_length": HOP_LENGTH}
    magnitude = abs(librosa.stft(samples, **framing))
    envelope = librosa.onset.onset_strength(y=samples, sr=SAMPLE_RATE)
    series = {
        "mfcc": librosa.feature.mfcc(y=samples, sr=SAMPLE_RATE, n_mfcc=13, n_mels=40, htk=True, fmax=10000, **framing),
        "spectral_energy": librosa.feature.rms(y=samples, frame_length=FRAME_LENGTH, hop_length=HOP_LENGTH) ** 2,
        "spectral_spread": librosa.feature.spectral_bandwidth(S=magnitude, sr=SAMPLE_RATE) ** 2,
        "spectral_rolloff": librosa.feature.spectral_rolloff(S=magnitude**2, sr=SAMPLE_RATE),
        "zero_crossing_rate": librosa.feature.zero_crossing_rate(
            samples, frame_length=FRAME_LENGTH, hop_length=HOP_LENGTH
        ),
        "bpm": librosa.feature.tempo(onset_envelope=envelope, sr=SAMPLE_RATE),
        "onset_rate": len(librosa.onset.onset_detect(onset_envelope=envelope, sr=SAMPLE_RATE))
        * SAMPLE_RATE
        / len(samples),
        "tuning_frequency": 440 * 2 ** (librosa.estimate_tuning(y=samples, sr=SAMPLE_RATE) / 12),
    }
    return {name: np.atleast_2d(values).mean(axis=1) for name, values in series.items()}


def compute_essentia_means(peer, clips):
    with tempfile.TemporaryDirectory() as directory:
        np.savez(Path(directory, "clips.npz"), *clips)
        command = [peer, Path(__file__).with_name("essentia_descriptors.py"), Path(directory, "clips.npz")]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def format_correlation(name, our_means, peer_means):
    """Return Pearson's r over clips; for a descriptor of several parts, its lowest and its median."""
    if name not in peer_means[0]:
        return ""
    our_values, peer_values = (np.array([clip[name] for clip in side]).T for side in (our_means, peer_means))
    correlations = [np.corrcoef(pair)[0, 1] for pair in zip(our_values, peer_values, strict=True)]
    median = f"{np.median(correlations):.2f}"
    return median if len(correlations) == 1 else f"{median} (lowest {min(correlations):.2f})"


def report_agreement(options):
    paths = [path for task_directory in options.tasks for path in read_clip_paths(task_directory)]
    clips = [next(load_segments(paths[index * len(paths) // options.clips])) for index in range(options.clips)]
    our_means = [compute_our_means(clip) for clip in clips]
    peers = compute_essentia_means(options.peer, clips), [compute_librosa_means(clip) for clip in clips]
    print("| descriptor | Essentia | librosa |\n|---|---|---|")
    for name in our_means[0]:
        print(f"| {name} | {' | '.join(format_correlation(name, our_means, means) for means in peers)} |")


def report_annotation_accuracy(options):
    paths = {Path(path).stem: path for path in read_clip_paths(options.task)}
    ratios, is_correct_key = [], []
    with options.index.open(newline="") as index:
        for row in csv.DictReader(index, delimiter="\t"):
            analysis = SegmentAnalysis(next(load_segments(paths[Path(row["file"]).stem])))
            if row["bpm"]:
                ratios.append(estimate_tempo(analysis.onset_envelope, FRAME_RATE) / float(row["bpm"]))
            if row["key"]:
                tonic, mode = row["key"].split()
                is_correct_key.append(estimate_key(analysis)[0] == f"{ENHARMONIC_SHARPS.get(tonic, tonic)} {mode}")
    is_close = abs(np.divide.outer(ratios, [1, 2, 3, 1 / 2, 1 / 3]) - 1) <= 0.04
    print(f"tempo within 4%: {is_close[:, 0].mean():.1%} of {len(ratios)} clips")
    print(f"allowing ×2, ×3, ½, ⅓: {is_close.any(axis=1).mean():.1%}")
    print(f"key: {np.mean(is_correct_key):.1%} of {len(is_correct_key)} clips")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("agreement")
    command.add_argument("tasks", nargs="+", type=Path)
    command.add_argument("--peer", required=True, help="a Python interpreter that has Essentia")
    command.add_argument("--clips", type=int, default=80)
    command.set_defaults(run=report_agreement)
    command = commands.add_parser("annotations")
    command.add_argument("index", type=Path)
    command.add_argument("task", type=Path)
    command.set_defaults(run=report_annotation_accuracy)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
