"""Measure how well `fusion` tells excerpts of two durations apart. Chance is 50%.

    python benchmarks/length_confound.py TASK [--clips 300]

TASK is a directory whose groups.txt lists clips of about 30 s. One clip of each group gets a random label, which
decides the duration of its excerpt.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import mirex_submit

DURATION_PAIRS = ((14, 24), (20, 30), (10, 30))  # seconds


def write_excerpts(paths, durations, directory, rng):
    """Write an excerpt of each clip at a random offset, and return the list file that labels them by duration."""
    lines = []
    for index, (path, label) in enumerate(zip(paths, rng.permutation(len(paths)) % 2, strict=True)):
        samples, sample_rate = soundfile.read(path, dtype="float32")
        length = durations[label] * sample_rate
        start = rng.integers(max(len(samples) - length, 0) + 1)
        excerpt_path = directory / f"{rng.bytes(8).hex()}{index}.wav"
        soundfile.write(excerpt_path, samples[start : start + length], sample_rate)
        lines.append(f"{excerpt_path}\t{durations[label]}s\n")
    list_path = directory / "labels.txt"
    list_path.write_text("".join(lines), "utf-8")
    return list_path


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("--clips", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    rows = (line.split("\t") for line in (options.task / "groups.txt").read_text("utf-8").splitlines())
    paths = list({group: path for path, group in rows}.values())[: options.clips]
    rng = np.random.default_rng(options.seed)
    print("| durations | accuracy |\n|---|---|")
    for durations in DURATION_PAIRS:
        with tempfile.TemporaryDirectory() as temporary_directory:
            directory = Path(temporary_directory)
            list_path = write_excerpts(paths, durations, directory, rng)
            results = mirex_submit.evaluate(
                list_path, scratch=directory / "cache", repeats=3, jobs=options.jobs, quiet=True
            )
        accuracy = results.systems["fusion"].accuracy.value
        print(f"| {durations[0]} s against {durations[1]} s | {100 * accuracy:.1f} |", flush=True)


if __name__ == "__main__":
    main()
