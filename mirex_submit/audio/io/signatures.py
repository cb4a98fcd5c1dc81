"""Recognizing the formats that cannot be decoded, so that the error names them."""

import re

from mirex_submit.audio.io.file_slice import FileSlice
from mirex_submit.errors import ClipError

_HEADER_SIZE = 1084  # a ProTracker module's signature ends here
_TEXT_START = rb"(?i:(\xef\xbb\xbf)?\s*%s)"
_NON_AUDIO_SIGNATURES = {
    rb"MThd|RIFF.{4}RMID": "a MIDI file",
    _TEXT_START % rb"<(!doctype|html|head|body|\?xml)": "a web page or an XML document",
    _TEXT_START % rb"(#EXTM3U|\[playlist\]|ffconcat|\w+://)": "a playlist or a URL",
    _TEXT_START % rb'(REM \w|(PERFORMER|TITLE|FILE) ")': "a cue sheet",
    rb"version https://git-lfs": "a Git LFS pointer (run `git lfs pull`)",
    rb"\x00\x05\x16\x07": "a macOS AppleDouble metadata file",
    rb"\xff\xd8\xff[\xdb\xe0-\xef]|\x89PNG|GIF8[79]a|RIFF.{4}WEBP": "an image",
    rb"%PDF-": "a PDF document",
    rb"PK\x03\x04": "a ZIP archive",
    rb"Rar!\x1a": "a RAR archive",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"\x1f\x8b\x08": "a gzip file",
    rb"\x93NUMPY": "a NumPy array file",
    rb"SQLite format 3": "an SQLite database or an Audacity project",
    rb"RIFF.{4}sfbk": "a SoundFont",
}
_UNSUPPORTED_SIGNATURES = {
    rb"Extended Module: |IMPM|.{28}\x1a\x10..{13}SCRM|.{1080}(M\.K\.|M!K!|FLT[48]|[468]CHN)": "tracker module",
    rb"NESM\x1a|SNES-SPC700|[PR]SID\x00|Vgm |GBS\x01": "chiptune",
    rb"OFR[ X]": "OptimFROG",
    rb"CAT .{4}REX2": "REX2",
    rb".{4}ftypM4P ": "DRM-protected iTunes M4P",
    rb".{4}(ftypaax|\x57\x90\x75\x36)": "DRM-protected Audible",
    rb"CTENFDAM": "encrypted NetEase NCM",
    rb"\x02dss|\x03ds[s2]": "Digital Speech Standard",
    rb"\x02?#!SILK": "SILK",
    rb"MMMD": "SMAF",
}


def reject_unsupported_format(file: FileSlice) -> None:
    """Raise ClipError if `file` has the signature of a format that is not audio or has no decoder."""
    header = file.read_at(0, _HEADER_SIZE)
    for pattern, description in _NON_AUDIO_SIGNATURES.items():
        if re.match(pattern, header, re.DOTALL):
            raise ClipError(f"it is {description}, not audio")
    for pattern, format_name in _UNSUPPORTED_SIGNATURES.items():
        if re.match(pattern, header, re.DOTALL):
            raise ClipError(f"its format, {format_name}, is not supported. Convert it to WAV or FLAC")
