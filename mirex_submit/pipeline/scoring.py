"""Scores matched prediction files, and writes the report."""

from mirex_submit.evaluation.results import Evaluation, EvaluationProtocol
from mirex_submit.evaluation.scoring.runs_from_files import build_runs
from mirex_submit.evaluation.summary import summarize_runs
from mirex_submit.model_selection.graph import NO_PAIRS
from mirex_submit.model_selection.groups import resolve_groups
from mirex_submit.pipeline.evaluation_files import write_report_files
from mirex_submit.pipeline.requests import ScoringRequest
from mirex_submit.storage.results_directory import stage_results


def run_scoring(request: ScoringRequest) -> Evaluation:
    clips = request.clips
    grouping = resolve_groups(clips, [{}] * len(clips), NO_PAIRS, use_metadata=False)
    truth, runs, warnings = build_runs(clips, grouping.group_indices, request.files_by_system, request.target_type)
    independence = (
        "Intervals allow for the given groups."
        if grouping.description
        else "Without --groups, intervals treat the clips as independent."
    )
    protocol = EvaluationProtocol(
        request.title,
        "predictions as given",
        f"No filter applied: how the systems were trained is not known. {independence}",
        request.seed,
        [*warnings, *request.warnings],
        dataset=request.dataset_name,
    )
    evaluation = summarize_runs(truth, runs, protocol, ancestors=request.ancestors, provenance=request.provenance)
    if request.output_directory is not None:
        with stage_results(request.output_directory) as staging_directory:
            write_report_files(staging_directory, request.output_directory, evaluation, playable=request.is_playable)
    return evaluation
