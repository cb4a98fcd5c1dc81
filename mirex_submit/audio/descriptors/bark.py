"""The power in Bark bands, and the shape of those bands."""

from mirex_submit.audio.analysis import BIN_FREQUENCIES_HZ, SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.audio.dsp.filterbanks import apply_filterbank, build_rectangular_filterbank, compute_shape_moments
from mirex_submit.audio.schema import BARK_EDGES_HZ

_FILTERBANK = build_rectangular_filterbank(BARK_EDGES_HZ, BIN_FREQUENCIES_HZ)


def extract_bark_features(analysis: SegmentAnalysis) -> DescriptorValues:
    bands = apply_filterbank(_FILTERBANK, analysis.magnitude.T)
    moments = {f"bark_{name}": series for name, series in compute_shape_moments(bands, 1).items()}
    return {"bark_bands": bands, **moments, "spectral_crest": bands.max(axis=0) / bands.mean(axis=0)}
