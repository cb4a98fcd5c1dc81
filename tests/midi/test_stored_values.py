"""Saved models and caches depend on the feature values.

After an intentional change, increment `schema.VERSION` and run `python -m tests.midi.test_stored_values`.
"""

import json
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from mirex_submit.midi import schema
from mirex_submit.midi.extract import extract_features
from mirex_submit.model_selection.signatures import CODES, PROFILE
from tests.midi.factories import (
    FEATURE_SETS,
    encode_midi,
    make_band_tracks,
    make_key_signature,
    make_melody,
    make_part,
    make_tempo,
    make_time_signature,
    write_midi,
)

STORED_VALUES_PATH = Path(__file__).with_name("stored_values.json")


def summarize_blocks(directory):
    """Return each block's row, the mean over its windows, or the checksum of its words."""
    meta_events = [
        make_tempo(0, 470_000),
        make_tempo(900, 610_000),
        make_time_signature(0, 4, 4),
        make_time_signature(960, 3, 4),
        make_key_signature(0, 0),
    ]
    long_part = make_part(make_melody(8, bar_count=100), channel=2, program=40, velocity=91)
    values = {"version": [schema.VERSION]}
    for name, block in extract_features(
        write_midi(directory, encode_midi(meta_events, *make_band_tracks(7), long_part)), FEATURE_SETS
    ).blocks.items():
        if name in (CODES, PROFILE):  # versioned by FINGERPRINT_VERSION; no prediction depends on them
            continue
        if name.startswith("words"):
            values[name] = list(zlib.crc32(block.astype("<i4").tobytes()).to_bytes(4))
        else:
            values[name] = [float(f"{value:.5g}") for value in np.atleast_2d(block).mean(axis=0)]
    return values


def test_features_match_the_stored_values(tmp_path):
    expected, values = json.loads(STORED_VALUES_PATH.read_text()), summarize_blocks(tmp_path)
    assert values.keys() == expected.keys()
    for block in expected:
        assert values[block] == pytest.approx(expected[block], rel=1e-3, abs=1e-3), block


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        lines = (f'"{block}": {values}' for block, values in summarize_blocks(Path(directory)).items())
        STORED_VALUES_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
