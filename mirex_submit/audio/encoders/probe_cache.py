"""Probe results in the cache directory.

They serve two purposes. A run whose embeddings are all cached need not load a Hugging Face model. And cached embeddings
survive a change of machine or library version that changes the values only by rounding.
"""

import hashlib
import json
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from mirex_submit.atomic_io import open_atomic
from mirex_submit.audio.encoders.encoder import EncoderLoader
from mirex_submit.audio.encoders.probe import CACHE_TOLERANCE, ProbeResult, compute_probe_distance
from mirex_submit.paths import StrPath

_LIBRARIES = "torch", "torchaudio", "transformers"


def get_library_versions() -> str:
    """Return text such as "torch 2.6.0, transformers 4.56.0", without importing them."""
    versions = []
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions.append(f"{name} {version(name)}")
    return ", ".join(versions)


def compute_digest(*values: object) -> str:
    """Return 32 hexadecimal digits that identify JSON values and arrays."""
    return hashlib.sha256(_encode_json(values)).hexdigest()[:32]


def load_or_run_probe(
    loader: EncoderLoader, cache_directory: StrPath | None, run_probe: Callable[[], ProbeResult]
) -> ProbeResult:
    """Return the probe result. Its embedding is an earlier run's if the two agree, so that it can key the cache."""
    if cache_directory is None:
        return run_probe()
    reference = loader.reference
    identity = compute_digest(reference.revision or reference.source, reference.version)
    directory = Path(cache_directory, "embeddings", "probes", identity)
    environment = compute_digest(
        get_library_versions(), platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), loader.trust_remote_code
    )
    if not reference.is_function and (result := _read_result(directory / f"{environment}.json")):
        return result
    result = run_probe()
    for cached in filter(None, map(_read_result, sorted(directory.glob("*.json")))):
        if compute_probe_distance(cached.embedding, result.embedding) <= CACHE_TOLERANCE:
            result = result._replace(embedding=cached.embedding)
            break
    name = compute_digest(result.embedding) if reference.is_function else environment
    # The extraction loop reports a cache directory that cannot be written.
    with suppress(OSError), open_atomic(directory / f"{name}.json", durable=False) as stream:
        stream.write(_encode_json(result))
    return result


def _encode_json(value: object) -> bytes:
    return json.dumps(value, default=np.ndarray.tolist, sort_keys=True).encode()


def _read_result(path: Path) -> ProbeResult | None:
    try:
        result = ProbeResult(*json.loads(path.read_bytes()))
        return result._replace(embedding={name: np.array(rows, np.float32) for name, rows in result.embedding.items()})
    except (OSError, ValueError, TypeError, AttributeError):  # absent or corrupt
        return None
