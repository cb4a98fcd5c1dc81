import numpy as np
import pytest

from mirex_submit.datatypes.features import DUPLICATE_SIMILARITY, FINGERPRINT
from mirex_submit.midi.extract import extract_features
from tests.midi.factories import (
    encode_midi,
    make_band_tracks,
    make_part,
    make_tempo,
    write_midi,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def extract_fingerprint(directory, data):
    return extract_features(write_midi(directory, data), ["fingerprint"]).blocks[FINGERPRINT]


def test_duplicates_have_similar_fingerprints(tmp_path):
    original = extract_fingerprint(tmp_path, encode_midi(*make_band_tracks(0)))
    melody_events, *other_tracks = make_band_tracks(0)
    duplicates = [
        encode_midi([event for events in make_band_tracks(0) for event in events], smf_format=0),
        encode_midi(*make_band_tracks(0, transposition=-3, ticks_per_step=8)[::-1], division=96),
        encode_midi(
            *[[(tick + 48, message) for tick, message in events] for events in make_band_tracks(0)],
            [make_tempo(0, 300_000)],
        ),
        encode_midi(*make_band_tracks(0, ticks_per_step=2)),
        encode_midi(melody_events[:101] + melody_events[105:], *other_tracks),
    ]
    assert np.linalg.norm(original) == pytest.approx(1)
    assert min(original @ extract_fingerprint(tmp_path, duplicate) for duplicate in duplicates) >= DUPLICATE_SIMILARITY


def test_different_pieces_have_dissimilar_fingerprints(tmp_path):
    fingerprints = np.array([extract_fingerprint(tmp_path, encode_midi(*make_band_tracks(seed))) for seed in range(12)])
    similarities = (fingerprints @ fingerprints.T)[np.triu_indices(12, 1)]
    assert abs(similarities.mean()) < 0.1
    assert similarities.max() < 0.4


@pytest.mark.parametrize("notes", [[(0, 12, 60)], [(5, 1, 0), (5, 1, 127)]])
def test_single_onset_has_a_zero_fingerprint(tmp_path, notes):
    assert not extract_fingerprint(tmp_path, encode_midi(make_part(notes))).any()
