"""The --segments table: predictions over time, from overlapping windows that are decoded in bounded batches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from mirex_submit.datatypes.clips import Clip, get_distinct_clips
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError, UsageError
from mirex_submit.learn.smoothing import compute_boundaries, decode_class_runs, smooth_outputs
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.pipeline.feature_plan import FeaturePlan
from mirex_submit.pipeline.features import load_features
from mirex_submit.pipeline.model import Model

WINDOW_SECONDS, HOP_SECONDS = 10.0, 2.5
_WINDOWS_PER_JOB = 24  # in a batch


class _Window(NamedTuple):
    clip_index: int
    interval: tuple[float, float]  # seconds
    is_silent: bool


def build_timeline_table(
    model: Model, plan: FeaturePlan, clips: Sequence[Clip], runtime: Runtime
) -> tuple[list[str], Iterator[list[Any]]]:
    """Return the header and the rows: a row per run of one class, or per hop for tags and regression."""
    columns = ["label", "probability"] if model.target_type == "multiclass" else model.labels
    clips = get_distinct_clips(clips)
    predictions = _predict_windows(model, _remove_excerpt(plan), clips, runtime)
    rows = (
        [clips[index].raw_path, *row]
        for index, clip_predictions in groupby(predictions, lambda prediction: prediction[0].clip_index)
        for row in _build_clip_rows(model, *zip(*clip_predictions, strict=True))
    )
    return ["path", "start_seconds", "end_seconds", *columns], rows


def _build_clip_rows(model: Model, windows: Sequence[_Window], window_outputs: Sequence[Floats]) -> Iterator[list[Any]]:
    """Yield rows without the path. Silent windows get none, since a model's outputs for silence are arbitrary."""
    all_times = compute_boundaries(np.array([window.interval for window in windows])).round(3).tolist()
    edges = np.flatnonzero(np.diff([window.is_silent for window in windows], prepend=True, append=True))
    for first, last in edges.reshape(-1, 2):
        times, outputs = all_times[first : last + 1], np.array(window_outputs[first:last])
        if model.target_type != "multiclass":
            for interval, row in zip(pairwise(times), smooth_outputs(outputs), strict=True):
                yield [*interval, row.astype(np.float32)]
            continue
        class_indices, offsets = decode_class_runs(outputs)
        for index, (start, stop) in zip(class_indices, pairwise(offsets), strict=True):
            yield [times[start], times[stop], model.labels[index], round(float(outputs[start:stop, index].mean()), 4)]


def _predict_windows(
    model: Model, plan: FeaturePlan, clips: Sequence[Clip], runtime: Runtime
) -> Iterator[tuple[_Window, Floats]]:
    windows = _read_windows(clips, runtime)
    while batch := list(islice(windows, _WINDOWS_PER_JOB * min(runtime.config.get_job_count(), 16))):
        dataset = load_features([clip for _, clip in batch], plan, runtime, test_clips=(), is_batch=True)
        for name, cause in dataset.unreadable.items():
            raise UsageError(f"--segments: cannot extract the features of {name}: {cause}")
        outputs = model.predictor.predict(dataset.select_features(model.feature_sets)).outputs
        yield from zip((window for window, _ in batch), outputs, strict=True)


def _read_windows(clips: Sequence[Clip], runtime: Runtime) -> Iterator[tuple[_Window, Clip]]:
    """Yield each window with a clip of its samples."""
    from mirex_submit.audio.io.segments import SILENCE_RMS
    from mirex_submit.audio.io.windows import read_windows

    for index, clip in enumerate(runtime.show_progress(clips, len(clips), "segmenting")):
        try:
            for start, end, waveform in read_windows(clip.source, WINDOW_SECONDS, HOP_SECONDS):
                name = f"{clip.path} from {start:.6f} s"
                window = _Window(index, (start, end), bool(waveform.samples.std() < SILENCE_RMS))
                yield window, Clip(name, name, waveform=waveform)
        except ClipError as error:  # the clip's features came from the cache, or from an excerpt
            raise UsageError(f"--segments: cannot read {clip.raw_path}: {error}") from error


def _remove_excerpt(plan: FeaturePlan) -> FeaturePlan:
    return replace(
        plan,
        config=replace(plan.config, excerpt_seconds=None),
        encoders=[replace(encoder, excerpt_seconds=None) for encoder in plan.encoders],
        nested_plans=list(map(_remove_excerpt, plan.nested_plans)),
    )
