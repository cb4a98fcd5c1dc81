"""Pitch, its confidence, and pitch salience."""

from mirex_submit.audio.analysis import BIN_WIDTH_HZ, FRAME_LENGTH, SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.audio.dsp.fft import compute_column_autocorrelations

_MIN_LAG, _MAX_LAG = round(100 / BIN_WIDTH_HZ), round(5000 / BIN_WIDTH_HZ)  # bins


def extract_pitch_features(analysis: SegmentAnalysis) -> DescriptorValues:
    # With 513 bins zero-padded to 1024, the circular autocorrelation equals the linear one at these lags.
    correlations = compute_column_autocorrelations(analysis.magnitude.T, FRAME_LENGTH, _MAX_LAG + 1)
    return {
        "pitch": analysis.pitch.frequencies_hz,
        "pitch_confidence": analysis.pitch.confidences,
        "pitch_salience": correlations[_MIN_LAG:].max(axis=0) / correlations[0],
    }
