"""Applies a model to clips, and writes the requested outputs."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError, format_truncated_list, log_warning
from mirex_submit.lists.playlists import get_playlist_paths, write_playlist
from mirex_submit.lists.writers import write_csv, write_mirex_tag_files, write_predictions, write_probabilities
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.pipeline.dataset import ExtractedDataset
from mirex_submit.pipeline.feature_plan import FeaturePlan, plan_model_features
from mirex_submit.pipeline.features import load_features
from mirex_submit.pipeline.model import Model
from mirex_submit.pipeline.predictions import Predictions
from mirex_submit.pipeline.requests import FeatureSources, PredictionOutputs, TrainingRequest
from mirex_submit.pipeline.review import build_review_table
from mirex_submit.pipeline.timeline import build_timeline_table
from mirex_submit.pipeline.training import plan_training_features, train_model
from mirex_submit.storage.backups import stage_output


def run_classification(
    model: Model, clips: Sequence[Clip], sources: FeatureSources, outputs: PredictionOutputs, runtime: Runtime
) -> Predictions:
    plan = plan_model_features(model.feature_config, sources, runtime)
    with ThreadPoolExecutor(1) as background:  # the overlap check needs this slow import, and extraction does not
        background.submit(import_module, "scipy.sparse.csgraph")
        dataset = load_features(clips, plan, runtime, test_clips=clips)
    return _predict_clips(model, plan, dataset, outputs, runtime)


def run_train_test(
    request: TrainingRequest, test_clips: Sequence[Clip], outputs: PredictionOutputs, runtime: Runtime
) -> Predictions:
    plan = plan_training_features(request, runtime)
    # Both lists are extracted in one pass, so that the worker processes start once.
    clips = [*request.clips, *test_clips]
    dataset = load_features(clips, plan, runtime, test_clips=test_clips)
    test_dataset = dataset.slice(len(request.clips), len(clips))
    if not test_dataset.clips:
        raise UsageError("none of the test clips could be read, so nothing was written.")
    model = train_model(request, plan, dataset.slice(0, len(request.clips)), runtime)
    return _predict_clips(model, plan, test_dataset, outputs, runtime)


def _predict_clips(
    model: Model, plan: FeaturePlan, dataset: ExtractedDataset, outputs: PredictionOutputs, runtime: Runtime
) -> Predictions:
    matrix = model.predictor.predict(dataset.select_features(model.feature_sets), runtime.executor)
    paths = [clip.raw_path for clip in dataset.clips]
    predictions = Predictions(paths, model.target_type, model.labels, matrix, dataset.unreadable)
    _warn_of_training_overlap(model, dataset)
    with ExitStack() as stack:  # no output replaces its file until all are complete

        def stage_path(path: str) -> str:
            return stack.enter_context(stage_output(path))

        if outputs.segments:
            write_csv(stage_path(outputs.segments), *build_timeline_table(model, plan, dataset.clips, runtime))
        if outputs.review:
            write_csv(stage_path(outputs.review), *build_review_table(model, dataset, predictions))
        if outputs.probabilities:
            write_probabilities(stage_path(outputs.probabilities), paths, model.labels, model.target_type, matrix)
        if outputs.playlists:
            paths_by_label = _group_paths_by_label(dataset.clips, predictions)
            for label, path in get_playlist_paths(outputs.playlists, model.labels).items():
                write_playlist(stage_path(path), label, paths_by_label[label])
        if outputs.affinity and outputs.binary:
            write_mirex_tag_files(stage_path(outputs.affinity), stage_path(outputs.binary), paths, model.labels, matrix)
        if outputs.out:
            write_predictions(stage_path(outputs.out), paths, model.labels, model.target_type, matrix)
    return predictions


def _warn_of_training_overlap(model: Model, dataset: ExtractedDataset) -> None:
    overlap = model.training_index.find_overlap(dataset.clips, dataset.fingerprints, dataset.metadata)
    pairs = [(dataset.clips[index], model.training_index.paths[other]) for index, other in overlap.items()]
    if names := [clip.raw_path + ("" if path == clip.path else f" (same recording as {path})") for clip, path in pairs]:
        log_warning(
            f"{len(names):,} of the {len(dataset.clips):,} test clips are training clips, or duplicates or excerpts of "
            f"their recordings, which inflates any accuracy: {format_truncated_list(names, max_count=3)}"
        )


def _group_paths_by_label(clips: Sequence[Clip], predictions: Predictions) -> dict[str, list[str]]:
    paths_by_label: dict[str, list[str]] = {label: [] for label in predictions.classes}
    for path, labels in {clip.path: labels for clip, labels in zip(clips, predictions.labels, strict=True)}.items():
        for label in [labels] if isinstance(labels, str) else labels:
            paths_by_label[label].append(path)
    return paths_by_label
