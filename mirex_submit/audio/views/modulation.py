"""Views of the modulation spectrum: temporal per band, and spectro-temporal."""

import numpy as np

from mirex_submit.audio.analysis import FRAME_RATE, MEL_BAND_COUNT
from mirex_submit.audio.views.base import Parts, define_view, format_product
from mirex_submit.audio.views.frame_features import FrameFeatures
from mirex_submit.audio.views.statistics import average_rows, build_triangular_filterbank, compute_modulation_spectra
from mirex_submit.audio.views.windows import average_windows

_WINDOW_LENGTH = 128  # frames: 3 s
_RATES_HZ = (0.3, 0.5, 0.8, 1.2, 1.8, 2.7, 4, 6, 9, 14)
_RATE_FILTERBANK = build_triangular_filterbank(_RATES_HZ, FRAME_RATE / _WINDOW_LENGTH, _WINDOW_LENGTH // 2)
# Ripple n has n cycles across the mel bands. Ripples 1 to _SWEEP_COUNT also get a column for their direction.
_RIPPLE_COUNT, _SWEEP_COUNT = 14, 7
_ANGLES = 2 * np.pi / MEL_BAND_COUNT * np.outer(np.arange(_RIPPLE_COUNT), np.arange(MEL_BAND_COUNT))
_BAND_WINDOW = np.hanning(MEL_BAND_COUNT + 2)[1:-1]
_RIPPLE_BASIS = (np.vstack([np.cos(_ANGLES), np.sin(_ANGLES)]) * _BAND_WINDOW).astype(np.float32)


@define_view(
    format_product("ripple{}.{}Hz", range(_RIPPLE_COUNT), _RATES_HZ),
    format_product("sweep{}.{}Hz", range(1, _SWEEP_COUNT + 1), _RATES_HZ),
)
def extract_spectrotemporal_modulation(frames: FrameFeatures) -> Parts:
    """Return the 2-D log power spectrum of the log-mel spectrogram: the mean and difference of its two directions."""
    cosine, sine = compute_modulation_spectra(_RIPPLE_BASIS @ frames.log_mel, _WINDOW_LENGTH)
    even, odd = slice(_RIPPLE_COUNT), slice(_RIPPLE_COUNT, None)
    powers = ((cosine[even] + sign * sine[odd]) ** 2 + (sine[even] - sign * cosine[odd]) ** 2 for sign in (1, -1))
    rising, falling = (np.log(power.mean(axis=1) @ _RATE_FILTERBANK + 1) for power in powers)
    return [(rising + falling) / 2, (rising - falling)[1 : _SWEEP_COUNT + 1]]


@define_view(
    format_product("{}.band{}.{}Hz", ("power", "variation"), range(5), _RATES_HZ),
    format_product("contrast.band{}.{}Hz", range(5), _RATES_HZ[1:]),
)
def extract_modulation(frames: FrameFeatures) -> Parts:
    cosine, sine = compute_modulation_spectra(average_rows(frames.loudness, 8), _WINDOW_LENGTH)
    power = cosine**2 + sine**2 + 1e-4
    rate_power = power @ _RATE_FILTERBANK
    log_power = np.log(rate_power)
    # The lowest rate has one bin, and therefore no contrast.
    contrast = (log_power - np.log(power) @ _RATE_FILTERBANK).mean(axis=1)[:, 1:]
    windows = frames.windowing.split(log_power.mT, _WINDOW_LENGTH // 2, _WINDOW_LENGTH)
    return [np.log(rate_power.mean(axis=1)), average_windows(windows.std(axis=-1), axis=-1), contrast]
