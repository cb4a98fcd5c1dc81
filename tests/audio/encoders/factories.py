"""Real architectures, built small and with random weights so that nothing is downloaded."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

from mirex_submit.audio.encoders.encoder import embed_segments, load_encoder
from mirex_submit.audio.encoders.resolution import resolve_encoders
from mirex_submit.datatypes.clips import Waveform

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TRANSFORMER_SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
WAVEFORM_SIZES = TRANSFORMER_SIZES | {"conv_dim": (8,) * 7, "num_conv_pos_embeddings": 8}
LARGE_LAYOUT = {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}


def build_waveform_model(model_type, sample_rate=16000, **options):
    config = transformers.AutoConfig.for_model(model_type, **WAVEFORM_SIZES | options)
    return transformers.AutoModel.from_config(config), transformers.Wav2Vec2FeatureExtractor(sampling_rate=sample_rate)


def build_whisper():
    sizes = {f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads")}
    config = transformers.WhisperConfig(d_model=16, encoder_ffn_dim=16, decoder_ffn_dim=16, **sizes)
    return transformers.WhisperForConditionalGeneration(config), transformers.WhisperFeatureExtractor()


def build_spectrogram_transformer(**shape):
    model = transformers.ASTForAudioClassification(transformers.ASTConfig(**TRANSFORMER_SIZES, **shape))
    with warnings.catch_warnings(action="ignore"):  # about its own mel filters
        return model, transformers.ASTFeatureExtractor(**shape)


def build_clap(enable_fusion):
    audio_config = {
        "patch_embeds_hidden_size": 8,
        "hidden_size": 64,
        "depths": [1] * 4,
        "num_attention_heads": [1] * 4,
        "enable_fusion": enable_fusion,
    }
    text_config = TRANSFORMER_SIZES | {"vocab_size": 10}
    config = transformers.ClapConfig(text_config=text_config, audio_config=audio_config, projection_dim=12)
    truncation = "fusion" if enable_fusion else "rand_trunc"
    return transformers.ClapModel(config), transformers.ClapFeatureExtractor(truncation=truncation)


# By name: a function that returns the model and its feature extractor, and the model's context length in seconds.
MODELS = {
    "wav2vec2": (lambda: build_waveform_model("wav2vec2"), 10),
    "wav2vec2-large": (lambda: build_waveform_model("wav2vec2", **LARGE_LAYOUT), 10),
    "hubert-large": (lambda: build_waveform_model("hubert", **LARGE_LAYOUT), 10),
    "wavlm-large": (lambda: build_waveform_model("wavlm", **LARGE_LAYOUT), 10),
    "mert": (lambda: build_waveform_model("hubert", 24000), 10),
    "whisper": (build_whisper, 30),
    "ast": (build_spectrogram_transformer, 10.255),
    "ast-5s": (lambda: build_spectrogram_transformer(max_length=506, num_mel_bins=96), 5.075),
    "clap": (lambda: build_clap(False), 10),
    "clap-fused": (lambda: build_clap(True), 10),
}


def save_model(directory, name, seed=0):
    """Save the model of MODELS, and return it with its feature extractor."""
    torch.manual_seed(seed)
    model, feature_extractor = MODELS[name][0]()
    model.save_pretrained(directory)
    feature_extractor.save_pretrained(directory)
    if name == "mert":  # as published, but without its remote code, so that any attempt to run that fails
        weights = {
            key.replace("parametrizations.weight.original0", "weight_g").replace(
                "parametrizations.weight.original1", "weight_v"
            ): values
            for key, values in model.state_dict().items()
        }
        Path(directory, "model.safetensors").unlink()
        torch.save(weights, Path(directory, "pytorch_model.bin"))
        auto_map = {"AutoConfig": "configuration_MERT.MERTConfig", "AutoModel": "modeling_MERT.MERTModel"}
        update_config(
            directory, model_type="mert_model", architectures=["MERTModel"], auto_map=auto_map, deepnorm=False
        )
    return model.eval(), feature_extractor


def update_config(directory, file_name="config.json", **fields):
    path = Path(directory, file_name)
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def make_signal(duration_seconds, sample_rate, seed=0):
    """Return a chirp over noise, so that no two parts of it have the same embedding."""
    times = np.arange(round(duration_seconds * sample_rate)) / sample_rate
    noise = np.random.default_rng(seed).normal(size=len(times))
    return (0.1 * np.sin(2 * np.pi * (200 + 100 * times) * times) + 0.02 * noise).astype(np.float32)


def load_model_encoder(directory, **options):
    [extractor] = resolve_encoders([directory], **options)
    return load_encoder(extractor.loader)


def embed_samples(encoder, samples):
    return embed_segments(encoder, [Waveform(samples, encoder.sample_rate)])
