"""Hugging Face models: what a saved model records about them, and when they need not be loaded."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from mirex_submit.audio.encoders import probe_cache, resolution
from mirex_submit.audio.encoders.encoder import load_encoder
from mirex_submit.audio.encoders.reference import LEGACY_VERSION, EncoderReference
from mirex_submit.audio.encoders.resolution import resolve_encoders, verify_encoders
from mirex_submit.audio.io.segments import load_segments
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.errors import UsageError
from tests.audio.encoders.factories import embed_samples, make_signal, save_model


@pytest.fixture
def directory(tmp_path):
    save_model(tmp_path / "encoder", "wav2vec2")
    return tmp_path / "encoder"


def test_directory_may_move_but_not_change(directory, tmp_path):
    [trained] = resolve_encoders([directory])
    assert verify_encoders([trained.reference], [])[0].cache_key == trained.cache_key
    moved = shutil.move(directory, tmp_path / "moved")
    with pytest.raises(UsageError, match="is missing"):
        verify_encoders([trained.reference], [])
    assert verify_encoders([trained.reference], [moved])[0].cache_key == trained.cache_key
    save_model(directory, "wav2vec2", seed=1)
    with pytest.raises(UsageError, match="has changed"):
        verify_encoders([trained.reference], [])
    with pytest.raises(UsageError, match="not an encoder of this model"):
        verify_encoders([trained.reference], [moved, directory])


def test_model_is_loaded_again_only_when_the_libraries_change(directory, tmp_path, monkeypatch):
    scales = []

    def get_cache_key(scale=1):
        def run_scaled_probe(task):
            scales.append(scale)
            result = task()
            return result._replace(embedding={name: scale * values for name, values in result.embedding.items()})

        return resolve_encoders([directory], cache_directory=tmp_path, run_task=run_scaled_probe)[0].cache_key

    expected = get_cache_key()
    assert get_cache_key() == expected
    assert len(scales) == 1
    for path in tmp_path.glob("embeddings/probes/*/*"):
        path.write_text("[corrupt")
    assert get_cache_key() == expected
    monkeypatch.setattr(probe_cache, "get_library_versions", lambda: "other rounding")
    assert get_cache_key(1.00001) == expected
    monkeypatch.setattr(probe_cache, "get_library_versions", lambda: "other values")
    assert get_cache_key(1.1) != expected
    assert len(scales) == 4


def test_saved_model_rejects_changed_values_and_names_its_libraries(directory):
    reference = resolve_encoders([directory])[0].reference
    probe = reference.probe | {"layer02": 1.1 * reference.probe["layer02"]}
    with pytest.raises(UsageError, match=r"different values .* with transformers 1\.0; installed now: torch"):
        verify_encoders([replace(reference, probe=probe, library_versions="transformers 1.0")], [])


def test_released_reference_has_the_legacy_version_and_its_own_cache_key(directory):
    [current] = resolve_encoders([directory])
    [legacy] = verify_encoders([EncoderReference(current.reference.source, current.reference.revision)], [directory])
    assert legacy.reference.version == LEGACY_VERSION
    assert legacy.cache_key != current.cache_key


def test_hub_id_means_the_recorded_commit_when_classifying(directory, monkeypatch):
    [local] = resolve_encoders([directory])
    reference = replace(local.reference, source="owner/model", revision="a" * 40)
    monkeypatch.setattr(resolution, "_resolve_hub_revision", lambda spec: ("owner/model", "b" * 40))
    for specs in [], ["owner/model"]:
        [extractor] = verify_encoders([reference], specs, run_task=lambda _: local.probe)
        assert (extractor.name, extractor.reference.revision) == ("model", "a" * 40)
    with pytest.raises(UsageError, match=r"revision b+\) is not an encoder of this model"):
        verify_encoders([reference], ["owner/model@main"])


def test_audio_at_the_model_rate_is_not_resampled(tmp_path):
    save_model(tmp_path, "clap")
    [current] = resolve_encoders([tmp_path])
    source = Waveform(make_signal(2, 48000), 48000)
    [features] = current.extract_features([source], current.feature_sets)
    [segment] = load_segments(source, sample_rate=48000)
    expected = embed_samples(load_encoder(current.loader), segment)["layer00"].ravel()
    np.testing.assert_array_equal(features.blocks["embedding/layer00"], expected)
