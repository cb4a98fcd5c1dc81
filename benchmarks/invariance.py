"""Measure the fraction of predictions that are unchanged when the same music is stored differently.

    python benchmarks/invariance.py TASK [--system NAME ...]

TASK is a directory with groups.txt, train1.txt to train3.txt and test1.txt to test3.txt, which list mono clips.
Each clip is classified by the model of its test fold, before and after each transformation.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import soundfile
from changes import LOSSLESS, LOSSY

import mirex_submit

BATCH_SIZE = 350  # transformed clips on disk at a time


def predict_labels(model, paths, directory):
    list_path = directory / "clips.txt"
    list_path.write_text("".join(f"{path}\n" for path in paths))
    return mirex_submit.classify(model, list_path, scratch=directory / "scratch", quiet=True).labels


def count_unchanged(models, paths, transformations, work_directory):
    """Return the count of unchanged predictions, by transformation and system."""
    original_labels = {system: predict_labels(model, paths, work_directory) for system, model in models.items()}
    counts = Counter()
    for name, transform in transformations.items():
        with tempfile.TemporaryDirectory() as directory:
            outputs = [
                transform(Path(directory, str(index)), *soundfile.read(path)) for index, path in enumerate(paths)
            ]
            for system, model in models.items():
                labels = predict_labels(model, outputs, Path(directory))
                counts[name, system] = sum(old == new for old, new in zip(original_labels[system], labels, strict=True))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("--system", nargs="+", default=["fusion", "svm-grid"])
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth test clip")
    parser.add_argument("--lossless", action="store_true", help="skip MP3 and AAC, which are slow to encode")
    parser.add_argument("--lossy", action="store_true", help="only MP3 and AAC")
    options = parser.parse_args()
    transformations = ({} if options.lossy else LOSSLESS) | ({} if options.lossless else LOSSY)
    counts, clip_count = Counter(), 0
    with tempfile.TemporaryDirectory() as work_directory:
        for fold in range(1, options.folds + 1):
            training, groups = options.task / f"train{fold}.txt", options.task / "groups.txt"
            models = {
                system: mirex_submit.train(
                    training, system=system, groups=groups, scratch=Path(work_directory, "scratch"), quiet=True
                )
                for system in options.system
            }
            paths = (options.task / f"test{fold}.txt").read_text().splitlines()[:: options.every]
            clip_count += len(paths)
            for start in range(0, len(paths), BATCH_SIZE):
                counts += count_unchanged(
                    models, paths[start : start + BATCH_SIZE], transformations, Path(work_directory)
                )
    print(f"| change ({clip_count} clips) | {' | '.join(options.system)} |\n|---|{'---|' * len(options.system)}")
    for name in transformations:
        print(f"| {name} | {' | '.join(f'{counts[name, system] / clip_count:.1%}' for system in options.system)} |")


if __name__ == "__main__":
    main()
