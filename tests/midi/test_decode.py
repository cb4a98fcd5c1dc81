import struct
import subprocess
import sys

import numpy as np
import pytest

from mirex_submit.errors import ClipError
from mirex_submit.midi import decode, parts, smf
from mirex_submit.midi.extract import extract_features
from mirex_submit.midi.smf import read_midi_file
from tests.midi.factories import (
    END_EVENT,
    FEATURE_SETS,
    decode_bytes,
    encode_midi,
    encode_track,
    make_band_tracks,
    make_key_signature,
    make_melody,
    make_part,
    make_tempo,
    make_time_signature,
    to_tuples,
    write_midi,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SCALE = [(12 * index, 12, 60 + index) for index in range(8)]
SCALE_FILE = encode_midi(make_part(SCALE))


@pytest.mark.parametrize(
    "data",
    [
        SCALE_FILE,
        encode_midi(make_part(SCALE), smf_format=0),
        encode_midi(make_part(SCALE), smf_format=9),
        b"RIFF"
        + struct.pack("<I", len(SCALE_FILE) + 12)
        + b"RMIDdata"
        + struct.pack("<I", len(SCALE_FILE))
        + SCALE_FILE
        + b"LIST",
        bytes(128) + SCALE_FILE,
        SCALE_FILE + b"\x1a" * 50,
        SCALE_FILE[:10] + b"\0\x07" + SCALE_FILE[12:],
        SCALE_FILE[:10] + b"\0\0" + SCALE_FILE[12:],
        SCALE_FILE[:14] + b"Junk\0\0\0\x02ab" + SCALE_FILE[14:],
        encode_midi(encode_track(make_part(SCALE))[: -len(END_EVENT)]),
        encode_midi([(0, b"\xff\x01\x03@K\xe9"), (5, b"\xff\x05\x02\xff\xfe")], make_part(SCALE)),
        encode_midi(make_part(SCALE, velocity=176)),
        encode_midi(
            make_part([(40 * onset + 7, 40 * duration - 11, pitch) for onset, duration, pitch in SCALE]), division=480
        ),
        encode_midi([make_tempo(0, 0), make_key_signature(0, 99), (0, b"\xff\x58\x04\0\xff\0\0")], make_part(SCALE)),
    ],
    ids=str.split(
        "plain format-0 format-9 rmi macbinary padded too-many-tracks too-few-tracks unknown-chunk no-end karaoke "
        "velocity-176 timing-jitter invalid-meta-events"
    ),
)
def test_nonstandard_files_decode_to_the_same_notes(tmp_path, data):
    piece, warnings = decode_bytes(tmp_path, data)
    assert (to_tuples(piece.notes), list(piece.bar_starts), warnings) == (SCALE, [0, 48], ())
    assert piece.tempo_map.to_seconds(np.array([24])) == pytest.approx([1])


@pytest.mark.parametrize("other_event", ["f0 05 7e7f0901f7", "ff 01 01 41"], ids=["sysex", "meta"])
def test_running_status_persists_across_other_events(tmp_path, other_event):
    events = bytes.fromhex(f"00903c40 0c3c00 00 {other_event} 003e40 0c3e00") + END_EVENT
    assert to_tuples(decode_bytes(tmp_path, encode_midi(events))[0].notes) == [(0, 12, 60), (12, 12, 62)]


def test_smpte_timing_has_two_beats_per_second(tmp_path):
    piece, _ = decode_bytes(
        tmp_path, encode_midi([make_tempo(0, 900_000)], make_part([(1000, 500, 60)]), division=(256 - 25) << 8 | 40)
    )
    assert to_tuples(piece.notes) == [(24, 12, 60)]
    assert piece.tempo_map.to_seconds(piece.notes.onset) == pytest.approx([1])


@pytest.mark.parametrize("missing_byte_count", range(5, 13))
def test_truncated_file_is_read_to_its_last_complete_event(tmp_path, missing_byte_count):
    piece, warnings = decode_bytes(tmp_path, SCALE_FILE[:-missing_byte_count])
    assert to_tuples(piece.notes) == SCALE[:7] + [(84, 1, 67)] * (
        missing_byte_count <= 8
    )  # the last note, whose note-off is missing
    assert "truncated" in warnings[0]


@pytest.mark.parametrize("end_event", [END_EVENT, b""], ids=["ended", "no-end"])
@pytest.mark.parametrize("track_index", [0, 1])
def test_wrong_track_length_loses_no_notes(tmp_path, track_index, end_event):
    tracks = [encode_track(make_part(SCALE, channel=channel))[: -len(END_EVENT)] + end_event for channel in (0, 1)]
    data, size = encode_midi(*tracks), len(tracks[0])
    length_offset = 18 + track_index * (8 + size)
    # Without an end-of-track event, a final zero is read as padding, and a covered next chunk as events.
    for length in range(3 * size) if end_event else [*range(size - 1), *range(size, 2 * size + 8)]:
        piece, warnings = decode_bytes(tmp_path, data[:length_offset] + length.to_bytes(4) + data[length_offset + 4 :])
        assert to_tuples(piece.notes) == sorted(2 * SCALE), length
        assert not (end_event and warnings)


@pytest.mark.parametrize("trailer", [b"", b"\x1a" * 9, b"Junk\0\0\0\x02ab"], ids=["nothing", "padding", "chunk"])
def test_correct_track_length_is_used(tmp_path, trailer):
    named_track = [(0, b"\xff\x03\x04MTrk"), *make_part(SCALE)]
    piece, warnings = decode_bytes(
        tmp_path, encode_midi(named_track, encode_track(make_part(SCALE))[: -len(END_EVENT)]) + trailer
    )
    assert (to_tuples(piece.notes), warnings) == (sorted(2 * SCALE), ())


def make_part_without_program(channel):
    return make_part(SCALE, channel=channel)[1:]


@pytest.mark.parametrize(
    ("tracks", "programs"),
    [
        (
            [
                [(0, b"\xc0\x41"), (0, b"\xc1\x20")],
                make_part_without_program(1),
                make_part_without_program(0),
                make_part_without_program(2),
            ],
            [32, 65, 0],
        ),
        (
            [make_part_without_program(3), make_part(SCALE, channel=3, program=40), make_part_without_program(3)],
            [40, 40, 40],
        ),
        ([make_part(SCALE, program=40), make_part(SCALE, program=0), make_part(SCALE, program=7)], [40, 0, 7]),
        ([[(0, b"\xc0\x05")], [(0, b"\xc0\x06")], make_part_without_program(0)], [6]),
        ([[*make_part(SCALE, program=40), (47, b"\xc0\x09")], make_part_without_program(0)], [9, 40, 40]),
        ([[*make_part_without_program(0), (47, b"\xc0\x09")], make_part_without_program(1)], [0, 9, 0]),
        ([[(0, b"\xff\x01\x02\xc0\x28"), (8192, b"\xff\x01\0")], make_part_without_program(0)], [0]),
    ],
    ids=str.split("setup-track shared own-track-wins last-track-wins changed-later not-retroactive data-byte"),
)
def test_program_applies_to_its_channel_in_other_tracks(tmp_path, tracks, programs):
    assert list(decode_bytes(tmp_path, encode_midi(*tracks))[0].programs) == programs


def test_drum_notes_need_no_note_off(tmp_path):
    note_ons = [(6 * index, bytes([0x99, 36 + index % 2, 90])) for index in range(400)]
    for tracks in (
        [note_ons],
        [make_part(SCALE), note_ons],
        [make_part(SCALE) + note_ons],
        [encode_track(note_ons)[: -len(END_EVENT)]],
    ):
        piece, _ = decode_bytes(tmp_path, encode_midi(*tracks))
        assert list(piece.drums.onset) == list(range(0, 2400, 6))
        assert to_tuples(piece.notes) in ([], SCALE)


@pytest.mark.parametrize(
    ("events", "notes"),
    [
        ("00903c40 18ff0100", [(0, 24, 60)]),
        ("00903c40 063c40 18ff0100", [(0, 6, 60), (6, 24, 60)]),
        ("00903c40 003c40 063c00 18ff0100", [(0, 6, 60), (0, 6, 60)]),
        ("00903c40 06b07b00 18ff0100", [(0, 6, 60)]),
    ],
    ids=["end-of-track", "next-note-on", "one-note-off-for-two", "all-notes-off"],
)
def test_unreleased_note_ends_where_it_stops_sounding(tmp_path, events, notes):
    assert to_tuples(decode_bytes(tmp_path, encode_midi(bytes.fromhex(events) + END_EVENT))[0].notes) == notes


def test_format_2_gives_a_warning(tmp_path):
    assert "format 2" in decode_bytes(tmp_path, encode_midi(make_part(SCALE), make_part(SCALE), smf_format=2))[1][0]


def test_bars_follow_anacrusis_and_time_signatures(tmp_path):
    time_signatures = [
        make_time_signature(0, 1, 4),
        make_time_signature(12, 3, 4),
        make_time_signature(84, 7, 8),
        make_time_signature(150, 2, 2),
    ]
    piece, _ = decode_bytes(tmp_path, encode_midi(time_signatures, make_part([(0, 6, 60), (200, 6, 62)])))
    assert list(piece.bar_starts) == [0, 12, 48, 84, 126, 150, 198]


def test_tempo_map_follows_tempo_changes(tmp_path):
    piece, _ = decode_bytes(
        tmp_path, encode_midi([make_tempo(0, 1_000_000), make_tempo(24, 250_000)], make_part(SCALE))
    )
    assert piece.tempo_map.to_seconds(np.array([12, 24, 48])) == pytest.approx([1, 2, 2.5])


def test_drums_are_separated_from_pitched_notes(tmp_path):
    piece, _ = decode_bytes(tmp_path, encode_midi(make_part(SCALE) + make_part([(0, 1, 36)], channel=9), smf_format=0))
    assert (to_tuples(piece.notes), to_tuples(piece.drums)) == (SCALE, [(0, 1, 36)])


def test_unpaired_pedal_release_is_not_a_press(tmp_path):
    pedal = [(30, b"\xb1\x40\0"), (40, b"\xb1\x40\x7f"), (65, b"\xb1\x40\0")]
    assert decode_bytes(tmp_path, encode_midi(make_part(SCALE, channel=1) + pedal))[0].sustain_fraction == 2 / 8


def test_unreleased_pedal_sustains_to_the_end(tmp_path):
    assert decode_bytes(tmp_path, encode_midi([*make_part(SCALE), (40, b"\xb0\x40\x7f")]))[0].sustain_fraction == 4 / 8


MAX_DELTA_TICKS = 0xFFFFFFF


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"<html>Not found</html>", "not a MIDI file"),
        (encode_midi(END_EVENT), "no notes"),
        (encode_midi(), "no notes"),
        (encode_midi(make_part(SCALE), division=0), "0 ticks per beat"),
        (encode_midi(b"\0\x3c\x40" + END_EVENT), "no status byte"),
        (encode_midi(b"\0\xf4" + END_EVENT), "undefined status byte"),
        (encode_midi(b"\0\xff\x01\xff\xff\xff\x7f" + END_EVENT), "past the end"),
        (encode_midi(make_part([(0, 1, 60), (MAX_DELTA_TICKS, 1, 60)])), "limit of 12 hours"),
        (
            encode_midi(
                make_part([(MAX_DELTA_TICKS * index, 1, 60) for index in range(12)]), [make_tempo(0, 1)], division=32767
            ),
            "limit of 12 hours",
        ),
        (encode_midi(make_part([(0, 1, 60), (MAX_DELTA_TICKS, 1, 60)]), [make_tempo(0, 1)]), "limit of 20,000 bars"),
        (encode_midi(*[END_EVENT] * 1001), "limit of 1,000 tracks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_error_names_the_cause(tmp_path, data, cause):
    with pytest.raises(ClipError, match=cause):
        decode_bytes(tmp_path, data)


def test_files_over_the_limits_are_rejected(tmp_path):
    note = b"\0\x3c\x40\x01\x3c\0"
    with pytest.raises(ClipError, match="250,000 notes"):
        decode_bytes(tmp_path, encode_midi(b"\0\x90\x3c\0" + note * (parts.MAX_NOTE_COUNT + 1) + END_EVENT))
    note_ons = b"".join(bytes([0, 0x90 + channel, 60, 60]) for channel in range(16)) + b"<<<" * 200_000
    with pytest.raises(ClipError, match="without a note-off"):
        decode_bytes(tmp_path, encode_midi(note_ons + END_EVENT))
    with pytest.raises(ClipError, match="8 MB"):
        decode_bytes(tmp_path, encode_midi(bytes(smf.MAX_FILE_SIZE)))
    programs = b"".join(b"\0\xc0" + bytes([program]) + b"\0\x90" + note[1:] for program in range(128)) + END_EVENT
    with pytest.raises(ClipError, match="2,000 parts"):
        decode_bytes(tmp_path, encode_midi(*[programs] * 16))


def test_missing_file_error_names_the_cause(tmp_path):
    with pytest.raises(ClipError, match="No such file"):
        read_midi_file(str(tmp_path / "missing.mid"))


def test_maximal_declared_track_length_is_ignored(tmp_path):
    piece, warnings = decode_bytes(tmp_path, SCALE_FILE[:18] + b"\xff\xff\xff\xff" + SCALE_FILE[22:])
    assert (to_tuples(piece.notes), warnings) == (SCALE, ())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce RLIMIT_AS")
def test_piece_near_the_limits_fits_in_memory(tmp_path):
    durations = np.random.default_rng(0).integers(1, 385, 4500)
    notes = zip(np.cumsum(durations) - durations, durations, 40 + durations % 60, strict=True)
    path = write_midi(tmp_path, encode_midi(make_part(notes)))
    script = (
        "import resource; from mirex_submit.midi.extract import extract_features; "
        f"resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)); extract_features({path!r}, {FEATURE_SETS})"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120, env={"OPENBLAS_NUM_THREADS": "1"})
    assert len(decode.decode_piece(read_midi_file(path)).bar_starts) > 0.85 * decode.MAX_BAR_COUNT


def test_bad_bytes_are_read_or_rejected(tmp_path):
    rng = np.random.default_rng(0)
    meta_events = [
        make_tempo(0, 400_000),
        make_time_signature(0, 3, 4),
        make_key_signature(0, 2),
        (0, b"\xf0\x02\x7e\xf7"),
        make_time_signature(36, 6, 8),
    ]
    valid_data = encode_midi(meta_events, make_part(make_melody(0, bar_count=2)), make_band_tracks(0)[2][:9])
    outcomes = set()
    for _ in range(400):
        data = bytearray(valid_data)
        for index in rng.integers(len(data), size=rng.integers(1, 4)):
            data[index : index + rng.integers(3)] = rng.bytes(rng.integers(3))
        try:
            blocks = extract_features(
                write_midi(tmp_path, data), ["fingerprint", "score", "shallow2", "words3-2"]
            ).blocks
        except ClipError:
            outcomes.add("rejected")
        else:
            outcomes.add("read")
            assert all(np.isfinite(block).all() for block in blocks.values())
    assert outcomes == {"read", "rejected"}
