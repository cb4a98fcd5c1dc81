import numpy as np
import pytest
from scipy.stats import norm, rankdata

from mirex_submit.learn.preprocessing import QuantileScaler, StandardScaler


def test_quantile_scaler_maps_a_skewed_column_to_normal_scores():
    values = np.random.default_rng(0).lognormal(size=(1000, 1))
    expected = norm.ppf((rankdata(values) - 0.5) / 1000)
    actual = QuantileScaler.fit(values).transform(values).ravel()
    assert actual[abs(expected) < 1.8] == pytest.approx(expected[abs(expected) < 1.8], abs=0.08)


def test_quantile_scaler_averages_ties_and_keeps_a_rare_value_distinct():
    values = np.zeros((500, 1))
    values[0] = 1
    actual = QuantileScaler.fit(values).transform(np.array([[-5.0], [0], [1], [9]])).ravel()
    assert actual[0] == actual[1] == pytest.approx(0, abs=0.1)
    assert actual[2] == actual[3] > 2


def test_standard_scaler_drops_constant_columns():
    values = np.array([[1.0, 5], [3, 5]])
    assert StandardScaler.fit(values).transform(values).tolist() == [[-1], [1]]
