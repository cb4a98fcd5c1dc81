import subprocess
import sys

import pytest

from mirex_submit.audio.io.metadata import read_metadata, read_metadata_field
from tests.audio.io.factories import SIGNAL, make_id3v2_tag, write_bytes, write_with_pyav

TAGS = {"artist": "Ásgeir 三", "album_artist": "AC/DC", "title": "One; Two", "album": "Album", "genre": "Rock; Pop"}


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp3", "libmp3lame"), ("m4a", "aac"), ("flac", "flac"), ("oga", "flac"), ("mka", "flac"), ("wv", "wavpack")],
)
def test_fields_are_read_from_any_container(tmp_path, suffix, codec):
    path = write_with_pyav(tmp_path / f"clip.{suffix}", SIGNAL[:8192], codec, tags=TAGS).rename(tmp_path / "clip.wav")
    expected = {"artist": ["Ásgeir 三"], "albumartist": ["AC/DC"], "title": ["One; Two"], "album": ["Album"]}
    assert read_metadata(str(path)) == expected
    assert read_metadata_field(str(path), "GENRE") == ["Rock", "Pop"]
    assert read_metadata_field(str(path), "Album Artist") == ["AC/DC"]


@pytest.mark.parametrize(("suffix", "codec"), [("mp3", "libmp3lame"), ("flac", "flac"), ("mka", "flac")])
def test_custom_field_names_are_case_insensitive(tmp_path, suffix, codec):
    path = write_with_pyav(tmp_path / f"clip.{suffix}", SIGNAL[:8192], codec, tags={"Dance_Style": "Tango"})
    assert read_metadata_field(str(path), "dance_style") == ["Tango"]
    assert read_metadata_field(str(path), "mood") == read_metadata_field(str(path), "filesize") == []


@pytest.mark.parametrize("name", ["clip.mp3", "clip.flac", "clip.wav", "clip.aac"])
def test_all_values_of_id3_frames_are_read(tmp_path, format_paths, name):
    frames = [
        (b"TPE1", b"\3First\0Second\0First"),
        (b"TCON", b"\3(17)\08\0Forr\xc3\xb3"),
        (b"TCOM", b"\3Bach"),
        (b"TMOO", b"\3calm\0sad"),
        (
            b"TXXX",
            b"\1" + "Style".encode("utf-16") + b"\0\0" + "Bop".encode("utf-16") + b"\0\0" + "Cool".encode("utf-16"),
        ),
    ]
    path = str(write_bytes(tmp_path / name, make_id3v2_tag(frames) + format_paths[name].read_bytes()))
    assert read_metadata(path) == {"artist": ["First", "Second"]}
    assert [read_metadata_field(path, field) for field in ("genre", "composer", "mood", "style")] == [
        ["Rock", "Jazz", "Forró"],
        ["Bach"],
        ["calm", "sad"],
        ["Bop", "Cool"],
    ]


def test_id3v1_genre_is_a_name(tmp_path, format_paths):
    tag = b"TAG" + bytes(30) + b"Artist".ljust(30) + bytes(64) + b"\x11"
    path = str(write_bytes(tmp_path / "clip.mp3", format_paths["vbr.mp3"].read_bytes() + tag))
    assert read_metadata(path) == {"artist": ["Artist"]}
    assert read_metadata_field(path, "genre") == ["Rock"]


def test_container_tags_after_an_id3_tag_are_read(tmp_path):
    content = write_with_pyav(tmp_path / "clip.wav", SIGNAL[:8192], "pcm_s16le", tags={"artist": "Artist"}).read_bytes()
    path = write_bytes(tmp_path / "clip.wav", make_id3v2_tag([(b"TIT2", b"\3Title")]) + content)
    assert read_metadata(str(path)) == {"artist": ["Artist"], "title": ["Title"]}


def test_untagged_or_unreadable_file_has_no_metadata(tmp_path, format_paths):
    invalid_paths = [tmp_path, tmp_path / "missing", write_bytes(tmp_path / "corrupt", b"wvpk" + bytes(50))]
    assert all(read_metadata(str(path)) == {} for path in [*format_paths.values(), *invalid_paths])


def test_reading_metadata_does_not_import_numpy(format_paths):
    code = (
        "import sys; from mirex_submit.audio.io.metadata import read_metadata\n"
        "list(map(read_metadata, sys.argv[1:])); sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, *format_paths.values()], check=True)
