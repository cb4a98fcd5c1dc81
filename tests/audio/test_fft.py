import numpy as np
import pytest

from mirex_submit.audio.dsp import fft

parametrize_frame_count = pytest.mark.parametrize("frame_count", [1, 32, 33, 64, 130])


def make_random_array(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype(np.float32)


@parametrize_frame_count
@pytest.mark.parametrize("fft_size", [1024, 2048])
def test_stft_matches_numpy(fft_size, frame_count):
    samples, window = make_random_array((frame_count + 1) * fft_size // 2 + 7), np.hamming(fft_size).astype(np.float32)
    expected = abs(
        np.fft.rfft(np.lib.stride_tricks.sliding_window_view(samples, fft_size)[:: fft_size // 2] * window)
    ).T
    expected[400:] = 0
    actual = fft.compute_stft_magnitudes(samples, window, bin_count=400, floor=2.0)
    np.testing.assert_allclose(actual, np.maximum(expected, 2), atol=1e-4)


@parametrize_frame_count
def test_column_spectra_match_numpy(frame_count):
    columns = make_random_array(300, frame_count)
    expected = abs(np.fft.rfft(columns, 512, axis=0))
    np.testing.assert_allclose(fft.compute_column_spectra(columns, 512), expected, atol=1e-4)


@parametrize_frame_count
def test_autocorrelations_match_numpy(frame_count):
    magnitudes, weights = make_random_array(513, frame_count), abs(make_random_array(513))
    expected = np.fft.irfft(weights[:, None] * magnitudes**2, axis=0)[:200]
    np.testing.assert_allclose(fft.compute_autocorrelations_from_spectra(magnitudes, weights, 200), expected, atol=1e-5)
    expected = np.transpose([np.correlate(column, column, "full")[512:712] for column in magnitudes.T])
    np.testing.assert_allclose(fft.compute_column_autocorrelations(magnitudes, 1024, 200), expected, atol=1e-3)
