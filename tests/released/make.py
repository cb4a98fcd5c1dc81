"""Write a small model of every system in the current format, with its outputs. Run once for each new format.

python -m tests.released.make
"""

import json
from dataclasses import replace
from pathlib import Path

import mirex_submit
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.storage.model_file import FORMAT_VERSION
from tests.helpers import FIXTURES, read_tsv

TASKS = {"audio": "composer", "midi": "midi"}
TARGET_TYPES = {"tag": "multilabel", "emotion": "regression"}


def read_training_clips(task_name):
    rows = read_tsv(FIXTURES / task_name / "train.txt")
    if task_name == "emotion":
        return {path: dict(zip(rows[0][1:], map(float, values), strict=True)) for path, *values in rows[1::5]}
    if task_name == "tag":
        return {path: [tag for other, tag in rows if other == path] for path in list(dict(rows))[::5]}
    return rows[::3]


def main():
    directory = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    directory.mkdir()
    cases = [
        (media_type, TASKS[media_type], name) for name, system in SYSTEMS.items() for media_type in system.feature_sets
    ]
    cases += [(target_type, task, name) for task, target_type in TARGET_TYPES.items() for name in ("fusion", "svm")]
    expected = {}
    for prefix, task_name, system in cases:
        task, target_type = FIXTURES / task_name, TARGET_TYPES.get(task_name, "multiclass")
        model = mirex_submit.train(read_training_clips(task_name), system=system, target_type=target_type, root=task)
        # The model would otherwise hold this machine's paths.
        index = replace(model.training_index, paths=tuple(Path(path).name for path in model.training_index.paths))
        replace(model, training_index=index, provenance={}).save(directory / f"{prefix}-{system}.model")
        values = mirex_submit.classify(model, task / "test.txt").values
        expected[f"{prefix}-{system}"] = {"task": task_name, "probabilities": values.round(4).tolist()}
    (directory / "answers.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
