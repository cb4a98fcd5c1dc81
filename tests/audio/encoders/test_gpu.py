"""A CUDA GPU against the CPU. These tests are skipped without one."""

from unittest.mock import patch

import pytest

from mirex_submit.audio.encoders.encoder import load_encoder
from mirex_submit.audio.encoders.probe import CACHE_TOLERANCE, compute_probe_distance, run_probe
from mirex_submit.audio.encoders.resolution import resolve_encoders
from mirex_submit.errors import UsageError
from tests.audio.encoders.factories import (
    MODELS,
    build_waveform_model,
    embed_samples,
    load_model_encoder,
    make_signal,
    save_model,
    torch,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def embed_with_new_encoder(directory):
    """Return the extractor, and the embedding of a signal of several windows."""
    load_encoder.cache_clear()
    run_probe.cache_clear()
    [extractor] = resolve_encoders([directory])
    encoder = load_encoder(extractor.loader)
    return extractor, embed_samples(encoder, make_signal(35, encoder.sample_rate))


@pytest.mark.parametrize("name", MODELS)
def test_gpu_values_can_share_a_cache_with_cpu_values(name, tmp_path, record_property):
    save_model(tmp_path, name)
    with patch("torch.cuda.is_available", return_value=False):
        cpu_extractor, expected = embed_with_new_encoder(tmp_path)
    gpu_extractor, actual = embed_with_new_encoder(tmp_path)
    assert gpu_extractor.max_process_count == 1
    distances = (
        compute_probe_distance(cpu_extractor.reference.probe, gpu_extractor.reference.probe),
        compute_probe_distance(expected, actual),
    )
    record_property("distances", distances)
    assert 0 < max(distances) < CACHE_TOLERANCE  # 0 would mean that one device computed both


def test_batch_is_halved_under_a_real_memory_limit(tmp_path):
    for component in build_waveform_model("wav2vec2", conv_dim=(512,) * 7):
        component.save_pretrained(tmp_path)
    encoder, samples = load_model_encoder(tmp_path), make_signal(40, 16000)
    torch.cuda.reset_peak_memory_stats()
    expected = embed_samples(encoder, samples)
    peak_fraction = torch.cuda.max_memory_allocated() / torch.cuda.mem_get_info()[1]
    failure_count = torch.cuda.memory_stats()["num_ooms"]
    try:
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(0.6 * peak_fraction)
        assert compute_probe_distance(expected, embed_samples(encoder, samples)) < CACHE_TOLERANCE
        assert torch.cuda.memory_stats()["num_ooms"] > failure_count
        assert encoder._batch_size < 4
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(0.01 * peak_fraction)
        with pytest.raises(UsageError, match="CUDA_VISIBLE_DEVICES"):
            embed_samples(encoder, samples)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
