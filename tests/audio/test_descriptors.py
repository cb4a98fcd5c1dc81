"""Each descriptor on a signal with a known expected value."""

import librosa
import numpy as np
import pytest
import scipy.fft
from pytest import approx

from mirex_submit.audio.analysis import BIN_FREQUENCIES_HZ, BIN_WIDTH_HZ, MAX_FREQUENCY_HZ, SAMPLE_RATE, TARGET_RMS
from mirex_submit.audio.descriptors import energy, tonal
from tests.audio.signals import (
    analyze_samples,
    compute_descriptor_medians,
    make_beats,
    make_music,
    make_noise,
    make_tone,
    midi_to_hz,
)

SINE_POWER = 2 * TARGET_RMS**2 * 1.61  # amplitude² × the window's equivalent noise bandwidth in bins


def test_descriptors_of_a_sine():
    frequency_hz = 47 * BIN_WIDTH_HZ
    values = compute_descriptor_medians(make_tone([frequency_hz]))
    assert values["spectral_energy"] == approx(SINE_POWER, rel=0.01)
    assert values["bark_bands"][10] == approx(SINE_POWER, rel=0.01)  # 920 to 1080 Hz
    assert values["spectral_crest"] == approx(25, rel=0.01)
    assert values["hfc"] == approx(frequency_hz * SINE_POWER, rel=0.01)
    assert values["spectral_flux"] < 1e-3
    assert values["spectral_rolloff"] == approx(frequency_hz, abs=1.1 * BIN_WIDTH_HZ)
    assert values["strong_peak"] == approx(2**0.5 * TARGET_RMS / np.log10(49 / 46), rel=0.01)
    assert values["zero_crossing_rate"] == approx(2 * frequency_hz / SAMPLE_RATE, rel=0.02)
    assert values["spectral_complexity"] == 1
    assert values["dissonance"] < 0.01
    assert values["tristimulus"] == approx([1, 0, 0], abs=0.01)
    assert values["onset_rate"] == values["bpm"] == 0


def test_white_noise_has_the_moments_of_a_uniform_distribution():
    values = compute_descriptor_medians(make_noise(5))
    assert values["spectral_spread"] == approx(MAX_FREQUENCY_HZ**2 / 12, rel=0.02)
    assert values["spectral_skewness"] == approx(0, abs=0.02)
    assert values["spectral_kurtosis"] == approx(-1.2, abs=0.02)
    assert values["spectral_rolloff"] == approx(0.85 * MAX_FREQUENCY_HZ, rel=0.01)
    assert values["zero_crossing_rate"] == approx(0.5, abs=0.01)
    assert values["pitch_confidence"] < 0.4
    assert values["onset_rate"] < 0.5


def test_two_bands_have_the_moments_of_a_bernoulli_distribution():
    # Band 10 has three quarters of the power, and band 18 the rest.
    values = compute_descriptor_medians(make_tone([1000, 3400], [3**0.5, 1]))
    variance = 0.75 * 0.25
    assert values["bark_spread"] == approx(8**2 * variance, rel=0.01)
    assert values["bark_skewness"] == approx(0.5 / variance**0.5, rel=0.01)
    assert values["bark_kurtosis"] == approx(1 / variance - 6, rel=0.02)


def test_decrease_and_flux_follow_their_definitions():
    analysis = analyze_samples(make_music(1))
    values = energy.extract_energy_features(analysis)
    assert values["spectral_decrease"] == approx(
        np.polyfit(BIN_FREQUENCIES_HZ, analysis.magnitude.T**2, 1)[0], rel=1e-3
    )
    assert values["spectral_flux"] == approx(np.linalg.norm(np.diff(analysis.magnitude, axis=0), axis=1), rel=1e-4)


def test_mfccs_match_librosa_filters():
    analysis = analyze_samples(make_music(1))
    filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=1024, n_mels=40, fmax=MAX_FREQUENCY_HZ, htk=True, norm=1)
    expected = scipy.fft.dct(10 * np.log10(analysis.magnitude**2 @ filters.T), norm="ortho")[:, :13]
    np.testing.assert_allclose(analysis.mfcc, expected, atol=0.3)  # librosa's triangles are straight in Hz, not mel


def test_complexity_counts_peaks_above_the_threshold_and_in_range():
    assert (
        compute_descriptor_medians(make_tone([60, 500, 900, 1700, 2500, 3000, 6000], [1, 1, 1, 1, 1, 0.01, 1]))[
            "spectral_complexity"
        ]
        == 4
    )


