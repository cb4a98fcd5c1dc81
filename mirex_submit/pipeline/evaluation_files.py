"""Writes an evaluation's output directory."""

from collections.abc import Sequence
from pathlib import Path

from mirex_submit.atomic_io import open_atomic
from mirex_submit.datatypes.splits import Split
from mirex_submit.evaluation.report.files import render_output_files
from mirex_submit.evaluation.results import Evaluation
from mirex_submit.evaluation.runs import GroundTruth, SystemRun
from mirex_submit.lists.writers import format_csv, write_annotations, write_predictions, write_probabilities, write_tsv
from mirex_submit.model_selection.groups import Grouping
from mirex_submit.pipeline.requests import (
    GROUPS_LIST_NAME,
    EvaluationRequest,
    get_fold_list_name,
    get_prediction_file_names,
)
from mirex_submit.storage.results_directory import stage_results


def write_report_files(staging_directory: Path, directory: Path, evaluation: Evaluation, *, playable: bool) -> None:
    for name, content in render_output_files(evaluation, directory.resolve(), playable=playable, format_csv=format_csv):
        with open_atomic(staging_directory / name, durable=name == "results.json") as stream:
            stream.write(content)


def write_evaluation_files(
    request: EvaluationRequest,
    evaluation: Evaluation,
    truth: GroundTruth,
    grouping: Grouping,
    splits: Sequence[Split],
    runs: Sequence[SystemRun],
) -> None:
    """The lists have absolute paths, so that they work from any directory."""
    assert request.output_directory is not None
    paths, target_type = [clip.path for clip in truth.clips], truth.targets.target_type
    with stage_results(request.output_directory) as staging:
        for number, split in enumerate(splits, 1):
            subsets = {"train": split.train_indices, "valid": split.validation_indices, "truth": split.test_indices}
            for subset, indices in subsets.items():
                if len(indices):
                    clips = [truth.clips[index] for index in indices]
                    write_annotations(staging / get_fold_list_name(subset, number), clips, target_type)
            write_tsv(staging / get_fold_list_name("test", number), ([paths[index]] for index in split.test_indices))
        write_tsv(staging / GROUPS_LIST_NAME, zip(paths, grouping.names, strict=True))
        for run in runs:
            for number, fold in enumerate(run.folds, 1):
                predictions_name, probabilities_name = get_prediction_file_names(run.name, number)
                columns = paths, truth.targets.output_names, target_type, fold.predictions
                write_predictions(staging / predictions_name, *columns, include_untagged=True)
                if fold.predictions.scores is not None or fold.predictions.intervals is not None:
                    write_probabilities(staging / probabilities_name, *columns)
        playable = request.training.features.media_type == "audio"
        write_report_files(staging, request.output_directory, evaluation, playable=playable)
