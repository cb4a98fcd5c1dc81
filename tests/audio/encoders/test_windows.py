import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirex_submit.audio.encoders.windows import split_legacy_windows, split_windows

SAMPLE_RATE, MAX_LENGTH = 100, 1000


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 5000), st.booleans())
def test_pooled_parts_cover_each_sample_once_and_no_padding(sample_count, is_fixed_length):
    samples = np.arange(1, sample_count + 1, dtype=np.float32)
    windows = split_windows(samples, SAMPLE_RATE, MAX_LENGTH, is_fixed_length=is_fixed_length)
    [length] = {len(window.samples) for window in windows}
    assert length <= MAX_LENGTH
    model_length = MAX_LENGTH if is_fixed_length else length
    pooled = np.concatenate(
        [values[round(start * model_length) : round(stop * model_length)] for values, start, stop in windows]
    )
    np.testing.assert_array_equal(pooled, samples[: len(pooled)])
    assert len(pooled) == sample_count or (len(pooled) % MAX_LENGTH == 0 and sample_count - len(pooled) <= 10)


@pytest.mark.parametrize(("sample_count", "window_count"), [(1000, 1), (1010, 1), (1011, 2), (1490, 2), (3001, 3)])
def test_a_tenth_of_a_second_does_not_add_a_window(sample_count, window_count):
    assert len(split_windows(np.ones(sample_count), SAMPLE_RATE, MAX_LENGTH, is_fixed_length=True)) == window_count


@pytest.mark.parametrize(
    ("sample_count", "starts", "length"), [(30, [0], 100), (1490, [0], 1000), (2600, [0, 800, 1600], 1000)]
)
def test_legacy_windows_are_those_of_released_models(sample_count, starts, length):
    windows = split_legacy_windows(np.arange(sample_count), SAMPLE_RATE, MAX_LENGTH, is_fixed_length=True)
    actual = [(window.samples[0], len(window.samples), window.stop_fraction) for window in windows]
    assert actual == [(start, length, length / MAX_LENGTH) for start in starts]
