"""Synthetic signals with known descriptors, and functions that write them to files."""

from dataclasses import replace

import numpy as np
import soundfile

from mirex_submit.audio.analysis import SAMPLE_RATE, TARGET_RMS, SegmentAnalysis
from mirex_submit.audio.descriptors.table1 import DESCRIPTOR_EXTRACTORS
from mirex_submit.audio.extract import extract_features
from mirex_submit.audio.schema import GAUSSIAN, TABLE1
from mirex_submit.datatypes.features import FINGERPRINT


def make_tone(frequencies_hz, amplitudes=1.0, seconds=2.0, rate=SAMPLE_RATE):
    times = np.arange(round(seconds * rate)) / rate
    return np.sum(np.sin(2 * np.pi * np.outer(times, frequencies_hz)) * amplitudes, axis=1)


def make_noise(seconds, seed=0):
    # RandomState's stream is stable across numpy versions.
    return np.random.RandomState(seed).standard_normal(round(seconds * SAMPLE_RATE))


def midi_to_hz(notes):
    return 440 * 2 ** ((np.array(notes) - 69) / 12)


def make_beats(bpm, seconds=15.0, frequency_hz=1000):
    """Return decaying tone bursts over low-level noise."""
    elapsed_seconds = (np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE - 0.2) % (60 / bpm)
    return np.sin(2 * np.pi * frequency_hz * elapsed_seconds) * np.exp(-elapsed_seconds / 0.03) + 1e-4 * make_noise(
        seconds
    )


def make_music(seconds=6.0, seed=0):
    """Return plucked chords and noise bursts at 120 BPM, peaking at 0.5, with little above 9 kHz."""
    rng = np.random.RandomState(seed)
    elapsed_seconds = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    parts = []
    for _ in range(round(2 * seconds)):
        notes = rng.choice([48, 50, 52, 55, 57], 3) + np.array([0, 12, 24])
        frequencies_hz = np.outer(midi_to_hz(notes), [1, 2, 3]).ravel()
        chord = make_tone(frequencies_hz, rng.uniform(0.1, 1, 9), 0.5) * np.exp(-4 * elapsed_seconds)
        noise_burst = (
            np.convolve(rng.standard_normal(len(elapsed_seconds)), [1, 2, 1], "same")
            * (0.01 + np.exp(-30 * elapsed_seconds))
            / 3
        )
        parts.append(chord + noise_burst)
    samples = np.concatenate(parts)
    return samples * 0.5 / abs(samples).max()


def analyze_samples(samples):
    return SegmentAnalysis((samples * TARGET_RMS / samples.std()).astype(np.float32))


def compute_descriptor_medians(samples):
    """Return each descriptor's median over frames, with `samples` scaled to TARGET_RMS."""
    analysis = analyze_samples(samples)
    values = {name: value for extract in DESCRIPTOR_EXTRACTORS.values() for name, value in extract(analysis).items()}
    return {name: np.median(np.atleast_1d(value), axis=-1) for name, value in values.items() if np.size(value)}


def write_audio(path, samples, rate=SAMPLE_RATE, subtype="FLOAT", **options):
    soundfile.write(path, samples, rate, subtype, **options)
    return path


def extract_table1(path):
    """Return the ClipFeatures of `path` with only the blocks of "table1" and "gaussian", and the clip fingerprint."""
    features = extract_features(str(path), ("table1", "gaussian"))
    return replace(features, blocks={name: features.blocks[name] for name in (*TABLE1, GAUSSIAN, FINGERPRINT)})
