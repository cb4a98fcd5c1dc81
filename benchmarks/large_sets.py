"""What large training sets cost.

    python benchmarks/large_sets.py approximation TASKS SCRATCH [--sets NAME ...] [--system NAME]
    python benchmarks/large_sets.py scale TASKS SCRATCH [--sets NAME ...] [--clips 70000]

approximation  forces the forms for large sets on real sets, where the exact form also runs (docs/systems.md).
scale          times `evaluate`, `train` and `classify` of fusion on blends of a real set's cached features. The default
               sets give one row per target type. The blends serve for time and memory only, never for accuracy.
"""

import argparse
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
import soxr
from recordings import synthesize_fingerprints
from task_data import Task, load_task, print_scores, read_rows, score_split
from timing import measure_command, print_header, write_list

from mirex_submit.datatypes.features import ClipFeatures
from mirex_submit.learn.fusion import linear_term, local, model
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.parallel.runtime import Runtime, RuntimeConfig, open_runtime
from mirex_submit.storage.cache import CacheEntry, FeatureCache
from mirex_submit.storage.digest_index import DigestIndex, FileState

SAMPLE_RATE = 22050
CLASSIFIED_CLIP_COUNT = 2000
DEFAULT_SETS = {
    "approximation": ("genre", "mood", "composer", "midi-mood", "tags", "emotion"),
    "scale": ("mood", "tags", "emotion"),
}


def write_mixed_clips(task_directory: Path, output_directory: Path, clip_count: int) -> Path:
    """Write 30 s clips, each two real clips of one label, shifted, stretched and mixed. Return their labelled list."""
    paths, labels = np.array(read_rows(task_directory / "labels.txt")).T
    output_directory.mkdir(exist_ok=True)

    def write_clip(index: int) -> tuple[Path, str]:
        rng, label = np.random.default_rng(index), labels[index % len(labels)]
        mix = np.zeros(30 * SAMPLE_RATE, np.float32)
        for path in rng.choice(paths[labels == label], 2):
            samples = soundfile.read(path, dtype="float32")[0]
            stretched = soxr.resample(samples, SAMPLE_RATE, SAMPLE_RATE * rng.uniform(0.85, 1.15), "QQ")
            mix += 0.4 * np.resize(np.roll(stretched, rng.integers(len(stretched))), len(mix))
        soundfile.write(output_directory / f"{index}.wav", mix, SAMPLE_RATE)
        return output_directory / f"{index}.wav", label

    with ThreadPoolExecutor() as pool:
        return write_list(output_directory / "labels.txt", *zip(*pool.map(write_clip, range(clip_count)), strict=True))


def write_blended_cache(task: Task, directory: Path, clip_count: int) -> tuple[list[str], np.ndarray]:
    """Cache blends of three real clips' features, for offline files. Return their paths, and each one's main clip.

    The other two clips have any annotation, so that the classes overlap as real ones do.
    """
    rng = np.random.default_rng(0)
    fingerprints = synthesize_fingerprints(task.fingerprints, clip_count, rng)
    cache, digest_index = FeatureCache(str(directory), task.extractor.cache_key), DigestIndex(str(directory))
    paths = [str(directory / "offline" / f"{rng.bytes(8).hex()}.wav") for _ in range(clip_count)]
    sources, real_blocks = rng.integers(len(task.paths), size=(clip_count, 3)), task.features.blocks
    for index, path in enumerate(paths):
        weights = np.sort(rng.dirichlet([2, 2, 2]))[::-1].astype(np.float32)
        clip = fingerprints.take([index])
        blocks = {name: weights @ block[sources[index]] for name, block in real_blocks.items()}
        blocks |= {name: block[0] for name, block in clip.blocks.items()}
        blocks |= {name: block.values for name, block in clip.ragged_blocks.items()}
        cache.write_entry(str(index), CacheEntry(task.extractor.feature_sets, ClipFeatures(blocks)))
        digest_index.write_state(path, FileState(str(index), [], 0))
    return paths, sources[:, 0]


