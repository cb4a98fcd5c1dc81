"""Reading and writing model files."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from mirex_submit.datatypes.serializable import MODEL_SIGNATURE
from mirex_submit.errors import UsageError
from mirex_submit.paths import StrPath, resolve_path
from mirex_submit.storage.backups import stage_output
from mirex_submit.storage.serialization import CorruptFileError, read_container, read_format_version, write_container

FORMAT_VERSION = 2  # every earlier format is a subset of it
MAX_BYTE_COUNT = 64 << 30  # more than the longest permitted list can produce


def write_model(path: StrPath, model: Any) -> None:
    path = resolve_path(path)
    replaces_model = os.path.isfile(path) and read_format_version(path, MODEL_SIGNATURE) is not None
    with nullcontext(path) if replaces_model else stage_output(path) as output_path:
        write_container(output_path, MODEL_SIGNATURE, FORMAT_VERSION, model, durable=True)


def read_model(path: StrPath, record_classes: Mapping[str, str]) -> Any:
    """Return the top-level record of a model file. `record_classes` maps record names to "module:Class"."""
    path = resolve_path(path)
    if not os.path.isfile(path):
        raise UsageError(f"{path}: no such model file. Create one with: mirex-submit train TRAIN MODEL")
    version = read_format_version(path, MODEL_SIGNATURE)
    if version is None:
        raise UsageError(f"{path}: not a mirex-submit model. Check the order of the arguments.")
    if version > FORMAT_VERSION:
        raise UsageError(f"{path}: the model has format {version}, from a later release. Upgrade mirex-submit.")
    if os.path.getsize(path) > MAX_BYTE_COUNT:
        raise UsageError(f"{path}: larger than the limit of {MAX_BYTE_COUNT >> 30} GiB for a model.")
    try:
        return read_container(path, record_classes)
    except CorruptFileError as error:
        raise UsageError(f"{path}: the model is corrupt ({error}). Copy it again, or retrain it.") from error
