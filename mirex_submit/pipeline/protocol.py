"""The text that tells a reader how an evaluation's results were obtained."""

import re
from collections.abc import Sequence

from mirex_submit.datatypes.features import Ints
from mirex_submit.datatypes.splits import Split
from mirex_submit.errors import format_count
from mirex_submit.evaluation.results import EvaluationProtocol
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.model_selection.groups import Grouping
from mirex_submit.model_selection.leakage import find_split_leaks, format_leak_warnings
from mirex_submit.pipeline.dataset import ExtractedDataset, select_block_names
from mirex_submit.pipeline.extractors import SCHEMAS
from mirex_submit.pipeline.feature_plan import FeaturePlan
from mirex_submit.pipeline.requests import HIGH_LEVEL, EvaluationRequest, RunConfig

_USE_DESCRIPTIONS = {
    "builtin": "Built-in features only.",
    "both": "Built-in and external features.",
    "own": "External features only.",
    "each": "One external source only.",
}


def build_protocol(
    request: EvaluationRequest,
    dataset: ExtractedDataset,
    grouping: Grouping,
    recording_pairs: Ints,
    splits: Sequence[Split],
    warnings: Sequence[str],
) -> EvaluationProtocol:
    clips = request.training.clips
    notes = [*warnings, *request.warnings]
    is_checked = dataset.undecoded_count < len(clips)
    if dataset.undecoded_count:
        count = format_count(dataset.undecoded_count, "clip")
        notes.append(f"duplicates and excerpts were not checked for {count}, whose files could not be read.")
    leaks, copies = [], []
    if request.splits:
        leaks = [find_split_leaks(clips, recording_pairs, grouping.artists, split) for split in splits]
        leak_count = len({path for split_leaks in leaks for paths in split_leaks.values() for path in paths})
        checks = ["shared files", *(["shared recordings"] if is_checked else []), *filter(None, [grouping.description])]
        method = f"{format_count(len(splits), 'split')} as given"
        if any(len(split.validation_indices) for split in splits):
            method += ", with hyperparameters and calibration from the validation clips"
        summary = (
            f"No filter applied. Checked for {', '.join(checks)}: leaks affect {format_count(leak_count, 'test clip')}."
        )
        summary += "" if grouping.description else " No artists are known."
        notes[:0] = format_leak_warnings(leaks)
    else:
        copies = [(clips[first].path, clips[second].path) for first, second in recording_pairs.tolist()]
        method = f"{request.fold_count}-fold cross-validation"
        method += f", repeated {request.repeat_count} times" if request.repeat_count > 1 else ""
        summary = (
            f"Artist filter from {grouping.description}."
            if grouping.description
            else "No artist filter, so the scores may be too high."
        )
        if copies:
            count = format_count(len(set(recording_pairs.ravel().tolist())), "clip")
            summary += f" {count} are duplicates or excerpts; the clips of each recording share a fold."
        else:
            summary += " No duplicates or excerpts found." if is_checked else " Duplicates were not checked."
    return EvaluationProtocol(
        request.title,
        method,
        summary,
        request.training.seed,
        notes,
        leaks,
        copies,
        dataset=request.dataset_name,
        has_given_splits=bool(request.splits),
    )


def get_system_descriptions(runs: Sequence[RunConfig], dataset: ExtractedDataset) -> dict[str, str]:
    has_external = any(run.use != "builtin" for run in runs)
    descriptions = {}
    for run in runs:
        if run.estimator is None:
            description = SYSTEMS[run.system].description.rstrip(".")
        else:
            # A function's repr has its address, which differs between runs.
            text = re.sub(r" at 0x\w+", "", " ".join(repr(run.estimator).split()))
            description = f"Your estimator, {text[:200]}, on the features of fusion"
        sentences = [f"{description}."]
        if has_external:
            sentences.append(_USE_DESCRIPTIONS[run.use])
        if HIGH_LEVEL in dataset.get_feature_sets(run):
            sentences.append("High-level features are added.")
        descriptions[run.name] = " ".join(sentences)
    return descriptions


def get_block_descriptions(plan: FeaturePlan, dataset: ExtractedDataset) -> dict[str, str]:
    descriptions = dict(SCHEMAS[plan.config.media_type].BLOCK_DESCRIPTIONS)
    for feature_set, name in plan.source_names.items():
        block_names = select_block_names(dataset.features.blocks, [feature_set], dataset.block_groups)
        descriptions |= dict.fromkeys(sorted(block_names), f"External features from {name}")
    for name, model in zip(plan.high_level_block_names, plan.config.high_level_models, strict=True):
        descriptions[name] = f"The {len(model.labels)} outputs of a high-level {model.system} model"
    return descriptions
