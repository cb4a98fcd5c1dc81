"""Finds the media files under a directory."""

import os
from collections.abc import Callable, Iterator

from mirex_submit.errors import log_warning
from mirex_submit.lists.media_types import get_media_type_by_extension, read_media_type

_SYSTEM_DIRECTORIES = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def find_media_files(root: str) -> Iterator[str]:
    """Yield the paths of the media files under `root`, relative to it."""

    def log_skipped_directory(error: OSError) -> None:
        log_warning(f"skipped the directory {error.filename}: {error.strerror}.")

    for path in walk_files(root, on_error=log_skipped_directory):
        if get_media_type_by_extension(path) or read_media_type(path):
            yield path[len(root) :].lstrip("/")


def walk_files(root: str, *, on_error: Callable[[OSError], None] | None = None) -> Iterator[str]:
    """Yield the visible files at any depth under `root`, in sorted order. Symbolic links are followed."""
    real_ancestors = {root: {os.path.realpath(root)}}  # by directory; a link to one of them would form a cycle
    for directory, subdirectory_names, file_names in os.walk(root, onerror=on_error, followlinks=True):
        ancestors = real_ancestors.pop(directory)
        visible_names = sorted(filter(_is_visible, subdirectory_names))
        subdirectory_names.clear()
        for name in visible_names:
            subdirectory = os.path.join(directory, name)
            if (real_path := os.path.realpath(subdirectory)) not in ancestors:
                subdirectory_names.append(name)
                real_ancestors[subdirectory] = ancestors | {real_path}
        for name in sorted(filter(_is_visible, file_names)):
            yield os.path.join(directory, name)


def _is_visible(name: str) -> bool:
    # "...And Justice for All" is an album, not a hidden directory.
    return (not name.startswith(".") or name.startswith("..")) and name not in _SYSTEM_DIRECTORIES
