"""Saved models and caches depend on the descriptors' values.

After an intended change, increment `schema.VERSION` and run `python -m tests.audio.test_stored_values`.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from mirex_submit.audio import schema
from tests.audio.signals import extract_table1, make_music, write_audio

STORED_PATH = Path(__file__).with_name("stored_values.json")


def compute_current_values(directory):
    blocks = extract_table1(write_audio(directory / "music.wav", make_music(8))).blocks
    return {
        name: float(f"{value:.5g}")
        for block, values in blocks.items()
        for name, value in zip(schema.get_column_names(block), values, strict=True)
    }


def test_values_match_the_stored_values(tmp_path):
    stored, values = json.loads(STORED_PATH.read_text()), compute_current_values(tmp_path)
    assert stored.pop("version") == schema.VERSION
    assert list(values) == list(stored)
    # Another processor rounds differently, which can move a frame to the next bin or peak.
    absolute_tolerances = {name: 1e-3 if name.startswith(("mfcc", "fingerprint")) else 0 for name in stored}
    assert [
        name for name in stored if not np.isclose(values[name], stored[name], 5e-3, absolute_tolerances[name])
    ] == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        STORED_PATH.write_text(
            json.dumps({"version": schema.VERSION} | compute_current_values(Path(temporary_directory)), indent=0) + "\n"
        )
