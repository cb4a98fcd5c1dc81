"""Opening audio for decoding. A file's format is detected from its content.

soundfile reads PCM, for which it is the fastest and imports the least. PyAV reads the other formats: libsndfile stops
early in an MP3 that does not declare its duration, and its MP3 decoder writes to stderr.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mirex_submit.audio.io.bitstream import unwrap_bitstream
from mirex_submit.audio.io.containers import split_streams
from mirex_submit.audio.io.file_slice import open_file
from mirex_submit.audio.io.pcm import open_with_soundfile
from mirex_submit.audio.io.properties import measure_properties
from mirex_submit.audio.io.signatures import reject_unsupported_format
from mirex_submit.audio.io.stream import TRUNCATION_WARNING, AudioStream
from mirex_submit.audio.io.tag_ranges import restore_mp3_tag, strip_tags
from mirex_submit.audio.io.waveform import open_waveform
from mirex_submit.datatypes.clips import ClipSource, Waveform
from mirex_submit.errors import ClipError, UsageError


@contextmanager
def open_audio(source: ClipSource, *, excerpt_seconds: float | None = None) -> Iterator[AudioStream]:
    """Open a file or a waveform, or only its central `excerpt_seconds`.

    Opening the stream and iterating over its chunks raise ClipError if the audio is invalid.
    """
    if excerpt_seconds is not None and not excerpt_seconds > 0:
        raise UsageError(f"excerpt_seconds is {excerpt_seconds}, expected a positive number of seconds.")
    with ExitStack() as stack:
        if isinstance(source, Waveform):
            audio = open_waveform(source, excerpt_seconds)
        else:
            audio = _open_path(source, excerpt_seconds, stack)
        yield measure_properties(unwrap_bitstream(audio, stack))


def _open_path(path: str, excerpt_seconds: float | None, stack: ExitStack) -> AudioStream:
    file = stack.enter_context(open_file(path))
    if not file.size:
        raise ClipError("the file is empty")
    payload = strip_tags(file)
    if not payload.size:
        raise ClipError("it contains a metadata tag and no audio")
    reject_unsupported_format(payload)
    parts, is_truncated = split_streams(restore_mp3_tag(file, payload))
    warnings = [TRUNCATION_WARNING] if is_truncated else []
    if len(parts) == 1 and (audio := open_with_soundfile(parts[0], excerpt_seconds, warnings, stack)):
        return audio
    from mirex_submit.audio.io.pyav import open_with_pyav

    return open_with_pyav(parts, excerpt_seconds, warnings, stack)
