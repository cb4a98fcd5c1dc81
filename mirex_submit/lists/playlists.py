"""One M3U8 playlist per label."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from mirex_submit.atomic_io import open_atomic
from mirex_submit.paths import StrPath, resolve_path

_MAX_STEM_BYTES = 200  # file systems allow 255 per name
# Invalid on Windows or POSIX; a leading dot hides a file, and a leading hyphen is parsed as an option.
_UNSAFE_CHARACTERS = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]|^[-. ]|[. ]$')
_WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


def get_playlist_paths(directory: StrPath, labels: Iterable[str]) -> dict[str, str]:
    """Return each label's absolute playlist path. The names differ on case-insensitive file systems too."""
    paths, used_stems = {}, set()
    # A label that is already a valid file name takes precedence over one that is changed into it.
    for label in sorted(set(labels), key=lambda label: (_to_file_stem(label) != label, label)):
        stem = base_stem = _to_file_stem(label)
        suffix_number = 1
        while stem.casefold() in used_stems:
            suffix_number += 1
            stem = f"{base_stem} ({suffix_number})"
        used_stems.add(stem.casefold())
        paths[label] = os.path.join(resolve_path(directory), f"{stem}.m3u8")
    return paths


def write_playlist(path: StrPath, label: str, clip_paths: Iterable[str]) -> None:
    """Write one playlist of absolute clip paths, in order."""
    lines = ["#EXTM3U", f"#PLAYLIST:{_to_single_line(label)}"]
    for clip_path in clip_paths:
        # M3U8 has no escaping, so a path that is not one line of valid UTF-8 is written as a URI.
        entry = clip_path if _to_single_line(clip_path) == clip_path else Path(clip_path).as_uri()
        lines += [f"#EXTINF:-1,{_to_single_line(Path(clip_path).stem)}", entry]
    with open_atomic(path) as stream:
        stream.write("".join(f"{line}\n" for line in lines).encode())


def _to_file_stem(label: str) -> str:
    encoded = unicodedata.normalize("NFC", label).encode(errors="replace")
    stem = _UNSAFE_CHARACTERS.sub("_", encoded[:_MAX_STEM_BYTES].decode(errors="ignore"))
    return f"_{stem}" if not stem or _WINDOWS_DEVICE_NAME.match(stem) else stem


def _to_single_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().splitlines()).strip()
