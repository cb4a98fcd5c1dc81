"""Mel-frequency cepstral coefficients."""

from collections.abc import Iterable

from mirex_submit.audio.aggregate import compute_mean_and_covariance
from mirex_submit.audio.analysis import SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.datatypes.features import Floats


def extract_mfcc_features(analysis: SegmentAnalysis) -> DescriptorValues:
    return {"mfcc": analysis.mfcc.T}


def extract_gaussian_features(analysis: SegmentAnalysis, block_names: Iterable[str]) -> dict[str, Floats]:
    """Return the one block of the feature set "gaussian": the mean and covariance of the MFCCs."""
    return dict.fromkeys(block_names, compute_mean_and_covariance(analysis.mfcc))
