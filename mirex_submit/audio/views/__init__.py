"""The views: blocks of timbre, texture, rhythm, pitch and repetition features that each get one kernel in `fusion`.

`audio.schema` lists them, and docs/views.md defines them. Series are float32 with one *column* per frame.
"""

from collections.abc import Collection

import numpy as np

from mirex_submit.audio.analysis import SegmentAnalysis
from mirex_submit.audio.schema import FEATURE_SETS, load_view
from mirex_submit.audio.views.frame_features import FrameFeatures
from mirex_submit.datatypes.features import Floats


def extract_view_features(analysis: SegmentAnalysis, block_names: Collection[str]) -> dict[str, Floats]:
    """Return the views in `block_names` of one segment. All but the feature set "views" are length-invariant."""
    blocks = {}
    for is_length_invariant in False, True:
        if names := [name for name in block_names if (name not in FEATURE_SETS["views"]) == is_length_invariant]:
            frames = FrameFeatures(analysis, is_length_invariant=is_length_invariant)
            for name in names:
                blocks[name] = np.concatenate(load_view(name).extract(frames), axis=None, dtype=np.float32)
    return blocks
