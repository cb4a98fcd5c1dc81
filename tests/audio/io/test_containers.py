"""Tags around the audio, incorrect size fields, concatenated streams, and bitstreams stored as PCM."""

import io
import struct

import numpy as np
import pytest
import soxr

from mirex_submit.audio.io.stream import TRUNCATION_WARNING
from tests.audio.io.factories import (
    SAMPLE_RATE,
    SIGNAL,
    WRITERS,
    decode_mono,
    locate_samples,
    make_id3v2_tag,
    make_signal,
    write_bytes,
    write_with_pyav,
    write_with_soundfile,
)

PICTURE = np.random.default_rng(0).bytes(60_000)
PICTURE_FRAME = b"APIC", b"\0image/jpeg\0\3\0" + PICTURE
ID3V1_TAG = b"TAG" + b"title".ljust(124, b"\0") + b"\x11"


def make_ape_tag():
    item = struct.pack("<II", len(PICTURE), 2) + b"Cover Art (Front)\0" + PICTURE
    header, footer = (b"APETAGEX" + struct.pack("<4I8x", 2000, len(item) + 32, 1, flags << 29) for flags in (5, 4))
    return header + item + footer


def assert_same_audio(path, expected_path):
    samples, audio = decode_mono(path)
    np.testing.assert_array_equal(samples, decode_mono(expected_path)[0])
    assert audio.warnings == []


@pytest.mark.parametrize("name", WRITERS)
def test_leading_id3_tags_are_skipped(tmp_path, format_paths, name):
    large_tag = make_id3v2_tag([PICTURE_FRAME] * 20)
    for tags in large_tag, large_tag + bytes(100) + make_id3v2_tag([PICTURE_FRAME], has_footer=True):
        assert_same_audio(write_bytes(tmp_path / name, tags + format_paths[name].read_bytes()), format_paths[name])


def test_itunes_encoder_delay_is_trimmed(tmp_path):
    content = write_with_pyav(
        tmp_path / "clip.mp3", SIGNAL, "libmp3lame", options={"write_xing": "0", "id3v2_version": "0"}
    ).read_bytes()
    gapless_fields = f" {0:08X} {1105:08X} {0:08X} {len(SIGNAL):016X}" + f" {0:08X}" * 8
    tag = make_id3v2_tag([(b"COMM", b"\0engiTunSMPB\0" + gapless_fields.encode())])
    untagged_offset = locate_samples(SIGNAL, decode_mono(tmp_path / "clip.mp3")[0])[0]
    tagged_offset = locate_samples(SIGNAL, decode_mono(write_bytes(tmp_path / "clip.mp3", tag + content))[0])[0]
    assert tagged_offset == untagged_offset - 1105


@pytest.mark.parametrize("name", WRITERS)
def test_trailing_tags_are_skipped(tmp_path, format_paths, name):
    lyrics_tag = b"LYRICSBEGIN" + b"text " * 2000 + b"010011LYRICS200"
    tags = make_id3v2_tag([PICTURE_FRAME], has_footer=True) + make_ape_tag() + lyrics_tag + ID3V1_TAG
    assert_same_audio(write_bytes(tmp_path / name, format_paths[name].read_bytes() + tags), format_paths[name])


@pytest.mark.parametrize("name", WRITERS)
def test_trailing_id3v2_tag_without_a_footer_is_not_reported_as_damage(tmp_path, format_paths, name):
    content = format_paths[name].read_bytes() + make_id3v2_tag([PICTURE_FRAME] * 2)
    samples, audio = decode_mono(write_bytes(tmp_path / name, content))
    assert len(samples) / audio.sample_rate == pytest.approx(4, abs=0.2)
    assert audio.warnings == []


@pytest.mark.parametrize("identifier", [b"LIST", b"id3 ", b"_PMX"])
def test_chunk_after_the_samples_is_not_decoded(tmp_path, format_paths, identifier):
    content = format_paths["clip.wav"].read_bytes() + identifier + struct.pack("<I", len(PICTURE)) + PICTURE
    assert_same_audio(write_bytes(tmp_path / "clip.wav", content), format_paths["clip.wav"])


TRAILING_DATA = {
    "compressed": PICTURE,
    "short": PICTURE[:5000],
    "zeros": bytes(50_000),
    "text": b"Downloaded from a music site. Please do not redistribute!\r\n" * 200,
    "utf-16": "<description>A recording</description>\n".encode("utf-16-le") * 200,
    "padded": bytes(9000) + PICTURE + bytes(9000),
}


@pytest.mark.parametrize("data_name", TRAILING_DATA)
@pytest.mark.parametrize("name", ["clip.wav", "rifx.wav", "rf64.wav", "clip.w64", "clip.aiff", "clip.au", "clip.caf"])
def test_data_appended_to_a_complete_file_is_not_decoded(tmp_path, format_paths, name, data_name):
    content = format_paths[name].read_bytes() + TRAILING_DATA[data_name]
    assert_same_audio(write_bytes(tmp_path / name, content), format_paths[name])


