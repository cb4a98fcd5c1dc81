"""`score`. docs/commands.md describes the keywords, which are the command's options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mirex_submit.api.evaluation import get_dataset_name
from mirex_submit.api.hierarchy import resolve_hierarchy
from mirex_submit.api.inputs import build_list_options, reject_unused_columns
from mirex_submit.api.options import Groups, OneOrMany, Table, parse_options, reject_unknown_options
from mirex_submit.api.output_validation import validate_results_directory
from mirex_submit.api.provenance import build_provenance
from mirex_submit.datatypes.clips import TargetType
from mirex_submit.errors import UsageError
from mirex_submit.evaluation.report.files import OUTPUT_FILE_NAMES
from mirex_submit.evaluation.scoring.prediction_files import match_prediction_files
from mirex_submit.lists.clips import Source, read_clips
from mirex_submit.lists.groups import assign_groups
from mirex_submit.lists.media_types import get_media_type_by_extension
from mirex_submit.lists.predictions import read_predictions
from mirex_submit.paths import StrPath, resolve_path
from mirex_submit.pipeline.requests import ScoringRequest
from mirex_submit.storage.results_directory import read_manifest

if TYPE_CHECKING:
    from mirex_submit.evaluation.results import Evaluation
    from mirex_submit.pipeline.predictions import Predictions


@reject_unknown_options
def score(
    truth: Source,
    predictions: "OneOrMany[StrPath | Mapping[Any, Any] | Table | Predictions]",
    outdir: StrPath | None = None,
    *,
    hierarchy: StrPath | None = None,
    title: str | None = None,
    target_type: TargetType = "multiclass",
    groups: Groups = None,
    root: StrPath | None = None,
    label_from: str | None = None,
    columns: OneOrMany[str] = None,
    tag_separator: str | None = None,
    seed: int = 0,
    quiet: bool = False,
) -> "Evaluation":
    """Score and compare systems. Each is a prediction file, a directory of its folds, or predictions in memory."""
    options = parse_options(locals())
    is_one = (
        isinstance(predictions, str | Mapping)
        or hasattr(predictions, "to_numpy")
        or not isinstance(predictions, Iterable)
    )
    items: Any = [predictions] if is_one else predictions
    sources = [Path(resolve_path(item)) if isinstance(item, str | os.PathLike) else item for item in items]
    reject_unused_columns([truth, *sources], options)
    list_options = build_list_options(options, requires_files=False)
    clips = assign_groups(read_clips(truth, list_options, labels="required"), options.groups, list_options)
    warnings = []
    if test_clips := [clip for clip in clips if clip.subset == "test"]:
        warnings.append(f"the truth has a split column, so only its {len(test_clips):,} test clips are scored.")
        clips = test_clips
    ancestors, hierarchy_warnings = resolve_hierarchy(clips, hierarchy, options.target_type)

    matched = match_prediction_files(
        clips,
        sources,
        read_predictions=lambda source: read_predictions(source, list_options),
        is_results_directory=lambda path: bool(read_manifest(path)),
        target_type=options.target_type,
    )
    lists: dict[str, Sequence[object]] = {
        "truth": [truth],
        "hierarchy": [hierarchy],
        "predictions": matched.input_paths,
    }
    output_directory = None
    if outdir is not None:
        if read_manifest(Path(resolve_path(outdir))).keys() - OUTPUT_FILE_NAMES:
            raise UsageError(
                f"{outdir} holds the results of `evaluate`. Choose another directory for those of `score`."
            )
        output_directory = validate_results_directory(outdir, list(OUTPUT_FILE_NAMES), chain(*lists.values()), options)
    from mirex_submit.pipeline.scoring import run_scoring

    dataset_name = get_dataset_name([truth])
    request = ScoringRequest(
        clips=clips,
        target_type=options.target_type,
        files_by_system=matched.files_by_system,
        seed=options.seed,
        provenance=build_provenance(options, lists, {}, clips),
        title=title or dataset_name or "Scores of prediction files",
        dataset_name=dataset_name,
        ancestors=ancestors,
        warnings=[*matched.warnings, *warnings, *hierarchy_warnings],
        output_directory=output_directory,
        is_playable=get_media_type_by_extension(clips[0].path) != "midi",
    )
    return run_scoring(request)
