"""Path resolution, directory sources and media types."""

import os
import unicodedata
from pathlib import Path

import pytest

from mirex_submit.errors import UsageError
from mirex_submit.lists import paths
from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.media_types import detect_media_type
from mirex_submit.lists.options import ListOptions


def resolve_paths(source, **options):
    clips = read_clips(source, ListOptions(**options), labels="ignored")
    return [os.path.relpath(clip.path) for clip in clips]


def test_base_directory_is_the_one_with_the_files(write_file):
    write_file("set/list.txt", "missing.wav\na.wav\n")
    assert resolve_paths("set/list.txt") == ["missing.wav", "a.wav"]
    write_file("set/a.wav")
    assert resolve_paths("set/list.txt") == ["set/missing.wav", "set/a.wav"]
    os.symlink("set/a.wav", "a.wav")
    assert resolve_paths("set/list.txt") == ["missing.wav", "a.wav"]
    assert resolve_paths("set/list.txt", root="other") == ["other/missing.wav", "other/a.wav"]


def test_paths_are_stable_while_the_files_are_offline(write_file, tmp_path):
    write_file("set/list.txt", "clips/a.wav\n")
    assert resolve_paths("set/list.txt", is_cached=str(tmp_path / "set/clips/a.wav").__eq__) == ["set/clips/a.wav"]
    os.symlink("unplugged", "set/clips")
    assert resolve_paths("set/list.txt") == ["set/clips/a.wav"]


@pytest.mark.parametrize("unicode_form", ["NFC", "NFD"])
def test_unicode_form_matches_the_file_system(write_file, unicode_form):
    stored_path = write_file(unicodedata.normalize("NFD", "Dvořák/") + unicodedata.normalize("NFC", "é.wav"))
    raw_path = unicodedata.normalize(unicode_form, stored_path)
    (clip,) = read_clips(write_file("list.txt", raw_path), ListOptions(), labels="ignored")
    assert clip.raw_path == raw_path
    assert os.path.samefile(clip.path, stored_path)


def test_home_backslashes_and_dots(write_file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write_file("~x.wav"), write_file("far/away/a.wav")
    os.symlink("far/away", "link")
    lines = ["~/a.wav", "~x.wav", "far\\away\\a.wav", "far/./away//../b.wav", "link/../b.wav"]
    assert resolve_paths(write_file("list.txt", "\n".join(lines))) == [
        "home/a.wav",
        "~x.wav",
        "far/away/a.wav",
        *["far/b.wav"] * 2,
    ]


def test_a_directory_is_walked_to_any_depth(write_file):
    music = ["music/pop/...And More/1.MP3", "music/rock/1.mp3", "music/rock/album/2.flac"]
    for name in (*music, "music/rock/cover.jpg", "music/rock/._1.mp3", "music/.trash/3.wav", "music/__MACOSX/1.wav"):
        write_file(name)
    write_file("music/rock/photo.heic", b"\0\0\0\x18ftypheic")
    music.append(write_file("music/rock/album/3", b"RIFF....WAVE"))
    os.symlink("..", "music/rock/loop")
    clips = read_clips("music", ListOptions(), labels="required")
    assert [(clip.raw_path, clip.label) for clip in clips] == list(zip(music, ["pop", *["rock"] * 3], strict=True))
    clips_by_parent = read_clips("music/", ListOptions(label_from="folder"), labels="required")
    assert [clip.label for clip in clips_by_parent] == ["...And More", "rock", "album", "album"]


def test_directories_without_labels(write_file):
    write_file("empty/cover.jpg"), write_file("flat/a.wav")
    with pytest.raises(UsageError, match="contains no music"):
        resolve_paths("empty")
    with pytest.raises(UsageError, match=r"'flat/a\.wav' has no label. Move it to a subdirectory"):
        read_clips("flat", ListOptions(), labels="required")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.wav", b"MThd\0\0\0\6", "midi"),
        ("a", b"RIFF\n\0\0\0RMID", "midi"),
        ("a.mid", b"RIFF\0\0\0\0WAVE", "audio"),
        ("a.KAR", b"<html>", "midi"),
        ("a.m4a", None, "audio"),
        ("a.txt", "a.wav".encode("utf-16"), None),
        ("wav", None, None),
        ("a.mp3", b"ID3\3\0\0\0\0\1\0" + bytes(128) + b"MThd\0\0\0\6", "midi"),
        ("a", 2 * (b"ID3\4\0\x10\0\0\0\2" + bytes(12)) + b"MThd\0\0\0\6", "midi"),
        ("a", b"ID3\3\0\0\0\0\1\0" + bytes(200), "audio"),
        ("a", b"ID3\3", "audio"),
        ("a.ts", b"G\x40\x11\x10" + bytes(184), "audio"),
        ("a.ts", b"Go: while (true) {}", None),
    ],
)
def test_media_type_is_detected_by_content_then_by_extension(write_file, name, content, expected):
    assert detect_media_type(name if content is None else write_file(name, content)) == expected


