"""From --embedding values, and from a saved model's references, to extractors. Nothing here loads an encoder."""

import hashlib
import operator
import os
import re
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mirex_submit.audio.encoders.encoder import EncoderLoader
from mirex_submit.audio.encoders.errors import format_exception
from mirex_submit.audio.encoders.extractor import EncoderExtractor
from mirex_submit.audio.encoders.probe import MODEL_TOLERANCE, ProbeResult, compute_probe_distance, run_probe
from mirex_submit.audio.encoders.probe_cache import get_library_versions, load_or_run_probe
from mirex_submit.audio.encoders.reference import CURRENT_VERSION, EncoderReference
from mirex_submit.errors import UsageError
from mirex_submit.paths import StrPath

EncoderSpec = StrPath | Callable[..., Any]  # a hub id, ID@REVISION, a directory, MODULE:FUNCTION or a function
TaskRunner = Callable[[Callable[[], ProbeResult]], ProbeResult]  # calls its argument, usually in a worker process

_FUNCTION_PATTERN = re.compile(r"([\w.]+|.+\.py):[\w.]+")
_MODEL_FILE_SUFFIXES = (".json", ".safetensors", ".bin", ".py")


def resolve_encoders(
    specs: Sequence[EncoderSpec],
    *,
    trust_remote_code: bool = False,
    cache_directory: StrPath | None = None,
    excerpt_seconds: float | None = None,
    run_task: TaskRunner = operator.call,
) -> list[EncoderExtractor]:
    """Return an extractor for the current revision of each of `specs`."""
    loaders = [_build_loader(spec, trust_remote_code) for spec in specs]
    probes = [_get_probe(cache_directory, run_task, loader) for loader in loaders]
    return _build_extractors(loaders, probes, excerpt_seconds)


def verify_encoders(
    references: Sequence[EncoderReference],
    specs: Sequence[EncoderSpec],
    *,
    trust_remote_code: bool = False,
    cache_directory: StrPath | None = None,
    excerpt_seconds: float | None = None,
    run_task: TaskRunner = operator.call,
    allow_unused_specs: bool = False,
) -> list[EncoderExtractor]:
    """Return an extractor for each of a saved model's `references`, or raise UsageError if its values have changed.

    `specs` may be in any order. They must include every function, because a model file never causes an import.
    """
    if allow_unused_specs and not references:
        return []  # without a request to the hub, or hashing a directory
    get_probe = cache(partial(_get_probe, cache_directory, run_task))
    # A plain hub id means the recorded commit, not the hub's latest.
    hub_references = {reference.source: reference for reference in references if _is_on_hub(reference)}
    candidates = [
        EncoderLoader(hub_references[spec], trust_remote_code)
        if isinstance(spec, str) and spec in hub_references
        else _build_loader(spec, trust_remote_code)
        for spec in specs
    ]
    loaders = []
    matches: set[EncoderLoader] = set()
    for reference in references:
        if reference.is_function:
            # Unmatched candidates first, in case two functions give the same values.
            match = loader = _match_function(reference, sorted(candidates, key=matches.__contains__), get_probe)
        else:
            match = _match_model(reference, candidates, trust_remote_code)
            loader = match._replace(reference=replace(reference, source=match.reference.source))
        loaders.append(loader)
        matches.add(match)
    for candidate in candidates:
        if candidate not in matches and not allow_unused_specs:
            sources = ", ".join(_format_reference(reference) for reference in references) or "no encoder"
            raise UsageError(
                f"--embedding {_format_reference(candidate.reference)} is not an encoder of this model, which was "
                f"trained with {sources}. Remove the option."
            )
    for reference, loader in zip(references, loaders, strict=True):
        if not _has_same_values(reference, get_probe(loader)):
            raise UsageError(
                f"the encoder {reference.source} gives different values than when the model was trained, with "
                f"{reference.library_versions}; installed now: {get_library_versions()}. Install those versions, or "
                "train the model again."
            )
    return _build_extractors(loaders, [get_probe(loader) for loader in loaders], excerpt_seconds)


def _match_function(
    reference: EncoderReference, candidates: Sequence[EncoderLoader], get_probe: Callable[[EncoderLoader], ProbeResult]
) -> EncoderLoader:
    functions = [loader for loader in candidates if loader.reference.is_function]
    functions.sort(key=lambda loader: loader.reference.source != reference.source)  # the same name first
    for loader in functions:
        if _has_same_values(reference, get_probe(loader)):
            return loader
    cause = (
        f"--embedding {', '.join(loader.reference.source for loader in functions)} gives different values. Pass the "
        "function as it was then, or train the model again."
        if functions
        else "a model never imports code by itself. Pass the function again with --embedding."
    )
    raise UsageError(f"the model was trained with the function {reference.source}, and {cause}")


