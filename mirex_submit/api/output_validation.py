"""Checks before any work that the outputs are writable, and that none would replace an input."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from mirex_submit.api.options import Options
from mirex_submit.api.provenance import iterate_input_paths
from mirex_submit.atomic_io import is_stream
from mirex_submit.datatypes.serializable import MODEL_SIGNATURE
from mirex_submit.errors import UsageError
from mirex_submit.lists.media_types import detect_media_type, get_media_type_by_extension
from mirex_submit.paths import StrPath, resolve_path
from mirex_submit.storage.results_directory import MANIFEST_NAME, read_manifest, reject_unmanaged_files


def validate_output_paths(
    outputs: Iterable[StrPath | None], inputs: Iterable[object], options: Options, *, are_models: bool = False
) -> None:
    """Reject an output that is an input, another output, a music file, a directory or not writable."""
    input_paths = iterate_input_paths(chain(inputs, *options.input_sources.values()))
    descriptions = {_get_file_identity(path): f"the input {path}" for path in input_paths}
    names = [os.fspath(output) for output in outputs if output is not None]
    directories = {directory for name in names for directory in Path(resolve_path(name)).parents}
    for name in names:
        path = resolve_path(name)
        if not name or name.endswith("/") or os.path.isdir(path) or Path(path) in directories:
            raise UsageError(f"the output '{name}' is a directory. Give the name of a file.")
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # a pipe or a device
        identity = _get_file_identity(path)
        if identity in descriptions:
            raise UsageError(f"the output {name} would replace {descriptions[identity]}. Choose another name.")
        descriptions[identity] = f"the other output {name}"
        if detect_media_type(path):
            raise UsageError(f"the output {name} is the name of a music file. Check the order of the arguments.")
        if not is_stream(path):
            _validate_writable(name, path)
            _validate_file_type(name, path, is_model=are_models)


def validate_results_directory(
    outdir: StrPath, file_names: Sequence[str], inputs: Iterable[object], options: Options
) -> Path:
    """Return the resolved directory, unless writing these files there would replace an input or a user's file."""
    if not os.fspath(outdir):
        raise UsageError("the name of the output directory is empty. Check the arguments.")
    directory = Path(resolve_path(outdir))
    names = dict.fromkeys([*file_names, *read_manifest(directory), MANIFEST_NAME])
    validate_output_paths([directory / name for name in names], inputs, options)
    reject_unmanaged_files(directory, file_names)
    return directory


def _validate_file_type(name: str, path: str, *, is_model: bool) -> None:
    """Reject replacing a list with a model, as `train TRAIN TEST` would, or a model with anything else."""
    if not os.access(path, os.R_OK):
        return
    with open(path, "rb") as stream:
        header = stream.read(4096)
    if header.startswith(MODEL_SIGNATURE):
        file_type = None if is_model else "a model"
    else:
        extensions = re.findall(r"\.\w+", header.replace(b"\0", b"").decode("latin-1"))
        file_type = "a list" if is_model and any(map(get_media_type_by_extension, extensions)) else None
    if file_type:
        raise UsageError(
            f"the output {name} would replace {file_type}. Check the order of the arguments, or delete it."
        )


def _get_file_identity(path: str) -> tuple[int, int] | str:
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _validate_writable(name: str, path: str) -> None:
    target_path = os.path.realpath(path)
    directory = os.path.dirname(target_path)
    while not os.path.lexists(directory):
        directory = os.path.dirname(directory)
    if not os.path.isdir(directory):
        raise UsageError(f"cannot write {name}: {directory} is not a directory. Choose another path.")
    for existing_path in (directory, target_path):
        if os.path.exists(existing_path) and not os.access(existing_path, os.W_OK):
            raise UsageError(f"cannot write {name}: {existing_path} is read-only. Choose another path.")