def test_different_files_under_both_base_directories_are_rejected(write_file):
    write_file("set/list.txt", "only.wav\naudio/1.wav\n")
    for name in ("set/only.wav", "set/audio/1.wav", "audio/1.wav"):
        write_file(name)
    with pytest.raises(UsageError, match=r"list.txt:2: .* ambiguous: .* Specify --root \S+ or --root \S+/set"):
        resolve_paths("set/list.txt")
    assert resolve_paths("set/list.txt", root="set") == ["set/only.wav", "set/audio/1.wav"]


@pytest.mark.parametrize("root", ["audio", None])
@pytest.mark.parametrize(
    "content",
    [
        "filename,label\na.1.au,x\n7.au,y\n",
        "slice_file_name,fsID,class\na.1.au,3,x\n7.au,4,y\n",
        "ID,4Q,annotator\na.1,1,A\n7,2,B\n",
        "artist_id,track_id\n3,a.1\n4,7\n",
        "id,preview\na.1,https://example.com/1.mp3\n7,https://example.com/2.mp3\n",
        "a.1\tx\n7\ty\n",
        "a.1.wav\n7.wav\n",
    ],
)
def test_names_and_ids_are_found_in_subdirectories(write_file, caplog, content, root):
    expected = [write_file("audio/rock/a.1.au"), write_file("audio/pop/live/7.au")]
    write_file("audio/pop/7.jpg")
    assert resolve_paths(write_file("list.csv", content), root=root) == expected
    assert "found 2 files by name" in caplog.text


def test_numeric_ids_match_zero_padded_names(write_file):
    expected = [write_file(name) for name in ("audio/000/000002.mp3", "audio/000/000010.mp3", "audio/7.mp3")]
    write_file("audio/07.mp3")
    assert resolve_paths(write_file("list.csv", "track_id\n2\n10.0\n7\n"), root="audio") == expected


def test_ambiguous_names_are_rejected_if_files_are_required(write_file):
    write_file("audio/rock/1.wav"), write_file("audio/pop/1.wav"), write_file("list.txt", "1.wav\n")
    with pytest.raises(UsageError, match=r"list.txt:1: '1.wav' matches 2 files: .*pop/1.wav, .*rock/1.wav"):
        resolve_paths("list.txt", root="audio")
    assert resolve_paths("list.txt", root="audio", requires_files=False) == ["audio/1.wav"]


def test_search_does_not_substitute_other_files(write_file, monkeypatch):
    for name in ("a.wav", "b.wav", "old/c.wav", "other/clips/d.wav", "e.mid"):
        write_file(name)
    assert resolve_paths(["a.wav", "b.wav", "c.wav"], root=".") == ["a.wav", "b.wav", "c.wav"]
    assert resolve_paths(["clips/d.wav"]) == ["clips/d.wav"]
    assert resolve_paths(["clips/d.wav"], root=".") == ["other/clips/d.wav"]
    assert resolve_paths(["e.wav"], root=".") == ["e.wav"]
    monkeypatch.setattr(paths, "MAX_SEARCHED_FILE_COUNT", 4)
    assert resolve_paths(["c.wav"]) == ["c.wav"]


