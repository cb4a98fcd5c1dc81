import pytest

from tests.midi.factories import decode_bytes, encode_midi, encode_track, make_part, to_tuples

NOTES = [(12 * index, 6, 36 + index) for index in range(8)]


def make_sysex(text, tick=0):
    body = bytes.fromhex(text + "f7")
    return tick, bytes([0xF0, len(body)]) + body


def make_gs_part_mode(block, mode, tick=0):
    checksum = -(0x40 + 0x10 + block + 0x15 + mode) % 128
    return make_sysex(f"41104212401{block:x}15{mode:02x}{checksum:02x}", tick)


def make_bank_select(channel, bank, tick=0):
    return tick, bytes([0xB0 + channel, 0, bank])


GS_RESET, XG_ON, GM2_ON = map(make_sysex, ["4110421240007f0041", "43104c00007e00", "7e7f0903"])
CASES = {
    "xg-drum-bank": ([XG_ON, make_bank_select(10, 127)], 10, 27, True),
    "xg-sfx-kit": ([XG_ON, make_bank_select(0, 126)], 0, 0, True),
    "xg-and-gs-resets": ([GS_RESET, XG_ON, make_bank_select(10, 127)], 10, 0, True),
    "xg-kit-without-reset": ([make_bank_select(10, 127)], 10, 25, True),
    "xg-other-channel": ([XG_ON, make_bank_select(10, 127)], 3, 0, False),
    "xg-drum-mode": ([XG_ON, make_sysex("43104c08030702")], 3, 0, True),
    "xg-normal-mode": ([XG_ON, make_sysex("43104c08090700")], 9, 0, False),
    "bank-0-on-channel-10": ([XG_ON, make_bank_select(9, 0)], 9, 0, True),
    "gs-mt32-bank": ([GS_RESET, make_bank_select(10, 127)], 10, 0, False),
    "mt32-bank-without-reset": ([make_bank_select(10, 127)], 10, 57, False),
    "gs-rhythm-channel-11": ([GS_RESET, make_gs_part_mode(10, 2), make_bank_select(10, 0)], 10, 0, True),
    "gs-rhythm-channel-1": ([make_gs_part_mode(1, 1)], 0, 0, True),
    "gs-melodic-channel-10": ([make_gs_part_mode(0, 0)], 9, 0, False),
    "gm2-drum-bank": ([GM2_ON, make_bank_select(10, 120)], 10, 0, True),
    "gm2-melody-bank": ([GM2_ON, make_bank_select(9, 121)], 9, 0, False),
}


@pytest.mark.parametrize("has_setup_track", [False, True])
@pytest.mark.parametrize(("setup_events", "channel", "program", "is_drum"), CASES.values(), ids=CASES)
def test_drum_parts_are_detected(tmp_path, setup_events, channel, program, is_drum, has_setup_track):
    events = make_part(NOTES, channel=channel, program=program)
    tracks = [events, setup_events] if has_setup_track else [setup_events + events]
    piece, _ = decode_bytes(tmp_path, encode_midi(*tracks))
    assert (to_tuples(piece.drums), to_tuples(piece.notes)) == ((NOTES, []) if is_drum else ([], NOTES))


@pytest.mark.parametrize(
    "events",
    [
        [XG_ON, make_bank_select(0, 127, tick=20), make_bank_select(0, 0, tick=56)],
        [make_gs_part_mode(1, 1, tick=20), make_gs_part_mode(1, 0, tick=56)],
    ],
    ids=["bank", "part-mode"],
)
def test_channel_switches_to_drums_and_back(tmp_path, events):
    piece, _ = decode_bytes(tmp_path, encode_midi(events + make_part(NOTES)))
    assert (to_tuples(piece.drums), to_tuples(piece.notes)) == (NOTES[2:5], NOTES[:2] + NOTES[5:])


def test_track_bank_overrides_other_tracks(tmp_path):
    tracks = [[XG_ON, make_bank_select(0, bank), *make_part(notes)] for bank, notes in ((0, NOTES[:3]), (127, NOTES))]
    piece, _ = decode_bytes(tmp_path, encode_midi(*tracks))
    assert (to_tuples(piece.drums), to_tuples(piece.notes)) == (NOTES, NOTES[:3])


def test_part_mode_before_running_status(tmp_path):
    track = bytes.fromhex("00903c40 063c00 06") + make_gs_part_mode(1, 1)[1] + bytes.fromhex("002440 062400")
    piece, _ = decode_bytes(tmp_path, encode_midi(track + encode_track([])))
    assert (to_tuples(piece.notes), to_tuples(piece.drums)) == ([(0, 6, 60)], [(12, 6, 36)])
