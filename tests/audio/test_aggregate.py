import numpy as np
from pytest import approx

from mirex_submit.audio.aggregate import compute_mean_and_covariance, compute_statistics, pool_segments
from mirex_submit.audio.schema import get_column_names


def test_statistics_match_a_worked_example():
    # The first differences are 3, -2 and 4, and the second -5 and 6.
    assert compute_statistics(np.array([1, 4, 2, 6])) == approx([3.25, 3.6875, 1, 6, 3, 2 / 3, 5.5, 0.25])


def test_statistics_of_too_few_values_are_zero():
    assert compute_statistics(np.array([[2], [3]])).tolist() == [2, 0, 2, 2, 0, 0, 0, 0, 3, 0, 3, 3, 0, 0, 0, 0]
    assert compute_statistics(np.zeros((2, 0))).tolist() == [0] * 16


def test_gaussian_is_the_mean_then_the_upper_triangle():
    frames = np.random.default_rng(0).standard_normal((50, 13)).astype(np.float32)
    values = dict(zip(get_column_names("gaussian/mfcc"), compute_mean_and_covariance(frames), strict=True))
    assert values["mfcc_mean.c4"] == approx(frames[:, 4].mean(), abs=1e-6)
    assert values["mfcc_cov.c2.c7"] == approx(np.cov(frames.T, bias=True)[2, 7], abs=1e-6)


def test_segments_pool_by_length_and_tempo_by_median():
    names = get_column_names("table1/rhythm")
    segments = [{"table1/rhythm": np.full(len(names), value, np.float32)} for value in (70, 140)]
    pooled = dict(zip(names, pool_segments(segments, [3, 2])["table1/rhythm"], strict=True))
    assert pooled["onset_rate"] == approx(98)
    assert pooled["bpm"] == 70
