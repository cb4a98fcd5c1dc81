import numpy as np
import pytest

from mirex_submit.midi.extract import extract_features
from mirex_submit.midi.key import estimate_keys
from mirex_submit.midi.melody import extract_melody
from tests.midi.factories import (
    MAJOR,
    MINOR,
    decode_bytes,
    encode_midi,
    make_accompaniment,
    make_band_tracks,
    make_key_signature,
    make_melody,
    make_part,
    to_tuples,
    write_midi,
)


def extract_melody_tuples(directory, *tracks):
    melody = extract_melody(decode_bytes(directory, encode_midi(*tracks))[0].notes)
    return to_tuples(melody)


def test_melody_is_selected_over_chords_bass_drums_and_a_high_fill(tmp_path):
    bass = make_part([(12 * beat, 12, 36 + beat % 5) for beat in range(160)], channel=2)
    fill = make_part([(900 + 3 * index, 3, 96 + index) for index in range(8)], channel=3, velocity=127)
    pad = make_part([(onset, duration, pitch + 36) for onset, duration, pitch in make_accompaniment(1)], channel=4)
    assert extract_melody_tuples(tmp_path, bass, fill, pad, *make_band_tracks(1)[::-1]) == make_melody(1)


def test_polyphonic_part_is_reduced_to_its_top_voice(tmp_path):
    chord_then_arpeggio = [(0, 24, 48), (0, 24, 72), (6, 6, 55), (12, 6, 60)]
    overlapping = [(24, 14, 74), (36, 24, 62), (48, 12, 76)]
    expected = [(0, 24, 72), (24, 12, 74), (36, 12, 62), (48, 12, 76)]
    assert extract_melody_tuples(tmp_path, make_part(chord_then_arpeggio + overlapping)) == expected


def estimate_file_keys(directory, *tracks, steps=(0,)):
    return list(estimate_keys(decode_bytes(directory, encode_midi(*tracks))[0], np.array(steps)))


@pytest.mark.parametrize(
    ("signatures", "transposition", "scale", "key"),
    [
        ([], 3, MAJOR, 3),
        ([], 2, MINOR, 14),
        ([make_key_signature(0, 0)], 4, MAJOR, 4),
        ([make_key_signature(0, -3)], 0, MINOR, 12),
        ([make_key_signature(0, 0), make_key_signature(0, 2, is_minor=True)], -1, MINOR, 23),
    ],
    ids=["none", "none-minor", "sequencer's-default", "minor-written-as-major", "minor"],
)
def test_notes_override_a_contradicting_key_signature(tmp_path, signatures, transposition, scale, key):
    assert estimate_file_keys(tmp_path, signatures, *make_band_tracks(0, transposition=transposition, scale=scale)) == [
        key
    ]


def test_key_signature_resolves_an_ambiguous_key(tmp_path):
    ambiguous_part = make_part(
        [(12 * index, 12, pitch) for index, pitch in enumerate([60, 60, 62, 62, 64, 67, 67, 71])]
    )
    assert estimate_file_keys(tmp_path, [make_key_signature(0, 0)], ambiguous_part) == [0]
    assert estimate_file_keys(tmp_path, [make_key_signature(0, 1)], ambiguous_part) == [7]


def test_key_changes_with_the_signature(tmp_path):
    modulated_notes = [(onset + 1920, duration, pitch + 2) for onset, duration, pitch in make_accompaniment(0)]
    assert estimate_file_keys(
        tmp_path,
        [make_key_signature(0, 0), make_key_signature(1920, 2)],
        make_part(make_accompaniment(0) + modulated_notes),
        steps=(0, 1920),
    ) == [0, 2]


def extract_melody_features(directory, *tracks, melody_track=None):
    features = extract_features(write_midi(directory, encode_midi(*tracks)), ["words2-30"], melody_track=melody_track)
    return features.blocks["words2-30/spans"].tolist(), features.warnings


def make_track_name(name):
    return 0, b"\xff\x03" + bytes([len(name)]) + name


LOW_MELODY = make_part([(onset, duration, pitch - 30) for onset, duration, pitch in make_melody(2)], channel=3)


@pytest.mark.parametrize(
    ("stored_name", "melody_track"),
    [
        (b"Melody", "Melody"),
        (b" MELODY  \0", "melody"),
        ("Mélodie".encode(), "mélodie"),
        ("Mélodie".encode("cp1252"), "Mélodie"),
        ("メロディ".encode("cp932"), "メロディ"),
    ],
)
def test_melody_track_overrides_the_automatic_selection(tmp_path, stored_name, melody_track):
    expected = extract_melody_features(tmp_path, LOW_MELODY)
    program_change = (900, b"\xc3\x28")
    tracks = [*make_band_tracks(1), [make_track_name(stored_name), program_change, *LOW_MELODY]]
    assert extract_melody_features(tmp_path, *tracks, melody_track=melody_track) == expected
    assert extract_melody_features(tmp_path, *tracks) != expected


@pytest.mark.parametrize("melody_track", ["Melody", "Drums", "Title"])
def test_missing_melody_track_gives_a_warning_and_the_automatic_selection(tmp_path, melody_track):
    melody, _, drums = make_band_tracks(1)
    tracks = [
        [make_track_name(b"Title")],
        melody,
        [make_track_name(b"Melody 2"), *LOW_MELODY],
        [make_track_name(b"Drums"), *drums],
    ]
    spans, (warning,) = extract_melody_features(tmp_path, *tracks, melody_track=melody_track)
    assert spans == extract_melody_features(tmp_path, melody)[0]
    assert f"no track named '{melody_track}'" in warning
