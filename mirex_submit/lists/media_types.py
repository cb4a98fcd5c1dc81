"""Detects whether a file is audio or MIDI, without decoding it."""

import os
import re

from mirex_submit.datatypes.clips import MediaType
from mirex_submit.paths import StrPath

_EXTENSIONS: dict[MediaType, str] = {
    "audio": "3gp aac ac3 aif aifc aiff alac amr ape asf au avi bwf caf dff dsf dts eac3 flac flv m4a m4b m4r m4v "
    "m2ts mka mkv mov mp1 mp2 mp3 mp4 mpc mpeg mpg mts oga ogg ogv opus rf64 snd sph spx tta vob voc w64 wav wave webm "
    "wma wmv wv 8svx aa3 bw64 dtshd ircam mp+ mxf nut oma osq qcp qoa ra rm shn sox tak thd vqf wtv xwma",
    "midi": "kar mid midi rmi smf",
}
_MEDIA_TYPE_BY_EXTENSION = {
    extension: media_type for media_type, extensions in _EXTENSIONS.items() for extension in extensions.split()
}

_SIGNATURE_BYTES = 12
# Images (HEIC, AVIF) have an "ftyp" box too, so only audio and video brands match.
_SIGNATURE = re.compile(
    rb"(?P<midi>MThd|RIFF....RMID)|(?P<id3>ID3[\2-\4])"
    rb"|(?:RIFF|RIFX|RF64|BW64)....WAVE|FORM....AIF[FC]|fLaC[\0\x80]|OggS\0|\.snd\0|caff\0|\xff[\xe2\xe3\xf1-\xfb]"
    rb"|....ftyp(?:M4[ABV]|mp4|iso|qt|3gp|dash)|\x1a\x45\xdf\xa3|G\x40[\0\x11][\x10-\x1f]",
    re.DOTALL,
)
_ID3_HEADER_BYTES = 10  # and of the optional footer
_ID3_FOOTER_FLAG = 0x10


def detect_media_type(path: StrPath) -> MediaType | None:
    """Return the media type by the file's signature or, if that is missing or unknown, by its extension."""
    return read_media_type(path) or get_media_type_by_extension(os.fspath(path))


def get_media_type_by_extension(name: str) -> MediaType | None:
    _, dot, extension = name.rpartition(".")
    return _MEDIA_TYPE_BY_EXTENSION.get(extension.lower()) if dot else None


def remove_media_extension(name: str) -> str:
    return name.rpartition(".")[0] if get_media_type_by_extension(name) else name


def read_media_type(path: StrPath) -> MediaType | None:
    """Return the media type by the signature that follows any ID3v2 tags. An unknown one after a tag is audio."""
    if not os.path.isfile(path):  # opening a named pipe would block
        return None
    try:
        with open(path, "rb", buffering=0) as stream:
            offset = 0
            while (match := _SIGNATURE.match(prefix := stream.read(_SIGNATURE_BYTES))) and match["id3"]:
                offset = stream.seek(offset + _get_id3_tag_size(prefix))
    except OSError:
        return None
    return get_media_type_by_signature(prefix) or ("audio" if offset else None)


def get_media_type_by_signature(prefix: bytes) -> MediaType | None:
    match = _SIGNATURE.match(prefix)
    if match is None:
        return None
    return "midi" if match["midi"] else "audio"


def _get_id3_tag_size(header: bytes) -> int:
    header = header.ljust(_ID3_HEADER_BYTES, b"\0")
    body_size = sum((byte & 0x7F) << shift for byte, shift in zip(header[6:10], (21, 14, 7, 0), strict=True))
    return body_size + _ID3_HEADER_BYTES * (2 if header[5] & _ID3_FOOTER_FLAG else 1)
