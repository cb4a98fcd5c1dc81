"""Which clips come from one recording: duplicates, overlapping excerpts and separate segments."""

from collections.abc import Sequence

import numpy as np

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import FINGERPRINT, FeatureBlocks, Ints
from mirex_submit.model_selection.alignment import find_aligned_pairs
from mirex_submit.model_selection.duplicates import find_duplicate_pairs
from mirex_submit.model_selection.embedding import ProfileProjection
from mirex_submit.model_selection.graph import NO_PAIRS, reduce_to_spanning_forest
from mirex_submit.model_selection.groups import Metadata, resolve_groups
from mirex_submit.model_selection.segments import SegmentEvidence, find_segment_pairs
from mirex_submit.model_selection.signatures import CODES, EDGES, PROFILE


def find_recording_pairs(
    clips: Sequence[Clip], features: FeatureBlocks, metadata: Sequence[Metadata], *, high_precision: bool = False
) -> Ints:
    """Return (pair_count, 2) sorted clip indices that connect the clips of each recording.

    Only the "fingerprint" feature set is read; without it, there are no pairs. The default suits folds, where a missed
    pair leaks and a false one costs little. `high_precision` suits reports, which name each pair.
    """
    if PROFILE not in features.blocks:
        return NO_PAIRS
    pairs = np.vstack(
        [find_duplicate_pairs(features.blocks[FINGERPRINT]), find_aligned_pairs(features.ragged_blocks[CODES])]
    )
    if projection := fit_projection(features):
        evidence = collect_evidence(clips, features, metadata, projection)
        pairs = np.vstack([pairs, *find_segment_pairs(evidence, pairs, high_precision=high_precision)])
    return reduce_to_spanning_forest(pairs, len(clips))


def fit_projection(features: FeatureBlocks) -> ProfileProjection | None:
    """Return None if no clip has a profile."""
    profiles = features.blocks[PROFILE]
    is_valid = profiles.any(axis=1)
    return ProfileProjection.fit(profiles[is_valid]) if is_valid.any() else None


def collect_evidence(
    clips: Sequence[Clip], features: FeatureBlocks, metadata: Sequence[Metadata], projection: ProfileProjection
) -> SegmentEvidence:
    return SegmentEvidence(
        projection.transform(features.blocks[PROFILE]),
        np.asarray(features.blocks.get(EDGES, np.zeros((len(clips), 0))), np.int8),
        [clip.path if clip.waveform is None else "" for clip in clips],
        [next(iter(fields.get("title", ())), "") for fields in metadata],
        resolve_groups(clips, metadata, NO_PAIRS, use_metadata=True).artists,
        [clip.label for clip in clips],
    )
