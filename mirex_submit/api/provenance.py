"""The versions, options and input digests that results and models record. They hold no time, host or core count."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import mirex_submit
from mirex_submit.api.options import Options
from mirex_submit.atomic_io import is_stream
from mirex_submit.datatypes.clips import Clip
from mirex_submit.lists.clips import get_sources
from mirex_submit.lists.directories import find_media_files
from mirex_submit.paths import resolve_path

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "soundfile", "soxr", "av", "symusic")
_RUNTIME_OPTIONS = ("scratch", "jobs", "scheduler", "quiet")  # they never change a result


def build_provenance(
    options: Options, lists: Mapping[str, Sequence[object]], arguments: Mapping[str, object], clips: Sequence[Clip]
) -> dict[str, Any]:
    from importlib.metadata import version

    values = {name: value for name, value in options._asdict().items() if name not in _RUNTIME_OPTIONS}
    formatted = {name: _format_value(value) for name, value in (values | dict(arguments)).items()}
    inputs = {**lists, **options.input_sources}
    annotations = [(clip.path, clip.label, clip.group, clip.subset, dict(clip.values or {})) for clip in clips]
    return {
        "versions": {"mirex-submit": mirex_submit.__version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        "options": {name: value for name, value in formatted.items() if value not in (None, [])},
        "inputs": [
            {"option": name, "path": path, "sha256": digest}
            for name, sources in inputs.items()
            for path in iterate_input_paths(sources)
            if (digest := compute_input_digest(path))
        ],
        "annotations_sha256": hashlib.sha256(json.dumps(annotations, default=float).encode()).hexdigest(),
    }


def iterate_input_paths(sources: Iterable[Any]) -> Iterator[str]:
    """Yield the absolute path of each source that is a file or a directory, those in combined lists included."""
    for source in sources:
        yield from (resolve_path(item) for item in get_sources(source) if isinstance(item, str | os.PathLike))


def compute_input_digest(path: str) -> str | None:
    """Return the SHA-256 of a file, or of a directory's music file names or else its .npy files. A pipe has none."""
    if os.path.isdir(path):
        entries = list(find_media_files(path))
        entries = entries or [
            f"{file.name} {compute_input_digest(str(file))}" for file in sorted(Path(path).rglob("*.npy"))
        ]
        return hashlib.sha256(os.fsencode("\n".join(entries))).hexdigest()
    if is_stream(path) or not os.path.isfile(path):
        return None
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _format_value(value: Any) -> Any:
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, tuple):
        return list(map(_format_value, value))
    return f"({getattr(value, '__name__', type(value).__name__)} in memory)"
