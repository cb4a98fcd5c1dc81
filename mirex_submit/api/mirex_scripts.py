"""MIREX's task runs, and its Train.sh and Classify.sh, which share only a scratch directory with other folds.

Only the command line calls these functions. Their `options` are the keywords of `evaluate`, `train` and `classify`.
"""

import hashlib
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mirex_submit.api.classification import classify_with_selected_model, train
from mirex_submit.api.evaluation import evaluate
from mirex_submit.api.provenance import compute_input_digest
from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.errors import UsageError, log_warning
from mirex_submit.paths import StrPath, resolve_path

if TYPE_CHECKING:
    from mirex_submit.evaluation.results import Evaluation
    from mirex_submit.pipeline.model import Model
    from mirex_submit.pipeline.predictions import Predictions

TASKS: dict[str, TargetType] = {
    "composer": "multiclass",
    "genre": "multiclass",
    "latin": "multiclass",
    "mood": "multiclass",
    "tag": "multilabel",
}


def run_task(task: str, labels: StrPath | None = None, outdir: StrPath | None = None, **options: Any) -> "Evaluation":
    """Run MIREX's protocol with every system, into results/TASK by default. Without `labels`, use the fixtures."""
    if task not in TASKS:
        raise UsageError(f"there is no task '{task}'. Choose from: {', '.join(TASKS)}.")
    defaults: dict[str, Any] = {"system": "all", "target_type": TASKS[task], "title": f"MIREX {task} task"}
    if outdir is None:
        outdir = os.path.join("results", f"{task}-fixtures" if labels is None else task)
    if labels is None:
        fixtures_directory = os.environ.get("MIREX_FIXTURES")
        if not fixtures_directory:
            raise UsageError("LABELS is missing. Give a list of labelled clips, or call bin/run_task.sh.")
        labels = os.path.join(fixtures_directory, task, "labels.txt")
        defaults["groups"] = os.path.join(fixtures_directory, task, "groups.txt")
        defaults["title"] += ", on synthetic fixtures"
        log_warning("LABELS is missing, so this runs on synthetic fixtures: its scores say nothing about real music.")
    return evaluate(labels, outdir, **(defaults | options))


def train_in_scratch(scratch: StrPath, training: StrPath, **options: Any) -> "Model":
    """Keep one model per training list."""
    list_path = Path(resolve_path(training)).resolve()
    name = f"{list_path.stem[:40]}-{hashlib.sha256(os.fsencode(list_path)).hexdigest()[:8]}.model"
    return train(training, Path(resolve_path(scratch), "models", name), scratch=scratch, **options)


def classify_from_scratch(scratch: StrPath, model: StrPath | None = None, **options: Any) -> "Predictions":
    """Classify with `model`, or else with the scratch directory's one current model for these test clips."""
    select_model = partial(_select_model, Path(resolve_path(scratch), "models"))
    return classify_with_selected_model(lambda clips: model or select_model(clips), options | {"scratch": scratch})


def _select_model(directory: Path, test_clips: list[Clip]) -> "Model":
    from mirex_submit.pipeline.model import load_model

    paths = sorted(directory.glob("*.model"), key=lambda path: (path.stat().st_mtime_ns, path))
    if not paths:
        raise UsageError(f"{directory} has no model. Run Train.sh with this scratch directory first.")
    path = paths[0] if len(paths) == 1 else _select_fold_model(paths, test_clips)
    model = load_model(path)
    if not model.provenance:
        log_warning(f"{path} is from an earlier release, so changes to its training list cannot be detected.")
    for entry in model.provenance.get("inputs", ()):
        digest = compute_input_digest(entry["path"])
        if digest is None:
            log_warning(f"{entry['path']}, which {path} was trained from, no longer exists.")
        elif digest != entry["sha256"]:
            raise UsageError(
                f"{entry['path']} has changed since the model was trained. Run Train.sh again, or pass --model {path}"
            )
    return model


def _select_fold_model(paths: list[Path], test_clips: list[Clip]) -> Path:
    """Return the one model that was trained on no test clip. `paths` are sorted from the oldest."""
    from mirex_submit.pipeline.model import load_model

    overlap_counts = {path: len(load_model(path).training_index.find_overlap(test_clips)) for path in paths}
    candidates = [path for path, count in overlap_counts.items() if not count]
    if len(candidates) == 1:
        # Another fold's model overlaps most test clips. A newer one that overlaps few may supersede the candidate.
        newer_paths = paths[paths.index(candidates[0]) + 1 :]
        candidates += [path for path in newer_paths if overlap_counts[path] < 0.5 * len(test_clips)]
    if len(candidates) != 1:
        cause = f"{len(candidates)} models match" if candidates else "every model was trained on some test clips"
        choices = "".join(f"\n  --model {path}" for path in (candidates or paths)[-10:])
        raise UsageError(f"{paths[0].parent}: {cause}. Delete the outdated ones, or choose one (newest last):{choices}")
    log_warning(f"using {candidates[0]}, the only model that was trained on none of the test clips.")
    return candidates[0]