def _match_model(
    reference: EncoderReference, candidates: Sequence[EncoderLoader], trust_remote_code: bool
) -> EncoderLoader:
    for loader in candidates:
        if loader.reference.revision == reference.revision:
            return loader
    if _is_on_hub(reference):
        _require_libraries()
        return EncoderLoader(reference, trust_remote_code)
    exists = os.path.isdir(reference.source)
    if exists and _compute_directory_digest(reference.source) == reference.revision:
        _require_libraries()
        return EncoderLoader(reference, trust_remote_code)
    raise UsageError(
        f"the model needs the encoder {_format_reference(reference)}, and that directory "
        f"{'has changed' if exists else 'is missing'}. Pass a directory with the same files to --embedding."
    )


def _is_on_hub(reference: EncoderReference) -> bool:
    return not reference.is_function and not os.path.isabs(reference.source)


def _format_reference(reference: EncoderReference) -> str:
    return reference.source if reference.is_function else f"{reference.source} (revision {reference.revision})"


def _has_same_values(reference: EncoderReference, probe: ProbeResult) -> bool:
    return reference.probe is None or compute_probe_distance(reference.probe, probe.embedding) <= MODEL_TOLERANCE


def _get_probe(cache_directory: StrPath | None, run_task: TaskRunner, loader: EncoderLoader) -> ProbeResult:
    return load_or_run_probe(loader, cache_directory, partial(run_task, partial(run_probe, loader)))


def _build_extractors(
    loaders: Sequence[EncoderLoader], probes: Sequence[ProbeResult], excerpt_seconds: float | None
) -> list[EncoderExtractor]:
    names = [re.findall(r"[\w.-]+", loader.reference.source)[-1] for loader in loaders]
    name_counts = Counter(name.casefold() for name in names)
    extractors = []
    for number, (loader, probe, name) in enumerate(zip(loaders, probes, names, strict=True), 1):
        feature_set = "embedding" if number == 1 else f"embedding{number}"
        unique_name = name if name_counts[name.casefold()] == 1 else f"{name}-{number}"
        extractors.append(EncoderExtractor(loader, probe, feature_set, unique_name, excerpt_seconds))
    return extractors


def _build_loader(spec: EncoderSpec, trust_remote_code: bool) -> EncoderLoader:
    if callable(spec):
        named = spec.func if isinstance(spec, partial) else spec
        source = f"{getattr(named, '__module__', '')}:{getattr(named, '__name__', type(named).__name__)}"
        return _build_function_loader(source, _pickle_function(spec, source))
    spec = os.fspath(spec)
    if os.path.isdir(path := os.path.expanduser(spec)):
        _require_libraries()
        source, revision = os.path.abspath(path), _compute_directory_digest(path)
    elif _FUNCTION_PATTERN.fullmatch(spec):
        return _build_function_loader(spec, None)
    elif os.path.isfile(path):
        raise UsageError(
            f"--embedding {spec} is a file. Pass a model's directory, or FILE.py:FUNCTION for a function. For saved "
            "embeddings, use --features."
        )
    else:
        _require_libraries()
        source, revision = _resolve_hub_revision(spec)
    return EncoderLoader(EncoderReference(source, revision, CURRENT_VERSION), trust_remote_code)


def _build_function_loader(source: str, pickled_function: bytes | None) -> EncoderLoader:
    reference = EncoderReference(source, "", CURRENT_VERSION)
    return EncoderLoader(reference, False, os.getcwd(), pickled_function, uuid.uuid4().hex)


def _pickle_function(function: Callable[..., Any], source: str) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:  # an object's own __reduce__ may raise anything
        raise UsageError(
            f"embedding={source} cannot be sent to a worker process: {format_exception(error)}. Load the model inside "
            'the function, or put the function in a module and pass "MODULE:FUNCTION".'
        ) from error


def _compute_directory_digest(directory: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in Path(directory).iterdir() if path.suffix in _MODEL_FILE_SUFFIXES):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:40]


def _resolve_hub_revision(spec: str) -> tuple[str, str]:
    """Return the hub id and the commit that ID or ID@REVISION names now."""
    from huggingface_hub import hf_hub_download

    hub_id, _, revision = spec.partition("@")
    try:
        config_path = hf_hub_download(hub_id, "config.json", revision=revision or None)
    except Exception as error:  # the client's errors have no common base class
        raise UsageError(
            f"--embedding {spec} is not a directory or MODULE:FUNCTION, and cannot be downloaded from the Hugging Face "
            f"Hub ({format_exception(error)}). For saved embeddings, use --features."
        ) from error
    return hub_id, Path(config_path).parent.name  # the hub's cache names each snapshot by its commit


def _require_libraries() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise UsageError("--embedding needs torch and transformers. In the checkout, run: pip install '.[embedding]'")
