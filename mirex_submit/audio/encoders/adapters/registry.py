"""The table of adapters, by `model_type` in config.json."""

from pkgutil import resolve_name
from typing import Any

from mirex_submit.audio.encoders.adapters.base import Adapter
from mirex_submit.audio.encoders.reference import LEGACY_VERSION

# Each value is "module:Class", relative to this package.
ADAPTERS = {
    "audio-spectrogram-transformer": "spectrogram_transformer:SpectrogramTransformerAdapter",
    "clap": "clap:ClapAdapter",
    "clap_audio_model": "clap:ClapAdapter",
    "data2vec-audio": "wav2vec2:Wav2Vec2Adapter",
    "hubert": "wav2vec2:Wav2Vec2Adapter",
    "mert_model": "mert:MertAdapter",
    "sew": "base:Adapter",
    "sew-d": "base:Adapter",
    "unispeech": "wav2vec2:Wav2Vec2Adapter",
    "unispeech-sat": "wav2vec2:Wav2Vec2Adapter",
    "wav2vec2": "wav2vec2:Wav2Vec2Adapter",
    "wav2vec2-bert": "wav2vec2:Wav2Vec2Adapter",
    "wav2vec2-conformer": "wav2vec2:Wav2Vec2Adapter",
    "wavlm": "wav2vec2:Wav2Vec2Adapter",
    "whisper": "whisper:WhisperAdapter",
}

_NON_HUBERT_OPTIONS = "deepnorm", "feature_extractor_cqt"  # with either set, MERT has modules that HuBERT lacks


def select_adapter(config: dict[str, Any], version: int) -> type[Adapter] | None:
    """Return the adapter for the content of config.json, or None if the model is not supported."""
    model_type = config.get("model_type", "")
    if model_type == "mert_model":
        uses_base_adapter = any(config.get(option) for option in _NON_HUBERT_OPTIONS)
    else:
        is_remote_model = model_type not in ADAPTERS and "AutoModel" in config.get("auto_map", ())
        uses_base_adapter = version == LEGACY_VERSION or is_remote_model
    if uses_base_adapter:
        return Adapter
    return resolve_name(f"{__package__}.{ADAPTERS[model_type]}") if model_type in ADAPTERS else None