def test_dissonance_peaks_at_a_quarter_of_the_critical_bandwidth():
    at_maximum, beyond_maximum, beyond_critical_band = (
        compute_descriptor_medians(make_tone([4000, 4000 + difference_hz]))["dissonance"]
        for difference_hz in (160, 450, 900)
    )
    assert at_maximum == approx(1, abs=0.03)
    assert 0.1 < beyond_maximum < 0.5
    assert beyond_critical_band < 0.01


@pytest.mark.parametrize("frequency_hz", [110, 220, 523.25, 1500])
def test_pitch_of_a_harmonic_tone(frequency_hz):
    harmonics = np.arange(1, 7)
    values = compute_descriptor_medians(make_tone(frequency_hz * harmonics, 1 / harmonics))
    assert values["pitch"] == approx(frequency_hz, rel=0.01)
    assert values["pitch_confidence"] > 0.7
    assert values["inharmonicity"] < 0.01


def test_salience_is_the_fraction_of_equal_harmonics_with_a_neighbor():
    assert compute_descriptor_medians(make_tone(20 * BIN_WIDTH_HZ * np.arange(1, 6)))["pitch_salience"] == approx(
        4 / 5, abs=0.01
    )
    assert compute_descriptor_medians(make_tone([1000]))["pitch_salience"] < 0.02


def test_tristimulus_and_odd_to_even_ratio():
    values = compute_descriptor_medians(make_tone(400 * np.arange(1, 7), [4, 1, 2, 1, 1, 1]))
    assert values["tristimulus"] == approx([0.4, 0.4, 0.2], abs=0.01)
    assert values["odd_to_even"] == approx((16 + 4 + 1) / 3, rel=0.06)
    assert compute_descriptor_medians(make_tone([400, 1200, 2000]))["odd_to_even"] == 1000


def test_inharmonicity_of_a_mistuned_partial():
    values = compute_descriptor_medians(make_tone(BIN_WIDTH_HZ * np.array([24, 48, 74]), [2, 2, 1]))
    assert values["inharmonicity"] == approx(2 / 24 / 9, rel=0.02)


def test_pitch_centroid_of_a_rising_octave():
    assert compute_descriptor_medians(np.concatenate([make_tone([400]), make_tone([800])]))["pitch_centroid"] == approx(
        7 / 12, abs=0.01
    )


@pytest.mark.parametrize("bpm", [45, 60, 72, 100, 128, 150, 170])
def test_tempo_and_onset_rate(bpm):
    values = compute_descriptor_medians(make_beats(bpm))
    assert values["bpm"] == approx(bpm, rel=0.01)
    assert values["onset_rate"] == approx(bpm / 60, abs=0.1)


@pytest.mark.parametrize(("frequency_hz", "band"), [(80, 0), (280, 1), (1000, 2), (5000, 3), (9000, 4)])
def test_beats_loudness_is_that_of_the_bursts(frequency_hz, band):
    values = compute_descriptor_medians(make_beats(120, 6, frequency_hz))
    fraction_in_50_ms = 1 - np.exp(-2 * 0.05 / 0.03)
    assert values["beats_loudness"] == approx(TARGET_RMS**2 * fraction_in_50_ms * 0.5 / 0.05, rel=0.08)
    assert values["beats_loudness_share"][band] > 0.9


@pytest.mark.parametrize("reference_hz", [432, 440, 446])
@pytest.mark.parametrize(("notes", "expected_key"), [([62, 69, 78], "D major"), ([66, 73, 81], "F# minor")])
def test_tuning_key_and_chord_of_a_triad(reference_hz, notes, expected_key):
    samples = make_tone(midi_to_hz(notes) * reference_hz / 440)
    values = compute_descriptor_medians(samples)
    assert values["tuning_frequency"] == approx(reference_hz, abs=0.6)
    assert values["chords_strength"] > 0.98
    assert values["key_strength"] > 0.8
    assert tonal.estimate_key(analyze_samples(samples))[0] == expected_key


def test_a_whole_tone_cluster_fits_no_key_or_triad():
    values = compute_descriptor_medians(make_tone(midi_to_hz(range(72, 84, 2))))
    assert values["key_strength"] < 0.3
    assert values["chords_strength"] < 0.3
