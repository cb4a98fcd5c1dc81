"""High-level features: the outputs of a model that was trained on another ground truth."""

from collections.abc import Iterable, Sequence

import numpy as np

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import UsageError, format_truncated_list
from mirex_submit.parallel.threads import Executor
from mirex_submit.pipeline.dataset import ExtractedDataset
from mirex_submit.pipeline.model import Model


def compute_high_level_block(
    model: Model, dataset: ExtractedDataset, test_paths: set[str], executor: Executor
) -> Floats:
    """Return the model's (clip_count, output_count) outputs."""
    overlap = model.training_index.find_overlap(dataset.clips, dataset.fingerprints, dataset.metadata)
    reject_training_overlap(model, dataset.clips, overlap, test_paths)
    outputs = model.predictor.predict(dataset.select_features(model.feature_sets), executor).outputs.astype(np.float32)
    # In-sample outputs are far more accurate than those of any test clip will be.
    outputs[list(overlap)] = model.predictor.out_of_fold_outputs[list(overlap.values())]
    return outputs


def reject_training_overlap(
    model: Model, clips: Sequence[Clip], overlap_indices: Iterable[int], test_paths: set[str]
) -> None:
    if paths := [clips[index].raw_path for index in overlap_indices if clips[index].path in test_paths]:
        raise UsageError(
            f"--high-level: the model for {format_truncated_list(model.labels)} was trained on the recordings of "
            f"{len(paths):,} of the clips being tested or exported, and would leak their labels: "
            f"{format_truncated_list(paths)}. Remove them from the list, or train that model without them."
        )
