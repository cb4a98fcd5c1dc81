"""The embedding of fixed synthetic signals. It reveals a change in an encoder's values, whatever the cause."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from mirex_submit.audio.encoders.encoder import Encoder, EncoderLoader, embed_segments, load_encoder
from mirex_submit.audio.encoders.errors import FUNCTION_REMEDY
from mirex_submit.audio.encoders.reference import ProbeEmbedding
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError, UsageError

# Limits on compute_probe_distance. The cache's is the lower one, because recomputing is always safe.
CACHE_TOLERANCE, MODEL_TOLERANCE = 1e-3, 1e-2

_MODEL_SIGNAL_SECONDS = 4
# A function also chooses how it resamples and how much of a segment it uses. (seconds, sample rate)
_FUNCTION_SIGNALS = (30, 22050), (12, 44100)


class ProbeResult(NamedTuple):
    embedding: ProbeEmbedding
    max_process_count: int | None
    code_digest: str


@lru_cache(maxsize=8)
def run_probe(loader: EncoderLoader) -> ProbeResult:
    """Load the encoder in this process and embed the probe signals."""
    encoder, source = load_encoder(loader), loader.reference.source
    signals = [(_MODEL_SIGNAL_SECONDS, encoder.sample_rate)] if encoder.sample_rate else _FUNCTION_SIGNALS
    embeddings = [_embed_signal(encoder, source, *signal) for signal in signals]
    if loader.reference.is_function:
        repeated = _embed_signal(encoder, source, *signals[-1])
        if compute_probe_distance(embeddings[-1], repeated) > MODEL_TOLERANCE:
            raise UsageError(
                f"--embedding {source} returns different values each time for the same input. Put its model in "
                "evaluation mode, or seed its random numbers in each call."
            )
    stacked = {name: np.stack([embedding[name] for embedding in embeddings]) for name in embeddings[0]}
    return ProbeResult(stacked, encoder.max_process_count, encoder.code_digest)


def compute_probe_distance(expected: ProbeEmbedding, actual: ProbeEmbedding) -> float:
    """Return the largest relative difference of any value, or infinity if the layers or their shapes differ."""
    if expected.keys() != actual.keys() or any(expected[name].shape != actual[name].shape for name in expected):
        return np.inf
    distances = []
    for name in expected:
        magnitudes = np.maximum(np.abs(expected[name]), np.abs(actual[name]))
        # Rounding errors scale with the layer's typical value, not with a value that happens to be near 0.
        floor = np.median(magnitudes[magnitudes > 0]) if magnitudes.any() else 1
        distances.append(np.max(np.abs(expected[name] - actual[name]) / (magnitudes + floor)))
    return float(max(distances))


@cache
def synthesize_probe_signal(duration_seconds: int, sample_rate: int) -> Floats:
    """Return decaying harmonic notes over noise. Saved models depend on these samples: never change them."""
    times = np.arange(duration_seconds * sample_rate) / sample_rate
    note_indices, note_times = np.divmod(times, 0.5)
    phases = 2 * np.pi * 110 * 2 ** (note_indices * 7 % 31 / 12) * note_times
    notes = sum(np.sin(harmonic * phases) / harmonic for harmonic in range(1, 5)) * np.exp(-6 * note_times)
    noise = np.random.RandomState(0).standard_normal(len(times))  # unlike Generator's, this stream is frozen
    samples = (0.2 * notes + 0.02 * noise) * (1 + 0.5 * np.sin(0.7 * times))
    return np.asarray(samples, np.float32)


def _embed_signal(encoder: Encoder, source: str, duration_seconds: int, sample_rate: int) -> dict[str, Floats]:
    samples = synthesize_probe_signal(duration_seconds, sample_rate).copy()  # a function may modify its argument
    try:
        return embed_segments(encoder, [Waveform(samples, sample_rate)])
    except ClipError as error:
        remedy = FUNCTION_REMEDY if encoder.sample_rate else "It is called as FUNCTION(samples, sample_rate)."
        raise UsageError(
            f"--embedding {source} fails on a test signal of {duration_seconds} s at {sample_rate} Hz: {error}. "
            + remedy
        ) from error