def test_smooth_data_at_full_scale_is_not_decoded(tmp_path, format_paths):
    content = format_paths["clip.wav"].read_bytes() + bytes(range(256)) * 40
    assert_same_audio(write_bytes(tmp_path / "clip.wav", content), format_paths["clip.wav"])


NOISE = np.random.default_rng(0).uniform(-1, 1, SAMPLE_RATE)
SILENCE = np.zeros(SAMPLE_RATE)


@pytest.mark.parametrize(
    ("declared", "undeclared"),
    [
        (NOISE, NOISE),
        (SILENCE, NOISE),
        (NOISE / 1000, SIGNAL),
        (SIGNAL + 0.3, SIGNAL + 0.3),
        (SIGNAL, np.concatenate([SILENCE, SIGNAL, NOISE / 1000, SILENCE])),
        (np.sign(SIGNAL), np.sign(SIGNAL)),
    ],
)
def test_unusual_audio_after_a_stale_data_size_is_decoded(tmp_path, declared, undeclared):
    complete_path = WRITERS["clip.wav"](tmp_path / "complete.wav", np.append(declared, undeclared))
    stale_header = WRITERS["clip.wav"](tmp_path / "clip.wav", declared).read_bytes()[:44]
    assert_same_audio(write_bytes(tmp_path / "clip.wav", stale_header + complete_path.read_bytes()[44:]), complete_path)


@pytest.mark.parametrize("header_seconds", [0, 1])
@pytest.mark.parametrize(
    "name", ["clip.wav", "rifx.wav", "rf64.wav", "adpcm.wav", "clip.w64", "clip.aiff", "clip.au", "clip.caf"]
)
def test_samples_after_a_stale_data_size_are_decoded(tmp_path, format_paths, name, header_seconds):
    header_size = len(WRITERS[name](tmp_path / name, SIGNAL[:0]).read_bytes())
    stale_header = WRITERS[name](tmp_path / name, SIGNAL[: header_seconds * SAMPLE_RATE]).read_bytes()[:header_size]
    path = write_bytes(tmp_path / name, stale_header + format_paths[name].read_bytes()[header_size:])
    assert_same_audio(path, format_paths[name])


