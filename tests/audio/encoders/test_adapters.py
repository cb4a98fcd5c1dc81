"""The contract that every adapter meets, checked against direct transformers calls, and the errors of loading."""

from types import SimpleNamespace

import numpy as np
import pytest

from mirex_submit.audio.encoders.resolution import resolve_encoders
from mirex_submit.errors import UsageError
from tests.audio.encoders.factories import (
    MODELS,
    TRANSFORMER_SIZES,
    build_waveform_model,
    embed_samples,
    load_model_encoder,
    make_signal,
    save_model,
    torch,
    transformers,
    update_config,
)


@pytest.fixture(scope="module", params=MODELS)
def case(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    model, feature_extractor = save_model(directory, request.param)
    return SimpleNamespace(
        model=model,
        feature_extractor=feature_extractor,
        sample_rate=feature_extractor.sampling_rate,
        context_seconds=MODELS[request.param][1],
        encoder=load_model_encoder(directory),
    )


@torch.inference_mode()
def call_transformers(model, feature_extractor, samples, audio_fraction):
    """Return each layer's (row_count, unit_count) states for the audio, `audio_fraction` of the model's context."""
    options = {"sampling_rate": feature_extractor.sampling_rate, "return_tensors": "pt"}
    model_type = model.config.model_type
    if model_type == "clap":
        features = feature_extractor(samples, padding="repeat", **options)["input_features"]
        output = model.audio_model(features, is_longer=torch.tensor([[False]]), output_hidden_states=True)
        layers = {"projection": model.audio_projection(output.pooler_output)}
        for index, state in enumerate(output.hidden_states):
            spectrogram = torch.cat(state[0].chunk(4, dim=1), dim=2)  # (units, frequency, time)
            layers[f"layer{index:02}"] = spectrogram[..., : round(audio_fraction * spectrogram.shape[2])].flatten(1).T
        return layers
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
    output = encoder(**feature_extractor(samples, **options), output_hidden_states=True)
    states = [state[0] for state in (*output.hidden_states[:-1], output.last_hidden_state)]
    if model_type == "whisper":
        states = [state[: round(audio_fraction * 1500)] for state in states]
    elif model_type == "audio-spectrogram-transformer":
        band_count, frame_count = encoder.embeddings.get_shape(model.config)
        is_audio = torch.arange(band_count * frame_count) % frame_count < round(audio_fraction * frame_count)
        states = [state[2:][is_audio] for state in states]
    return {f"layer{index:02}": state for index, state in enumerate(states)}


@pytest.mark.parametrize("audio_fraction", [1, 0.4])
def test_values_equal_a_direct_call_without_its_padding(case, audio_fraction):
    samples = make_signal(audio_fraction * case.context_seconds, case.sample_rate)
    actual = embed_samples(case.encoder, samples)
    expected = call_transformers(case.model, case.feature_extractor, samples, audio_fraction)
    assert case.encoder.sample_rate == case.sample_rate
    assert actual.keys() == expected.keys()
    for name, rows in expected.items():
        statistics = [rows.mean(0)] if name == "projection" else [rows.mean(0), rows.std(0, correction=0)]
        np.testing.assert_allclose(actual[name], torch.stack(statistics), rtol=1e-3, atol=1e-4, err_msg=name)


def test_the_end_of_a_clip_longer_than_the_context_is_encoded(case):
    samples = make_signal(1.49 * case.context_seconds, case.sample_rate)
    expected = embed_samples(case.encoder, samples)["layer00"]
    samples[-case.sample_rate // 2 :] = 0
    assert np.abs(embed_samples(case.encoder, samples)["layer00"] - expected).max() > 1e-4


def test_a_clip_of_a_few_samples_is_encoded(case):
    assert np.isfinite(embed_samples(case.encoder, np.zeros(3, np.float32))["layer01"]).all()


def test_clap_time_axis_is_the_one_that_transformers_restores(tmp_path):
    model, feature_extractor = save_model(tmp_path, "clap")
    samples = make_signal(10, 48000)
    features = feature_extractor(samples, sampling_rate=48000, return_tensors="pt")["input_features"]
    rows = call_transformers(model, feature_extractor, samples, 0.5)["layer04"]
    with torch.inference_mode():
        expected = model.audio_model(features).last_hidden_state[0, :, :, :16].flatten(1).T
        torch.testing.assert_close(model.audio_model.audio_encoder.norm(rows), expected)


@pytest.mark.parametrize(
    ("model_class", "has_projection"), [("ClapAudioModel", False), ("ClapAudioModelWithProjection", True)]
)
def test_clap_audio_tower_saved_alone_is_loaded(model_class, has_projection, tmp_path):
    model, feature_extractor = MODELS["clap"][0]()
    getattr(transformers, model_class)(model.config.audio_config).save_pretrained(tmp_path)
    feature_extractor.save_pretrained(tmp_path)
    assert ("projection" in resolve_encoders([tmp_path])[0].reference.probe) == has_projection


@pytest.mark.parametrize(
    "model_type",
    ["data2vec-audio", "sew", "sew-d", "unispeech", "unispeech-sat", "wav2vec2-bert", "wav2vec2-conformer"],
)
def test_relatives_of_wav2vec2_give_every_layer(model_type, tmp_path):
    options = {"conv_kernel": (10, 3, 3, 3, 3, 2, 2), "conv_stride": (5, 2, 2, 2, 2, 2, 2)}
    model, feature_extractor = build_waveform_model(model_type, add_adapter=model_type.startswith("wav"), **options)
    model.save_pretrained(tmp_path)
    (transformers.SeamlessM4TFeatureExtractor() if "bert" in model_type else feature_extractor).save_pretrained(
        tmp_path
    )
    [extractor] = resolve_encoders([tmp_path])
    shapes = {name: values.shape for name, values in extractor.reference.probe.items()}
    assert shapes == {f"layer0{index}": (1, 2, 16) for index in range(3)}


def test_maest_feature_extractor_needs_trust_and_sets_the_context(tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules"))
    directory = tmp_path / "maest"
    model, feature_extractor = save_model(directory, "ast-5s")
    (directory / "extraction.py").write_text(
        "from transformers import ASTFeatureExtractor\n"
        "class LongHopExtractor(ASTFeatureExtractor):\n"
        "    hop_length = 320\n"
        "    def _extract_fbank_features(self, waveform, max_length):\n"
        "        return super()._extract_fbank_features(waveform[::2], max_length)\n"
    )
    auto_map = {"AutoFeatureExtractor": "extraction.LongHopExtractor"}
    update_config(directory, "preprocessor_config.json", feature_extractor_type="LongHopExtractor", auto_map=auto_map)
    with pytest.raises(UsageError, match="--trust-remote-code"):
        resolve_encoders([directory])
    samples = make_signal(8.1, 16000)
    actual = embed_samples(load_model_encoder(directory, trust_remote_code=True), samples)["layer02"][0]
    expected = call_transformers(model, feature_extractor, samples[::2], 0.8)["layer02"].mean(0)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_remote_model_code_runs_only_when_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules"))
    directory, marker = tmp_path / "encoder", tmp_path / "imported"
    save_model(directory, "wav2vec2")
    (directory / "custom.py").write_text(
        "from transformers import Wav2Vec2Config, Wav2Vec2Model\n"
        f"open({str(marker)!r}, 'w').close()\n"
        "class CustomConfig(Wav2Vec2Config):\n    model_type = 'custom'\n"
        "class CustomModel(Wav2Vec2Model):\n    config_class = CustomConfig\n"
    )
    auto_map = {"AutoConfig": "custom.CustomConfig", "AutoModel": "custom.CustomModel"}
    update_config(directory, model_type="custom", auto_map=auto_map)
    with pytest.raises(UsageError, match="--trust-remote-code"):
        resolve_encoders([directory])
    assert not marker.exists()
    assert len(resolve_encoders([directory], trust_remote_code=True)[0].reference.probe) == 3
    assert marker.exists()


@pytest.mark.parametrize("option", ["deepnorm", "feature_extractor_cqt"])
def test_mert_that_differs_from_hubert_is_not_loaded_as_hubert(option, tmp_path):
    save_model(tmp_path, "mert")
    update_config(tmp_path, **{option: True})
    with pytest.raises(UsageError, match="--trust-remote-code"):
        resolve_encoders([tmp_path])


@pytest.mark.parametrize("model_type", ["encodec", "bert", None])
def test_unsupported_model_is_a_usage_error_that_points_to_functions(model_type, tmp_path):
    if model_type:
        transformers.AutoConfig.for_model(model_type, **TRANSFORMER_SIZES).save_pretrained(tmp_path)
    with pytest.raises(UsageError, match=f"not supported.*{model_type or 'config.json'}.*MODULE:FUNCTION"):
        resolve_encoders([tmp_path])


@pytest.mark.parametrize(
    ("name", "removed", "is_required"),
    [("whisper", "decoder.", False), ("whisper", "encoder.conv1", True), ("wav2vec2", "masked_spec_embed", False)],
)
def test_no_required_weight_is_left_random(name, removed, is_required, tmp_path):
    from safetensors.torch import load_file, save_file

    save_model(tmp_path, name)
    expected = resolve_encoders([tmp_path])[0].reference.probe["layer02"]
    weights = load_file(tmp_path / "model.safetensors")
    remaining = {key: values.clone() for key, values in weights.items() if removed not in key}
    assert len(remaining) < len(weights)
    (tmp_path / "model.safetensors").unlink()
    save_file(remaining, tmp_path / "model.safetensors")
    if is_required:
        with pytest.raises(UsageError, match="is missing 2 of its encoder's weights"):
            resolve_encoders([tmp_path])
    else:
        np.testing.assert_array_equal(resolve_encoders([tmp_path])[0].reference.probe["layer02"], expected)


def test_batch_is_halved_when_the_device_runs_out_of_memory(tmp_path, monkeypatch):
    save_model(tmp_path, "wav2vec2")
    encoder, samples = load_model_encoder(tmp_path), make_signal(40, 16000)
    expected = embed_samples(encoder, samples)["layer02"]
    forward, batch_sizes, max_batch_size = transformers.Wav2Vec2Model.forward, [], 2

    def forward_with_memory_limit(self, input_values, **options):
        batch_sizes.append(len(input_values))
        if len(input_values) > max_batch_size:
            raise torch.OutOfMemoryError
        return forward(self, input_values, **options)

    monkeypatch.setattr(transformers.Wav2Vec2Model, "forward", forward_with_memory_limit)
    monkeypatch.setattr(encoder, "_batch_size", 8)  # as on a GPU
    np.testing.assert_allclose(embed_samples(encoder, samples)["layer02"], expected, atol=1e-4)
    assert batch_sizes == [4, 2, 2]
    max_batch_size = 0
    with pytest.raises(UsageError, match="CUDA_VISIBLE_DEVICES"):
        embed_samples(encoder, samples)
