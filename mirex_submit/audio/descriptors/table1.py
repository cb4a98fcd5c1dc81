"""Table 1 of Wack et al. (2009) for one segment, in the order of `audio.schema.TABLE1`."""

from collections.abc import Iterable

import numpy as np

from mirex_submit.audio.aggregate import compute_statistics
from mirex_submit.audio.analysis import SegmentAnalysis
from mirex_submit.audio.descriptors import bark, energy, mfcc, pitch, rhythm, roughness, sfx, shape, tonal
from mirex_submit.audio.schema import TABLE1
from mirex_submit.datatypes.features import Floats

DESCRIPTOR_EXTRACTORS = {
    "table1/bark": bark.extract_bark_features,
    "table1/mfcc": mfcc.extract_mfcc_features,
    "table1/energy": energy.extract_energy_features,
    "table1/shape": shape.extract_shape_features,
    "table1/roughness": roughness.extract_roughness_features,
    "table1/pitch": pitch.extract_pitch_features,
    "table1/sfx": sfx.extract_sfx_features,
    "table1/rhythm": rhythm.extract_rhythm_features,
    "table1/tonal": tonal.extract_tonal_features,
}


def extract_table1_features(analysis: SegmentAnalysis, block_names: Iterable[str] = TABLE1) -> dict[str, Floats]:
    blocks = {}
    for block_name in block_names:
        values = DESCRIPTOR_EXTRACTORS[block_name](analysis)
        parts = []
        for descriptor in TABLE1[block_name]:
            value = np.atleast_1d(values[descriptor.name])
            parts.append(compute_statistics(value) if descriptor.is_series else value)
        blocks[block_name] = np.concatenate(parts, dtype=np.float32)
    return blocks
