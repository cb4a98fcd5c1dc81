"""An encoder as a source of features for the extraction loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mirex_submit.audio.encoders.encoder import EncoderLoader, embed_segments, load_encoder
from mirex_submit.audio.encoders.probe import MODEL_TOLERANCE, ProbeResult, compute_probe_distance, run_probe
from mirex_submit.audio.encoders.probe_cache import compute_digest, get_library_versions
from mirex_submit.audio.encoders.reference import LEGACY_VERSION, EncoderReference
from mirex_submit.audio.io import DECODER_VERSION
from mirex_submit.datatypes.clips import ClipSource, Waveform
from mirex_submit.datatypes.features import ClipFeatures, Floats
from mirex_submit.errors import ClipError, UsageError

_STATISTIC_NAMES = "mean", "deviation"
# Of every encoder until rename_blocks, so that the cache does not depend on the order of the --embedding options.
_EXTRACTED_FEATURE_SET = "embedding"
_LEGACY_SAMPLE_RATE = 22050


@dataclass(frozen=True, eq=False)
class EncoderExtractor:
    """Extracts one block per layer: its units' means over time, then their deviations if it has a time axis."""

    loader: EncoderLoader
    probe: ProbeResult
    feature_set: str  # "embedding", "embedding2" and so on
    name: str  # for display, unique within a run
    excerpt_seconds: float | None = None

    @property
    def reference(self) -> EncoderReference:
        """The record for a saved model."""
        return replace(self.loader.reference, probe=self.probe.embedding, library_versions=get_library_versions())

    @cached_property
    def cache_key(self) -> str:
        reference = self.loader.reference
        return compute_digest(
            reference.revision or reference.source,
            reference.version,
            self.probe.embedding,
            self.probe.code_digest,
            DECODER_VERSION,
            self.excerpt_seconds and float(self.excerpt_seconds),
        )

    @property
    def feature_sets(self) -> frozenset[str]:
        return frozenset({_EXTRACTED_FEATURE_SET})

    @property
    def max_process_count(self) -> int | None:
        return self.probe.max_process_count

    def rename_blocks(self, blocks: dict[str, Floats]) -> dict[str, Floats]:
        """Move extracted blocks into `feature_set`."""
        return {f"{self.feature_set}/{name.partition('/')[2]}": values for name, values in blocks.items()}

    def get_column_names(self, block_name: str) -> list[str]:
        _, statistic_count, unit_count = self.probe.embedding[block_name.partition("/")[2]].shape
        return [f"{name}{index}" for name in _STATISTIC_NAMES[:statistic_count] for index in range(unit_count)]

    def extract_features(
        self, sources: Sequence[ClipSource], feature_sets: frozenset[str]
    ) -> list[ClipFeatures | ClipError]:
        # Each process checks once: a cluster's machines may have other libraries, or a module may have been edited.
        if compute_probe_distance(self.probe.embedding, run_probe(self.loader).embedding) > MODEL_TOLERANCE:
            raise UsageError(
                f"--embedding {self.loader.reference.source} gives different values in two processes. Install the "
                "same libraries and code on every worker, seed any random weights, and delete embeddings/probes in "
                "the scratch directory."
            )
        return [self._extract_clip(source) for source in sources]

    def _extract_clip(self, source: ClipSource) -> ClipFeatures | ClipError:
        encoder = load_encoder(self.loader)
        try:
            layers = embed_segments(encoder, self._load_segments(source, encoder.sample_rate))
        except ClipError as error:
            return ClipError(str(error))  # without the traceback, which holds the samples
        return ClipFeatures({f"{_EXTRACTED_FEATURE_SET}/{name}": values.ravel() for name, values in layers.items()})

    def _load_segments(self, source: ClipSource, sample_rate: int | None) -> Iterator[Waveform]:
        """Yield the segments at `sample_rate`, or at the source's own rate if it is None."""
        # Imported here because a run whose embeddings are all cached does not need them.
        import soxr

        from mirex_submit.audio.io.decode import open_audio
        from mirex_submit.audio.io.segments import preprocess_segments

        with open_audio(source, excerpt_seconds=self.excerpt_seconds) as audio:
            sample_rate = sample_rate or audio.sample_rate
            if self.loader.reference.version == LEGACY_VERSION:
                for samples in preprocess_segments(audio, _LEGACY_SAMPLE_RATE):
                    yield Waveform(soxr.resample(samples, _LEGACY_SAMPLE_RATE, sample_rate), sample_rate)
            else:
                for samples in preprocess_segments(audio, sample_rate):
                    yield Waveform(samples, sample_rate)
