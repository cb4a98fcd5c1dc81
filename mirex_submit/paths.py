"""The one function that turns a path argument into an absolute path, for inputs and outputs alike."""

import os

StrPath = str | os.PathLike[str]


def resolve_path(path: StrPath) -> str:
    """Return the absolute, normalized path, with `~` expanded. Symbolic links are kept."""
    return normalize_path(os.path.join(os.getcwd(), os.path.expanduser(path)))


def normalize_path(path: str) -> str:
    # After a symbolic link to a directory, ".." is the parent of the link's target.
    prefix, parent, suffix = path.rpartition("/../")
    return os.path.normpath(f"{_resolve_directory(prefix + parent)}/{suffix}" if parent else path).replace("//", "/")


def _resolve_directory(directory: str) -> str:
    normalized = os.path.normpath(directory)
    try:
        return normalized if os.path.samefile(directory, normalized) else os.path.realpath(directory)
    except OSError:
        return os.path.realpath(directory)
