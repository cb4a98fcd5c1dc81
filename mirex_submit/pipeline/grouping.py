"""Which clips of a dataset must share a fold."""

from collections.abc import Sequence

import numpy as np

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Ints
from mirex_submit.model_selection.groups import Grouping, resolve_groups
from mirex_submit.model_selection.recordings import find_recording_pairs
from mirex_submit.pipeline.dataset import ExtractedDataset


def group_listed_clips(
    clips: Sequence[Clip], dataset: ExtractedDataset, *, use_metadata: bool, high_precision: bool
) -> tuple[Grouping, Ints]:
    """Group every listed clip, readable or not. Also return the (pair_count, 2) pairs that share a recording."""
    readable_indices = np.flatnonzero(dataset.is_readable)
    pairs = readable_indices[
        find_recording_pairs(dataset.clips, dataset.fingerprints, dataset.metadata, high_precision=high_precision)
    ]
    metadata = dict(zip(readable_indices.tolist(), dataset.metadata, strict=True))
    listed_metadata = [metadata.get(index, {}) for index in range(len(clips))]
    return resolve_groups(clips, listed_metadata, pairs, use_metadata=use_metadata), pairs


def group_rows(dataset: ExtractedDataset, rows: Ints, *, use_metadata: bool) -> Ints:
    """Return a group index for each of `rows`, from those clips alone."""
    clips, metadata = [dataset.clips[row] for row in rows], [dataset.metadata[row] for row in rows]
    pairs = find_recording_pairs(clips, dataset.fingerprints.take(rows), metadata)
    return resolve_groups(clips, metadata, pairs, use_metadata=use_metadata).group_indices