@pytest.mark.parametrize("size", [0, 0x7F000008, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_placeholder_sizes_are_not_reported_as_truncation(tmp_path, format_paths, size):
    content = bytearray(format_paths["clip.wav"].read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", size)
    assert_same_audio(write_bytes(tmp_path / "clip.wav", content), format_paths["clip.wav"])


class UnseekableBuffer(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize(
    ("container_format", "codec", "options"),
    [
        ("wav", "pcm_s16le", None),
        ("wav", "pcm_s24le", {"rf64": "always"}),
        ("w64", "pcm_s16le", None),
        ("aiff", "pcm_s16be", None),
        ("au", "pcm_s16be", None),
        ("caf", "pcm_s16le", None),
        ("flac", "flac", None),
        ("wv", "wavpack", None),
        ("matroska", "flac", None),
        ("mp3", "libmp3lame", None),
    ],
)
def test_file_written_to_a_pipe_is_decoded_without_a_warning(tmp_path, container_format, codec, options):
    pipe = write_with_pyav(UnseekableBuffer(), SIGNAL, codec, container_format=container_format, options=options)
    path = write_bytes(tmp_path / "clip", pipe.getvalue())
    for excerpt_seconds, expected_seconds in (None, 4), (1, 1):
        samples, audio = decode_mono(path, excerpt_seconds=excerpt_seconds)
        assert len(samples) / SAMPLE_RATE == pytest.approx(expected_seconds, abs=0.1)
        assert locate_samples(samples, SIGNAL)[1] > 0.99
        assert audio.warnings == []


SECOND_SIGNAL = make_signal(6, seed=1)


def write_second_vorbis_link(path):
    stereo = np.outer(soxr.resample(SECOND_SIGNAL, SAMPLE_RATE, 44100), [1, 1])
    return write_with_soundfile(path, stereo, 44100, "VORBIS", format="OGG")


@pytest.mark.parametrize(
    ("first_name", "write_second"),
    [
        ("clip.ogg", write_second_vorbis_link),
        ("clip.opus", write_second_vorbis_link),
        ("clip.ogg", lambda path: WRITERS["clip.ogg"](path, SECOND_SIGNAL)),
        ("clip.wav", lambda path: write_with_pyav(path, SECOND_SIGNAL, "pcm_s24le", sample_rate=48000)),
        ("no-xing.mp3", lambda path: WRITERS["no-xing.mp3"](path, SECOND_SIGNAL, sample_rate=16000, layout="stereo")),
    ],
)
def test_concatenated_streams_are_all_decoded(tmp_path, format_paths, first_name, write_second):
    content = format_paths[first_name].read_bytes() + write_second(tmp_path / first_name).read_bytes()
    path = write_bytes(tmp_path / "concatenated", content)
    samples, audio = decode_mono(path)
    assert len(samples) / audio.sample_rate == pytest.approx(10, abs=0.3)
    assert audio.warnings == []
    for signal, start_seconds in (SIGNAL, 0), (SECOND_SIGNAL, 4):
        offset, correlation = locate_samples(soxr.resample(signal, SAMPLE_RATE, audio.sample_rate), samples)
        assert offset / audio.sample_rate == pytest.approx(start_seconds, abs=0.2)
        assert correlation > 0.95
    for excerpt_seconds in 1, 4:  # within the second stream, and across both
        excerpt = decode_mono(path, excerpt_seconds=excerpt_seconds)[0]
        assert len(excerpt) / audio.sample_rate == pytest.approx(excerpt_seconds, abs=0.05)
        offset, correlation = locate_samples(excerpt, samples)
        assert offset / audio.sample_rate == pytest.approx(5 - excerpt_seconds / 2, abs=0.2)
        assert correlation > 0.95


def test_invalid_ogg_link_is_skipped_with_a_warning(tmp_path, format_paths):
    link = format_paths["clip.ogg"].read_bytes()
    samples, audio = decode_mono(write_bytes(tmp_path / "clip.ogg", link + link[:300] + link))
    assert len(samples) / SAMPLE_RATE == pytest.approx(8, abs=0.1)
    assert audio.warnings == [TRUNCATION_WARNING]


def pack_14_bit_words(words):
    """Return a DTS bitstream as a DTS CD stores it: 14 bits per word, sign-extended."""
    bits = np.unpackbits(words.astype(">i2").view(np.uint8))
    bits = bits[: len(bits) // 28 * 28].reshape(-1, 14)
    return np.packbits(np.hstack([bits[:, :1], bits[:, :1], bits])).view(">i2")


def make_silent_dts_frame(frame_size):
    """Return a DTS core frame (ETSI TS 102 114) of 512 stereo samples at 44.1 kHz. PyAV has no DTS encoder."""
    fields = [  # (value, bit count)
        *[(0x7FFE8001, 32), (1, 1), (31, 5), (0, 1), (15, 7), (frame_size - 1, 14)],  # sync word, type and sizes
        *[(2, 6), (8, 4), (22, 5), (0, 14), (7, 4), (0, 11)],  # channel layout, sample rate, bit rate and version
        *[(0, 4), (1, 3), (0, 10), (1, 5), (1, 5)],  # one subframe, two channels, two subbands each
        *[(0, 10), (6, 3), (6, 3), (6, 3), (6, 3)],  # linear codes for scale factors and bit allocation
        ((1 << 48) - 1, 48),  # no Huffman codes for samples
        *[(1, 2), (0, 3), (0, 4), (0, 20), (0xFFFF, 16)],  # no prediction, no allocated bits, and the end marker
    ]
    bits = "".join(f"{value:0{bit_count}b}" for value, bit_count in fields)
    return int(bits.ljust(8 * frame_size, "0"), 2).to_bytes(frame_size)


def write_bitstream(path, words):
    """Write 16-bit words as stereo PCM after one second of digital silence."""
    samples = np.append(np.zeros(2 * 44100, np.int16), words.astype(np.int16)).reshape(-1, 2)
    return write_with_soundfile(path, samples, 44100, "PCM_16")


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac"])
@pytest.mark.parametrize("is_byteswapped", [False, True])
@pytest.mark.parametrize("is_14_bit", [False, True])
def test_dts_stored_as_pcm_is_decoded(tmp_path, suffix, is_byteswapped, is_14_bit):
    words = np.frombuffer(make_silent_dts_frame(1792 if is_14_bit else 2048) * 200, ">i2")
    words = pack_14_bit_words(words) if is_14_bit else words
    samples, audio = decode_mono(
        write_bitstream(tmp_path / f"clip.{suffix}", words.byteswap() if is_byteswapped else words)
    )
    np.testing.assert_array_equal(samples, np.zeros(200 * 512))
    assert audio.properties["codec"] == "dts"
    assert audio.warnings == []


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_dolby_digital_stored_as_pcm_is_decoded(tmp_path, suffix):
    options = {"container_format": "spdif", "sample_rate": 44100, "layout": "stereo", "bit_rate": 192_000}
    words = np.frombuffer(write_with_pyav(io.BytesIO(), SIGNAL, "ac3", **options).getvalue(), "<i2")
    path = write_bitstream(tmp_path / f"clip.{suffix}", words)
    samples, audio = decode_mono(path)
    assert locate_samples(SIGNAL, soxr.resample(samples, 44100, SAMPLE_RATE))[1] > 0.99
    assert audio.warnings == []
    excerpt = decode_mono(path, excerpt_seconds=1)[0]
    assert len(excerpt) / 44100 == pytest.approx(1, abs=0.1)
    assert locate_samples(excerpt, samples)[1] > 0.95


def test_pcm_that_contains_sync_words_is_unchanged(tmp_path):
    stereo = np.outer(32767 * SIGNAL, [1, 1]).astype(np.int16)
    stereo[::512] = 0x7FFE, -0x7FFF
    samples, audio = decode_mono(write_with_soundfile(tmp_path / "clip.wav", stereo, subtype="PCM_16"))
    np.testing.assert_array_equal(samples, stereo.mean(axis=1) / 32768)
    assert audio.properties["codec"] == "pcm"