def test_uris_and_quotes(write_file, tmp_path):
    plain, literal = write_file("my music/é #1.wav"), write_file("100%25.wav")
    write_file("100%.wav")
    uri = Path(plain).absolute().as_uri()
    lines = [uri, uri.replace("//", "//localhost"), f"file:{tmp_path}/{plain}", "my%20music/%C3%A9%20%231.wav"]
    content = "#EXTM3U\n" + "".join(f"#EXTINF:2,A, B\n{line}\n" for line in [*lines, f"'{plain}'", literal])
    assert resolve_paths(write_file("list.m3u8", content)) == [plain] * 5 + [literal]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Title;Path;Filename;\nOne;album/;1.wav;\n", None),
        ("folder,file\nalbum,1.wav\n", None),
        ("file,genre\n1.wav,album\n", "directory=genre"),
    ],
)
def test_directory_and_file_name_columns_are_joined(write_file, content, columns):
    write_file("album/1.wav"), write_file("other/1.wav")
    assert resolve_paths(write_file("list.csv", content), columns=columns) == ["album/1.wav"]


def test_two_columns_of_existing_paths_are_rejected(write_file):
    write_file("a.mid"), write_file("a.wav")
    write_file("list.csv", "composer,midi_filename,audio_filename\nBach,a.mid,a.wav\n")
    with pytest.raises(UsageError, match=r"'midi_filename', 'audio_filename' each have paths.*--columns path="):
        resolve_paths("list.csv")
    assert resolve_paths("list.csv", columns="path=audio_filename") == ["a.wav"]
    assert resolve_paths(write_file("list.csv", "file,group\na.mid,a.wav\n")) == ["a.mid"]
    os.remove("a.mid")
    assert resolve_paths(write_file("list.csv", "midi_filename,audio_filename\na.mid,a.wav\n")) == ["a.wav"]


def test_a_path_column_of_missing_files_is_not_replaced_by_an_unrelated_column(write_file):
    write_file("a.wav")
    assert resolve_paths(write_file("list.csv", "path,nearest_clip\nmissing.wav,a.wav\n")) == ["missing.wav"]
    assert resolve_paths(write_file("list.csv", "path,filename\nmissing.wav,a.wav\n")) == ["a.wav"]


def test_an_empty_first_path_does_not_change_the_path_column(write_file):
    write_file("list.txt", "Name\tGenre\tLocation\nAudio\thouse\t\nOne\thouse\ta.wav\n")
    with pytest.raises(UsageError, match=r"list.txt:2: no path in column 3 \('Location'\)"):
        resolve_paths("list.txt")


def test_a_short_first_row_does_not_change_the_specified_path_column(write_file):
    with pytest.raises(UsageError, match=r"list.txt:1: no path in column 3"):
        resolve_paths(write_file("list.txt", "x/y\trock\nx/z\trock\ta.wav\n"), columns="path=3")


def test_directories_named_train_and_test_are_not_labels(write_file):
    for name in ("data/train/rock/1.wav", "data/Test/pop/1.wav"):
        write_file(name)
    with pytest.raises(UsageError, match=r"'Test', 'train' name the subsets of a split.*--label-from folder"):
        read_clips("data", ListOptions(), labels="required")
    clips = read_clips("data", ListOptions(label_from="folder"), labels="required")
    assert [clip.label for clip in clips] == ["pop", "rock"]


@pytest.mark.parametrize(
    ("raw_path", "root", "message"),
    [
        ("x/b.wav", None, r"'x/b.wav' does not exist \(resolved to /.*/x/b.wav\)\. Specify the directory"),
        ("x/b.wav", "audio", "No file of that name is under --root audio. It has files such as /.*/rock/a.wav"),
        ("x/b.wav", "typo", "--root typo does not exist"),
        ("C:\\Music\\a.wav", "audio", "A file of that name is at /.*/audio/rock/a.wav"),
        ("https://example.com/b.wav", None, "URLs are not supported"),
        ("Some title", None, "--columns path=NAME"),
        ("/unmounted/b.wav", None, "drive is mounted"),
    ],
)
def test_a_list_of_missing_files_gives_one_error(write_file, raw_path, root, message):
    write_file("audio/rock/a.wav")
    options = ListOptions(root=root)
    clips = read_clips([raw_path], options, labels="ignored")
    with pytest.raises(UsageError, match=message):
        paths.require_existing_files(clips, options)
    paths.require_existing_files(clips, options._replace(is_cached=lambda path: True))
    paths.require_existing_files([*clips, *read_clips("audio", options, labels="ignored")], options)
