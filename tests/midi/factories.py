"""Builds MIDI files byte by byte, so that no test depends on the library that reads them.

A note is (onset, duration, pitch), and an event is (tick, message). By default one tick is one step.
"""

import struct

import numpy as np

from mirex_submit.datatypes.midi_feature_sets import WindowedFeatureSet
from mirex_submit.midi.decode import decode_piece
from mirex_submit.midi.extract import extract_features
from mirex_submit.midi.schema import get_column_names
from mirex_submit.midi.smf import read_midi_file

FEATURE_SETS = [
    "fingerprint",
    "score",
    *(WindowedFeatureSet(length, word_length).name for length in (30, 60, 90) for word_length in (None, 2, 3)),
]
END_EVENT = b"\0\xff\x2f\0"
MAJOR, MINOR = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)


def encode_variable_length(value):
    septets = [value & 127]
    while value := value >> 7:
        septets.append(value & 127 | 128)
    return bytes(reversed(septets))


def encode_track(events):
    data, previous_tick = [], 0
    for tick, message in sorted(events, key=lambda event: (event[0], event[1][0] >> 4 == 9)):  # note-ons last
        data.append(encode_variable_length(int(tick - previous_tick)) + message)
        previous_tick = tick
    return b"".join(data) + END_EVENT


def encode_midi(*tracks, division=12, smf_format=1):
    """Return a file's bytes. Each track is a list of events, or a chunk body."""
    chunks = [track if isinstance(track, bytes) else encode_track(track) for track in tracks]
    header = b"MThd" + struct.pack(">IHHH", 6, smf_format, len(chunks), division)
    return header + b"".join(b"MTrk" + struct.pack(">I", len(chunk)) + chunk for chunk in chunks)


def make_part(notes, *, channel=0, program=0, velocity=80):
    """Return a program change, then a note-on and a note-off for each note."""
    events = [(0, bytes([0xC0 + channel, program]))]
    for onset, duration, pitch in notes:
        events.append((onset, bytes([0x90 + channel, pitch, velocity])))
        events.append((onset + duration, bytes([0x80 + channel, pitch, 0])))
    return events


def make_time_signature(tick, numerator, denominator):
    return tick, b"\xff\x58\x04" + bytes([numerator, denominator.bit_length() - 1, 24, 8])


def make_tempo(tick, microseconds_per_beat):
    return tick, b"\xff\x51\x03" + microseconds_per_beat.to_bytes(3)


def make_key_signature(tick, sharp_count, is_minor=False):
    return tick, b"\xff\x59\x02" + struct.pack("bB", sharp_count, is_minor)


def make_melody(seed, bar_count=40, scale=MAJOR):
    """Return the notes of a random walk over a scale on C, with some rests and chromatic notes."""
    rng, notes, onset, degree = np.random.RandomState(seed), [], 0, 7
    while onset < bar_count * 48:
        interval = int(rng.choice([3, 6, 6, 12, 12, 18, 24]))
        degree = int(np.clip(degree + rng.choice([-3, -2, -1, -1, 0, 1, 1, 2, 4]), 0, 14))
        pitch = 60 + 12 * (degree // 7) + scale[degree % 7] + (rng.rand() < 0.05)
        notes.append((onset, max(interval - int(rng.choice([0, 0, 0, 1, 4])), 1), int(pitch)))
        onset += interval
    return notes


def make_accompaniment(seed, bar_count=40, scale=MAJOR):
    """Return the notes of one low triad per half bar. About half are the tonic triad."""
    roots = np.random.RandomState(seed).choice([0, 0, 0, 3, 4, 5], 2 * bar_count)
    return [(24 * index, 22, 48 + scale[(root + step) % 7]) for index, root in enumerate(roots) for step in (0, 2, 4)]


def make_band_tracks(seed, *, transposition=0, ticks_per_step=1, scale=MAJOR):
    """Return the events of three tracks: melody, accompaniment and drums."""
    drum_notes = [(12 * beat, 2, (36, 42, 38, 42)[beat % 4]) for beat in range(160)]

    def transform_notes(notes, semitones):
        return [(onset * ticks_per_step, steps * ticks_per_step, pitch + semitones) for onset, steps, pitch in notes]

    return [
        make_part(transform_notes(make_melody(seed, scale=scale), transposition), program=65, velocity=100),
        make_part(
            transform_notes(make_accompaniment(seed, scale=scale), transposition), channel=1, program=4, velocity=60
        ),
        make_part(transform_notes(drum_notes, 0), channel=9),
    ]


def write_midi(directory, data):
    (directory / "piece.mid").write_bytes(data)
    return str(directory / "piece.mid")


def decode_bytes(directory, data):
    """Return the piece and the warnings."""
    midi_file = read_midi_file(write_midi(directory, data))
    return decode_piece(midi_file), midi_file.warnings


def to_tuples(notes):
    return list(zip(notes.onset, notes.end - notes.onset, notes.pitch, strict=True))


def extract_view_columns(directory, data):
    """Return every value of the "score" feature set, keyed by VIEW_COLUMN."""
    blocks = extract_features(write_midi(directory, data), ["score"]).blocks
    return {
        f"{block_name.removeprefix('score/')}_{name}": value
        for block_name, row in blocks.items()
        for name, value in zip(get_column_names(block_name), row, strict=True)
    }
