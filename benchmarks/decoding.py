"""Time decoding and preprocessing, against soundfile and soxr alone.

    python benchmarks/decoding.py TASK

TASK is a directory whose extract.txt lists mono WAV clips of 30 s. The first eight form a 4-minute stereo MP3.
The runs alternate between a measurement and its reference. Each figure is the median CPU time, or the median of the
ratios within those pairs, which the machine's drift does not affect.
"""

import argparse
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import soundfile
import soxr

from mirex_submit.audio.analysis import SAMPLE_RATE
from mirex_submit.audio.extract import extract_features
from mirex_submit.audio.io.segments import load_segments

MP3_SAMPLE_RATE, EXCERPT_SECONDS = 44100, 30


def write_song(path, clip_paths):
    clips = [soxr.resample(*soundfile.read(clip_path), MP3_SAMPLE_RATE) for clip_path in clip_paths]
    samples = np.concatenate(clips)
    stereo = np.transpose([samples, np.roll(samples, 7)])
    soundfile.write(path, stereo, MP3_SAMPLE_RATE, compression_level=0.45, bitrate_mode="CONSTANT")


def load_reference(path):
    """Decode, downmix and resample by the fastest direct calls."""
    samples, sample_rate = soundfile.read(path, dtype="float32")
    mono = samples if samples.ndim == 1 else samples @ np.float32([0.5, 0.5])
    return mono if sample_rate == SAMPLE_RATE else soxr.resample(mono, sample_rate, SAMPLE_RATE)


def consume_segments(path, **options):
    deque(load_segments(path, **options), maxlen=0)


def print_comparison(name, function, reference_name, reference_function, run_count):
    seconds = np.empty((run_count, 2))
    for run_index, function_index in np.ndindex(seconds.shape):
        start = time.process_time()
        (function, reference_function)[function_index]()
        seconds[run_index, function_index] = time.process_time() - start
    milliseconds, reference_milliseconds = 1000 * np.median(seconds, axis=0)
    ratio = np.median(seconds[:, 0] / seconds[:, 1])
    print(
        f"| {name} | {milliseconds:.2f} | {reference_name} | {reference_milliseconds:.2f} | {ratio:.3f} |", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("--runs", type=int, default=31)
    parser.add_argument("--feature-sets", nargs="+", default=["views2"])
    options = parser.parse_args()
    clip_paths = (options.task / "extract.txt").read_text().splitlines()[:8]
    print("| measurement | ms | reference | ms | time ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        song_path = f"{directory}/song.mp3"
        write_song(song_path, clip_paths)
        print_comparison(
            "segments of a 30 s WAV",
            lambda: consume_segments(clip_paths[0]),
            "soundfile",
            lambda: load_reference(clip_paths[0]),
            20 * options.runs,
        )
        print_comparison(
            "segments of a 4-minute MP3",
            lambda: consume_segments(song_path),
            "soundfile and soxr",
            lambda: load_reference(song_path),
            options.runs,
        )
        print_comparison(
            f"segments of its central {EXCERPT_SECONDS} s",
            lambda: consume_segments(song_path, excerpt_seconds=EXCERPT_SECONDS),
            "the whole file",
            lambda: consume_segments(song_path),
            options.runs,
        )
        feature_sets = frozenset(options.feature_sets)
        print_comparison(
            f"features of its central {EXCERPT_SECONDS} s",
            lambda: extract_features(song_path, feature_sets, excerpt_seconds=EXCERPT_SECONDS),
            "the whole file",
            lambda: extract_features(song_path, feature_sets),
            options.runs,
        )


if __name__ == "__main__":
    main()
