"""A model's record of its training clips, by which test clips from the same recordings are detected."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import FINGERPRINT, FINGERPRINT_SIZE, FeatureBlocks, Floats, Ints, RaggedArray
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.model_selection.alignment import match_aligned_clips
from mirex_submit.model_selection.duplicates import match_duplicates
from mirex_submit.model_selection.embedding import ProfileProjection, select_nearest_references
from mirex_submit.model_selection.graph import NO_PAIRS, label_components
from mirex_submit.model_selection.groups import Metadata
from mirex_submit.model_selection.recordings import collect_evidence, fit_projection
from mirex_submit.model_selection.segments import SegmentEvidence, find_segment_pairs
from mirex_submit.model_selection.signatures import CODES, PROFILE

_MIN_LEAKED_FRACTION, _MAX_SAMPLE_SIZE = 0.2, 256


@serializable("recording.index")
@dataclass(frozen=True)
class ExcerptIndex:
    """The training clips' codes, and their SegmentEvidence but for paths and labels."""

    codes: Ints
    code_offsets: Ints
    projection: ProfileProjection
    embeddings: Floats  # float16
    edges: Ints
    titles: tuple[str, ...]
    artists: tuple[str | None, ...]


@serializable("seen")
@dataclass(frozen=True)
class TrainingSetIndex:
    paths: tuple[str, ...]
    labels: tuple[str, ...]  # each clip's annotation as text
    fingerprints: Floats  # (clip_count, FINGERPRINT_SIZE) float16
    excerpts: ExcerptIndex | None = None  # without it, only whole duplicates are detected

    @classmethod
    def from_clips(
        cls, clips: Sequence[Clip], labels: Sequence[str], features: FeatureBlocks, metadata: Sequence[Metadata]
    ) -> "TrainingSetIndex":
        fingerprints = features.blocks.get(FINGERPRINT, np.zeros((len(clips), FINGERPRINT_SIZE)))
        excerpts = None
        if PROFILE in features.blocks and (projection := fit_projection(features)):
            codes, evidence = features.ragged_blocks[CODES], collect_evidence(clips, features, metadata, projection)
            excerpts = ExcerptIndex(
                codes.values,
                codes.offsets,
                projection,
                evidence.embeddings.astype(np.float16),
                evidence.edges,
                tuple(evidence.titles),
                tuple(evidence.artists),
            )
        return cls(tuple(clip.path for clip in clips), tuple(labels), fingerprints.astype(np.float16), excerpts)

    def find_overlap(
        self, clips: Sequence[Clip], features: FeatureBlocks | None = None, metadata: Sequence[Metadata] | None = None
    ) -> dict[int, int]:
        """Return a training clip's index for each of `clips` that is one, or that comes from the same recording.

        The same path takes precedence over a duplicate, that over shared audio, and that over another segment. Without
        `features`, only paths are compared.
        """
        path_indices = {unicodedata.normalize("NFC", path): index for index, path in enumerate(self.paths)}
        overlap = {
            index: path_indices[path]
            for index, clip in enumerate(clips)
            if clip.waveform is None and (path := unicodedata.normalize("NFC", clip.path)) in path_indices
        }
        if features is not None and FINGERPRINT in features.blocks and len(overlap) < len(clips):
            overlap = match_duplicates(features.blocks[FINGERPRINT], self.fingerprints.astype(np.float32)) | overlap
            if self.excerpts:
                training_codes = RaggedArray(self.excerpts.codes, self.excerpts.code_offsets)
                overlap = match_aligned_clips(features.ragged_blocks[CODES], training_codes) | overlap
                evidence = collect_evidence(clips, features, metadata or [{}] * len(clips), self.excerpts.projection)
                overlap |= self._match_segments(self.excerpts, evidence, np.setdiff1d(range(len(clips)), list(overlap)))
        return dict(sorted(overlap.items()))

    def _match_segments(self, index: ExcerptIndex, evidence: SegmentEvidence, clip_indices: Ints) -> dict[int, int]:
        """Search `clip_indices` together with the training clips, and return those that join a training clip."""
        if not len(clip_indices):
            return {}
        queries = evidence.take(clip_indices)._replace(labels=[None] * len(clip_indices))
        embeddings = index.embeddings.astype(np.float32)
        rows = select_nearest_references(queries.embeddings, embeddings)
        references = SegmentEvidence(embeddings, index.edges, self.paths, index.titles, index.artists, self.labels)
        combined = references.take(rows).concatenate(queries)
        pairs = find_segment_pairs(combined, NO_PAIRS, high_precision=True)
        matches = _match_components(np.vstack(pairs), rows, clip_indices)
        # Similarity alone also links a few distinct recordings. In a split by segment, by contrast, many clips are
        # closer to a training clip than to any other clip.
        sample = np.arange(0, len(clip_indices), len(clip_indices) // _MAX_SAMPLE_SIZE + 1)
        similarities = queries.embeddings[sample] @ combined.embeddings.T
        similarities[np.arange(len(sample)), len(rows) + sample] = -1
        is_leaked = (similarities.argmax(axis=1) < len(rows)) & np.isin(clip_indices[sample], list(matches))
        if is_leaked.mean() < _MIN_LEAKED_FRACTION:
            return _match_components(pairs.by_name, rows, clip_indices)
        return matches


def _match_components(pairs: Ints, training_indices: Ints, clip_indices: Ints) -> dict[int, int]:
    """Return a connected training index per clip index. `pairs` refer to the concatenation of the two arrays."""
    components = label_components(pairs, len(training_indices) + len(clip_indices)).tolist()
    representatives = dict(zip(components, training_indices.tolist(), strict=False))
    return {
        clip_index: representatives[component]
        for clip_index, component in zip(clip_indices.tolist(), components[len(training_indices) :], strict=True)
        if component in representatives
    }
