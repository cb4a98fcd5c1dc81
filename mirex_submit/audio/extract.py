"""Feature extraction for one audio clip."""

from collections.abc import Collection

import numpy as np

from mirex_submit.audio.aggregate import pool_segments
from mirex_submit.audio.analysis import SAMPLE_RATE, SegmentAnalysis
from mirex_submit.audio.feature_sets import extract_segment_features
from mirex_submit.audio.fingerprint import compute_fingerprint, compute_segment_fingerprint
from mirex_submit.audio.io.decode import open_audio
from mirex_submit.audio.io.metadata import read_metadata
from mirex_submit.audio.io.segments import preprocess_segments
from mirex_submit.audio.signatures import build_signature_blocks, compute_segment_signature
from mirex_submit.datatypes.clips import ClipSource, Waveform
from mirex_submit.datatypes.features import FINGERPRINT, ClipFeatures, get_feature_set

_MIN_DURATION_SECONDS = 1  # a shorter clip gets a warning


def extract_features(
    source: ClipSource, feature_sets: Collection[str], *, excerpt_seconds: float | None = None
) -> ClipFeatures:
    """Return the blocks of `feature_sets` and of "fingerprint". Raises ClipError if `source` cannot be read."""
    descriptor_sets = [name for name in feature_sets if name != get_feature_set(FINGERPRINT)]
    segment_blocks, sample_counts, segment_fingerprints, segment_signatures = [], [], [], []
    with open_audio(source, excerpt_seconds=excerpt_seconds) as audio:
        for samples in preprocess_segments(audio):
            analysis = SegmentAnalysis(samples)
            segment_blocks.append(extract_segment_features(analysis, descriptor_sets))
            sample_counts.append(len(samples))
            if np.ptp(samples):
                segment_fingerprints.append(compute_segment_fingerprint(analysis))
                if signature := compute_segment_signature(analysis):
                    segment_signatures.append(signature)
    warning_messages = list(audio.warnings)
    if not segment_fingerprints:
        warning_messages.append("is silent")
    elif sum(sample_counts) < _MIN_DURATION_SECONDS * SAMPLE_RATE:
        warning_messages.append("has less than a second of sound")
    blocks = pool_segments(segment_blocks, sample_counts) | {FINGERPRINT: compute_fingerprint(segment_fingerprints)}
    blocks |= build_signature_blocks(segment_signatures)
    metadata = {} if isinstance(source, Waveform) else read_metadata(source)
    return ClipFeatures(blocks, tuple(warning_messages), metadata, dict(audio.properties))
