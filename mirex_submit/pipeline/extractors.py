"""The built-in audio and MIDI features as `Extractor`s."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mirex_submit.audio import schema as audio_schema
from mirex_submit.audio.io import DECODER_VERSION as AUDIO_DECODER_VERSION
from mirex_submit.datatypes.clips import ClipSource, MediaType
from mirex_submit.datatypes.features import FINGERPRINT, ClipFeatures, get_feature_set
from mirex_submit.errors import ClipError
from mirex_submit.midi import schema as midi_schema
from mirex_submit.model_selection import FINGERPRINT_VERSION

FINGERPRINT_SET = get_feature_set(FINGERPRINT)
SCHEMAS = {"audio": audio_schema, "midi": midi_schema}


@dataclass(frozen=True)
class BuiltinExtractor:
    """It imports the decoders and numba only in worker processes."""

    media_type: MediaType
    feature_sets: frozenset[str]
    excerpt_seconds: float | None = None
    melody_track: str | None = None
    max_process_count: None = None

    @property
    def cache_key(self) -> str:
        decoder_version = AUDIO_DECODER_VERSION if self.media_type == "audio" else midi_schema.DECODER_VERSION
        versions = SCHEMAS[self.media_type].VERSION, decoder_version, FINGERPRINT_VERSION
        return repr((self.media_type, versions, self.excerpt_seconds, self.melody_track))

    def extract_features(
        self, sources: Sequence[ClipSource], feature_sets: frozenset[str]
    ) -> list[ClipFeatures | ClipError]:
        return [self._extract_clip(source, feature_sets) for source in sources]

    def _extract_clip(self, source: ClipSource, feature_sets: Collection[str]) -> ClipFeatures | ClipError:
        try:
            if self.media_type == "midi" and isinstance(source, str):
                from mirex_submit.midi import extract as midi

                return midi.extract_features(source, feature_sets, melody_track=self.melody_track)
            from mirex_submit.audio import extract as audio

            return audio.extract_features(source, feature_sets, excerpt_seconds=self.excerpt_seconds)
        except ClipError as error:
            return error
