import numpy as np
import pytest

from mirex_submit.midi.note_offs import repair_durations
from tests.midi.factories import decode_bytes, encode_midi, make_part, to_tuples


def decode_without_note_offs(directory, notes, missing_indices, extra_events=()):
    events = make_part(notes)
    events = [event for index, event in enumerate(events) if index not in {2 + 2 * i for i in missing_indices}]
    return to_tuples(decode_bytes(directory, encode_midi([*events, *extra_events]))[0].notes)


@pytest.mark.parametrize("duration", [5, 12], ids=["staccato", "legato"])
@pytest.mark.parametrize("missing_indices", [{0}, {7}, {3, 4}, {0, 5, 9, 17}])
def test_missing_note_off_affects_only_its_own_note(tmp_path, missing_indices, duration):
    notes = [(12 * index, duration, 60) for index in range(20)]
    expected = [(12 * index, 12 if index in missing_indices else duration, 60) for index in range(20)]
    assert decode_without_note_offs(tmp_path, notes, missing_indices) == expected


def test_overlapping_notes_keep_their_note_offs(tmp_path):
    notes = [(0, 18, 60), (12, 18, 60), (48, 6, 60), (60, 18, 60), (72, 18, 60)]
    assert decode_without_note_offs(tmp_path, notes, set()) == notes
    assert decode_without_note_offs(tmp_path, notes, {2}) == [*notes[:2], (48, 12, 60), *notes[3:]]


def test_repair_spans_program_changes(tmp_path):
    notes = [(12 * index, 6, 60) for index in range(6)]
    assert decode_without_note_offs(tmp_path, notes, {0}, [(20, b"\xc0\x05")]) == [(0, 12, 60), *notes[1:]]


def test_repair_keeps_channels_separate(tmp_path):
    notes, other_notes = [(0, 6, 60), (24, 6, 60)], [(3, 30, 60)]
    actual = decode_without_note_offs(tmp_path, notes, {0}, make_part(other_notes, channel=1))
    assert actual == [(0, 24, 60), *other_notes, notes[1]]


def test_all_notes_off_replaces_a_note_off(tmp_path):
    notes = [(0, 6, 60), (24, 6, 60), (48, 6, 60)]
    assert decode_without_note_offs(tmp_path, notes, {0}, [(6, b"\xb0\x7b\0")]) == notes


def test_zero_length_notes_get_no_negative_duration():
    onsets, is_unreleased = np.array([0, 5, 10]), np.array([False, False, True])
    durations = repair_durations(onsets, np.array([0, 5, 999]), np.full(3, 60), is_unreleased, np.array([12]))
    assert list(durations) == [0, 0, 2]
