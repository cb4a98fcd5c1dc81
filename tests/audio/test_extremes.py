"""Extreme signals. Compiled functions check no bounds, so a NaN that became an index would crash the worker."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from mirex_submit.audio.extract import extract_features
from mirex_submit.audio.schema import FEATURE_SETS

WAVEFORMS = {
    "clicks": lambda time, period: 1.0 * (time % period == 0),
    "square": lambda time, period: np.sign(time % period - period / 2),
    "saw": lambda time, period: time % period / period,
    "sine": lambda time, period: np.sin(2 * np.pi * time / period),
    "step": lambda time, period: 1.0 * (time > period),
    "chirp": lambda time, period: np.sin(time**2 / period),
    "decay": lambda time, period: np.exp(-time / period) * (-1) ** time,
    "bursts": lambda time, period: np.sin(time) * (time // period % 9 == 0),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(sorted(WAVEFORMS)),
    st.sampled_from([2, 3, 64, 512, 1024, 2048, 11025]) | st.integers(2, 30_000),
    st.sampled_from([1, 17, 2048, 22050, 150_000]) | st.integers(1, 200_000),
    st.sampled_from([1e-4, 1, 32768, 1e30]),
    st.sampled_from([22050, 8000, 48000]),
)
def test_every_feature_is_finite(tmp_path_factory, waveform, period, length, gain, rate):
    path = tmp_path_factory.getbasetemp() / "extreme.wav"
    soundfile.write(path, gain * WAVEFORMS[waveform](np.arange(length), period), rate, "FLOAT")
    blocks = extract_features(str(path), FEATURE_SETS).blocks
    assert [name for name, block in blocks.items() if not np.isfinite(block).all()] == []
