"""Spectral energy, high-frequency content, spectral decrease and spectral flux."""

import numpy as np

from mirex_submit.audio.analysis import BIN_FREQUENCIES_HZ, SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.audio.dsp.filterbanks import apply_filterbank
from mirex_submit.datatypes.features import Floats
from mirex_submit.jit import jit

_CENTERED_HZ = BIN_FREQUENCIES_HZ - BIN_FREQUENCIES_HZ.mean()
# Rows: the total power, the high-frequency content, and the least-squares slope against frequency.
_WEIGHTS = np.stack(
    [np.ones_like(BIN_FREQUENCIES_HZ), BIN_FREQUENCIES_HZ, _CENTERED_HZ / (_CENTERED_HZ @ _CENTERED_HZ)]
)


def extract_energy_features(analysis: SegmentAnalysis) -> DescriptorValues:
    magnitudes = analysis.magnitude.T
    energy, hfc, decrease = apply_filterbank(_WEIGHTS, magnitudes)
    squared_flux = np.zeros(len(energy) - 1, np.float32)
    _accumulate_squared_differences(magnitudes, squared_flux)
    return {"spectral_energy": energy, "hfc": hfc, "spectral_decrease": decrease, "spectral_flux": squared_flux**0.5}


@jit
def _accumulate_squared_differences(magnitudes: Floats, sums: Floats) -> None:
    for row in range(len(magnitudes)):
        for frame in range(len(sums)):
            difference = magnitudes[row, frame + 1] - magnitudes[row, frame]
            sums[frame] += difference * difference