def format_annotations(task: Task, paths: list[str], sources: np.ndarray) -> list[tuple]:
    names, pairs = task.targets.output_names, zip(paths, task.targets.values[sources], strict=True)
    if task.targets.target_type == "multiclass":
        return [(path, names[label]) for path, label in pairs]
    return [("path", *names), *((path, *(values * 1)) for path, values in pairs)]


def measure_scale(tasks: dict[str, Task], runtime: Runtime, arguments: argparse.Namespace) -> None:
    columns = ["evaluate, CPU s", "evaluate, MB", "train, CPU s", "train, MB", "model, MB"]
    print_header(f"{arguments.clips:,} clips", *columns, f"classify {CLASSIFIED_CLIP_COUNT:,} clips, CPU s")
    for task in tasks.values():
        directory = Path(arguments.scratch).resolve() / "blends"
        paths, sources = write_blended_cache(task, directory, arguments.clips + CLASSIFIED_CLIP_COUNT)
        annotations = format_annotations(task, paths[: arguments.clips], sources[: arguments.clips])
        labels = write_list(directory / "labels.txt", *zip(*annotations, strict=True))
        test = write_list(directory / "test.txt", paths[arguments.clips :])
        options = "--scratch", directory, "--quiet", *(("--jobs", arguments.jobs) if arguments.jobs else ())
        training_options = *options, "--target-type", task.targets.target_type
        evaluation = measure_command("evaluate", labels, directory / "results", *training_options)
        training = measure_command("train", labels, directory / "model", *training_options)
        classification = measure_command("classify", directory / "model", test, directory / "out.txt", *options)
        model_megabytes = (directory / "model").stat().st_size / 1e6
        costs = evaluation.cpu_seconds, evaluation.megabytes, training.cpu_seconds, training.megabytes
        print_scores(task.targets.target_type, (*costs, model_megabytes, classification.cpu_seconds))
        shutil.rmtree(directory)


def measure_approximation(tasks: dict[str, Task], runtime: Runtime, arguments: argparse.Namespace) -> None:
    system = arguments.system

    def score_task(task: Task, *, member_count=1, leaf_count=1, component_fraction=None) -> float:
        scores = []
        for split in task.splits:
            clip_count = len(split.train_indices)
            spec = SYSTEMS[system]._replace(max_clip_count=math.ceil(clip_count / member_count))
            with ExitStack() as stack:
                stack.enter_context(patch.dict(SYSTEMS, {system: spec}))
                if leaf_count > 1:
                    stack.enter_context(patch.object(model, "MAX_EXACT_CLIP_COUNT", 0))
                    stack.enter_context(patch.object(local, "MAX_LEAF_SIZE", math.ceil(clip_count / leaf_count)))
                if component_fraction:
                    component_count = round(component_fraction * clip_count)
                    stack.enter_context(patch.object(linear_term, "MAX_COMPONENT_COUNT", component_count))
                scores.append(score_split(task, system, task.features, split, runtime))
        return np.mean(scores)

    # A fold of 70,000 clips has 6 members, or 16 leaves and about one component per 15 clips.
    variants = {"exact": {}, "partition ensemble, 6 members": {"member_count": 6}}
    if system == "fusion":
        variants["4 leaves"] = {"leaf_count": 4}
        variants["16 leaves"] = {"leaf_count": 16}
        variants["16 leaves, one component per 15 clips"] = {"leaf_count": 16, "component_fraction": 1 / 15}
    print_header(f"`{system}`", *tasks)
    for name, options in variants.items():
        print_scores(name, (score_task(task, **options) for task in tasks.values()))


def main() -> None:
    tables = {"approximation": measure_approximation, "scale": measure_scale}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("scratch")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--system", default="fusion")
    parser.add_argument("--clips", type=int, default=70_000)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    with open_runtime(RuntimeConfig(arguments.scratch, arguments.jobs, quiet=True)) as runtime:
        names = arguments.sets or DEFAULT_SETS[arguments.table]
        tasks = {name: load_task(arguments.tasks / name, runtime, arguments.system) for name in names}
        tables[arguments.table](tasks, runtime, arguments)


if __name__ == "__main__":
    main()
