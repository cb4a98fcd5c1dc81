"""The output directory of an evaluation. This module does not import numpy.

A manifest records the name and checksum of each file written there, so that a rerun can remove stale files and never
replaces a user's file.
"""

import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from mirex_submit.atomic_io import open_atomic
from mirex_submit.errors import UsageError, format_truncated_list

MANIFEST_NAME = ".written.json"
_BEING_REPLACED = -1  # stored instead of a checksum


def read_manifest(directory: Path) -> dict[str, int]:
    """Return the checksum of each file that the last run wrote, by relative name."""
    try:
        checksums = dict(json.loads((directory / MANIFEST_NAME).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    return {
        name: checksum
        for name, checksum in checksums.items()
        if not os.path.isabs(name) and ".." not in PurePath(name).parts
    }


def reject_unmanaged_files(directory: Path, names: Iterable[str]) -> None:
    """Raise UsageError if writing `names` would replace a file that is not an unmodified earlier output."""
    manifest = read_manifest(directory)

    def is_managed(name: str) -> bool:
        return name in manifest and manifest[name] in (_BEING_REPLACED, _compute_checksum(directory / name))

    paths = [str(directory / name) for name in names if os.path.lexists(directory / name) and not is_managed(name)]
    if paths:
        raise UsageError(
            f"{format_truncated_list(paths)} would be replaced, and is not an unmodified output of an earlier run. "
            "Move it, or choose another output directory."
        )


@contextmanager
def stage_results(directory: Path) -> Iterator[Path]:
    """Yield a staging directory. When the block exits normally, its files replace those of the previous run."""
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", directory) as name:
        staging_directory = Path(name)
        yield staging_directory
        # The top-level report is moved last, so that a new report implies that the other files are new.
        paths = sorted(filter(Path.is_file, staging_directory.rglob("*")), key=lambda path: (-len(path.parts), path))
        checksums = {path.relative_to(staging_directory).as_posix(): _compute_checksum(path) for path in paths}
        reject_unmanaged_files(directory, checksums)
        _move_files(staging_directory, directory, checksums)


def _move_files(staging_directory: Path, directory: Path, checksums: dict[str, int]) -> None:
    previous = read_manifest(directory)
    for name in checksums:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
    # If this run is killed during the moves, the next one still recognizes every file.
    _write_manifest(directory, previous | dict.fromkeys(checksums, _BEING_REPLACED))
    for name in checksums:
        os.replace(staging_directory / name, directory / name)
    for name in previous.keys() - checksums.keys():
        with suppress(OSError):  # already deleted, or its directory is not empty
            if _compute_checksum(directory / name) == previous[name]:
                (directory / name).unlink()
                for parent in PurePath(name).parents[:-1]:
                    (directory / parent).rmdir()
    _write_manifest(directory, checksums)


def _write_manifest(directory: Path, checksums: dict[str, int]) -> None:
    with open_atomic(directory / MANIFEST_NAME) as stream:
        stream.write(json.dumps(checksums, indent=0).encode())


def _compute_checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
