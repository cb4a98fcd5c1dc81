"""Extraction of the requested feature sets from one segment."""

from collections.abc import Collection
from pkgutil import resolve_name

from mirex_submit.audio.analysis import SegmentAnalysis
from mirex_submit.audio.schema import get_block_names
from mirex_submit.datatypes.features import Floats, get_feature_set

# By the prefix of the block names: a function of (analysis, block_names) that returns those blocks. It is imported on
# first use, so that a worker loads only the code that its feature sets need.
_BLOCK_EXTRACTORS = {
    "table1": "descriptors.table1:extract_table1_features",
    "gaussian": "descriptors.mfcc:extract_gaussian_features",
    "views": "views:extract_view_features",
}


def extract_segment_features(analysis: SegmentAnalysis, feature_sets: Collection[str]) -> dict[str, Floats]:
    """Return the blocks of `feature_sets`. A block that several of them share is computed once."""
    requested_names = dict.fromkeys(name for feature_set in feature_sets for name in get_block_names(feature_set))
    blocks: dict[str, Floats] = {}
    for prefix, extractor in _BLOCK_EXTRACTORS.items():
        if block_names := [name for name in requested_names if get_feature_set(name) == prefix]:
            blocks |= resolve_name(f"mirex_submit.audio.{extractor}")(analysis, block_names)
    return blocks
