"""The tables of docs/fusion.md: `fusion` with parts removed, and with external features added.

    python benchmarks/ablation.py {parts,external} TASKS SCRATCH [--sets NAME ...]

Each figure is the accuracy, the macro ROC-AUC or the mean R² in percent, averaged over the given folds.
`external` reads TASKS/NAME/musicnn.csv, whose columns are named source/layer/unit.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from task_data import Task, load_task, print_scores, score_split
from timing import print_header

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.learn.fusion import kernels, model
from mirex_submit.parallel.runtime import Runtime, RuntimeConfig, open_runtime

DEFAULT_SETS = {
    "parts": ("genre", "mood", "composer", "ballroom", "tags", "emotion"),
    "external": ("genre", "ballroom", "tags", "emotion"),
}
VIEWS_BY_ASPECT = {
    "timbre": "levels cepstrum timbre timbre_change rise_and_fall onset_timbre changes dynamics ripples modulation "
    "spectral_shape flux power sustain",
    "texture": "contrast contrast_links steadiness_links glide glide_links wavering",
    "rhythm": "tempo pulse rhythm_scale metre gaps",
    "pitch": "trichords progressions harmonic_motion scale_degrees mode voices voicing registers "
    "note_levels strongest_note",
    "repetition": "part_repetition drift",
}
NOISE_COLUMN_COUNT = 1000


def score_fusion(task: Task, runtime: Runtime, blocks=None, **options) -> float:
    features = task.features if blocks is None else FeatureBlocks(len(task.paths), blocks)
    return np.mean([score_split(task, "fusion", features, split, runtime, **options) for split in task.splits])


def remove_views(task: Task, view_names: list[str]) -> dict:
    blocks = task.features.blocks
    return {name: block for name, block in blocks.items() if name.removeprefix("views/").rstrip("2") not in view_names}


def measure_parts(tasks: dict[Path, Task], runtime: Runtime) -> None:
    def print_variant(name, get_blocks=lambda task: None, *, skip_multiclass=False, **options):
        scores = (
            None
            if skip_multiclass and task.targets.target_type == "multiclass"
            else score_fusion(task, runtime, get_blocks(task), **options)
            for task in tasks.values()
        )
        print_scores(name, scores)

    print_variant("`fusion`")
    print_variant("initial weights and ridge", optimize_weights=False)
    with patch.dict(kernels._KERNEL_DEGREES, multilabel=1, regression=1):
        print_variant("kernel of degree 1", skip_multiclass=True)
    with patch.object(model, "fit_output_mixing", lambda scores, targets: (np.eye(scores.shape[1]), scores)):
        print_variant("no output mixing", skip_multiclass=True)
    for aspect, names in VIEWS_BY_ASPECT.items():
        print_variant(f"no {aspect} views", lambda task, names=names: remove_views(task, names.split()))


def read_embeddings(directory: Path, task: Task) -> dict:
    table = pd.read_csv(directory / "musicnn.csv", index_col="path").loc[task.paths]
    layers = np.array([name.split("/")[1] for name in table.columns])
    return {f"own/table1/{layer}": table.loc[:, layers == layer].to_numpy(np.float32) for layer in np.unique(layers)}


def measure_external(tasks: dict[Path, Task], runtime: Runtime) -> None:
    rows = {"views": [], "musicnn": [], "views and musicnn": [], f"views and {NOISE_COLUMN_COUNT:,} noise columns": []}
    for directory, task in tasks.items():
        views, embeddings = task.features.blocks, read_embeddings(directory, task)
        noise = np.random.default_rng(0).standard_normal((len(task.paths), NOISE_COLUMN_COUNT), np.float32)
        inputs = views, embeddings, views | embeddings, views | {"own/table1": noise}
        for scores, blocks in zip(rows.values(), inputs, strict=True):
            scores.append(score_fusion(task, runtime, blocks))
    for name, scores in rows.items():
        print_scores(name, scores)


def main() -> None:
    tables = {"parts": measure_parts, "external": measure_external}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("scratch")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    names = arguments.sets or DEFAULT_SETS[arguments.table]
    with open_runtime(RuntimeConfig(arguments.scratch, arguments.jobs, quiet=True)) as runtime:
        tasks = {arguments.tasks / name: load_task(arguments.tasks / name, runtime) for name in names}
        print_header("", *names)
        tables[arguments.table](tasks, runtime)


if __name__ == "__main__":
    main()
