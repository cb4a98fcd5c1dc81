"""Times reading 900 x 10,000 external features, beside pandas.read_csv and numpy.load.

usage: python benchmarks/feature_tables.py
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.feature_tables import read_feature_table
from mirex_submit.lists.options import ListOptions
from mirex_submit.lists.writers import write_csv

CLIP_COUNT = 900
COLUMN_COUNT = 10_000
REPEAT_COUNT = 5


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    start_seconds = time.process_time()
    function()
    return time.process_time() - start_seconds


def compare_readers(
    path: Path, reference_name: str, read_reference: Callable[[Path], object], paths: list[str]
) -> None:
    """Print the median CPU times of our reader and the reference, which run alternately."""
    clips = read_clips(paths, ListOptions(), labels="ignored")
    readers = (lambda: read_feature_table(path, ListOptions(), clips), lambda: read_reference(path))
    timings = [list(map(measure_cpu_seconds, readers)) for _ in range(REPEAT_COUNT)]
    seconds, reference_seconds = map(statistics.median, zip(*timings, strict=True))
    ratio = seconds / reference_seconds
    print(f"| {path.suffix} | {seconds:.3f} | {reference_name} | {reference_seconds:.3f} | {ratio:.2f} |")


def main() -> None:
    values = np.random.default_rng(0).standard_normal((CLIP_COUNT, COLUMN_COUNT), np.float32)
    with tempfile.TemporaryDirectory() as directory:
        paths = [f"{directory}/{index}.wav" for index in range(CLIP_COUNT)]
        csv_path, npz_path = Path(directory, "features.csv"), Path(directory, "features.npz")
        write_csv(csv_path, ["path", *(f"x{index}" for index in range(COLUMN_COUNT))], zip(paths, values, strict=True))
        np.savez(npz_path, paths=paths, features=values)
        print("| format | CPU seconds | reference | its CPU seconds | ratio |\n|---|---|---|---|---|")
        compare_readers(csv_path, "pandas.read_csv", pd.read_csv, paths)
        compare_readers(npz_path, "numpy.load", lambda path: dict(np.load(path)), paths)


if __name__ == "__main__":
    main()
