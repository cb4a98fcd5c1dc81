"""A user's function as an encoder: `function(samples, sample_rate)` returns one array or a dict of arrays."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from importlib.machinery import PathFinder
from pkgutil import resolve_name
from types import CodeType
from typing import Any

import numpy as np

from mirex_submit.audio.encoders.encoder import EncoderLoader
from mirex_submit.audio.encoders.errors import format_exception
from mirex_submit.audio.encoders.pooling import Moments, build_moments
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError, UsageError, format_truncated_list

_DEFAULT_LAYER_NAME = "output"


class FunctionEncoder:
    sample_rate: int | None = None

    def __init__(self, loader: EncoderLoader) -> None:
        self._function = _load_function(loader)
        self._layer_shapes: dict[str, tuple[int, ...]] = {}
        self.code_digest = _compute_code_digest(getattr(self._function, "__code__", None))

    @property
    def max_process_count(self) -> int | None:
        """1 once the function has used a CUDA GPU through torch, because each process would need its own copy."""
        torch = sys.modules.get("torch")
        return 1 if torch and torch.cuda.is_initialized() else None

    def compute_moments(self, segment: Waveform) -> Iterator[Moments]:
        try:
            output = self._function(segment.samples, segment.sample_rate)
        except (Exception, SystemExit) as error:
            raise ClipError(f"the function raised {format_exception(error)}") from error
        layers = output if isinstance(output, Mapping) else {_DEFAULT_LAYER_NAME: output}
        if not layers:
            raise ClipError("the function returned an empty dict")
        duration_seconds = len(segment.samples) / segment.sample_rate
        moments = {str(name): _compute_layer_moments(values, duration_seconds) for name, values in layers.items()}
        shapes = {name: values.shape for name, values in moments.items()}
        self._layer_shapes = self._layer_shapes or shapes
        if shapes != self._layer_shapes:
            raise ClipError(
                f"the function returned {_format_shapes(shapes)} after {_format_shapes(self._layer_shapes)} for an "
                "earlier input. Only the number of frames, the first of two axes, may vary"
            )
        yield moments


def _compute_layer_moments(output: Any, duration_seconds: float) -> Floats:
    expected = "expected (units,), (frames, units) or a dict of those"
    if hasattr(output, "detach"):  # a torch tensor, perhaps on a GPU
        output = output.detach().cpu().double()
    try:
        values = np.asarray(output)
    except ValueError:
        raise ClipError(f"the function returned sequences of unequal length, {expected}") from None
    if values.dtype.kind not in "biuf":
        raise ClipError(f"the function returned {type(output).__name__} of {values.dtype}, {expected}, of real numbers")
    if values.ndim > 2 or not values.size:
        raise ClipError(f"the function returned shape {values.shape}, {expected}")
    if values.ndim < 2:
        return build_moments(duration_seconds, np.atleast_1d(values))
    return build_moments(duration_seconds, values.mean(axis=0, dtype=float), values.var(axis=0, dtype=float))


def _format_shapes(moment_shapes: dict[str, tuple[int, ...]]) -> str:
    return format_truncated_list(
        [
            f"{name} (frames, {unit_count})" if row_count == 3 else f"{name} ({unit_count},)"
            for name, (row_count, unit_count) in moment_shapes.items()
        ]
    )


def _load_function(loader: EncoderLoader) -> Callable[[Floats, int], Any]:
    source = loader.reference.source
    try:
        if loader.pickled_function:
            function = pickle.loads(loader.pickled_function)  # pickled by this run, never read from a file
        else:
            function = _import_function(source, loader.working_directory)
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"--embedding {source} cannot be loaded: {format_exception(error)}. Its module must be in the working "
            "directory or importable, and its dependencies installed in the environment of mirex-submit."
        ) from error
    if not callable(function):
        raise UsageError(f"--embedding {source} is a {type(function).__name__}, expected a function.")
    return function  # type: ignore[no-any-return]


def _import_function(source: str, working_directory: str) -> Any:
    """Import "module:function" or "path/module.py:function"."""
    module_path, _, function_name = source.rpartition(":")
    directory, module_name = os.path.split(os.path.join(working_directory, os.path.expanduser(module_path)))
    module_name = module_name.removesuffix(".py")
    name = f"{module_name}:{function_name}"
    spec = PathFinder.find_spec(module_name.partition(".")[0], [directory])
    if not spec:
        return resolve_name(name)
    imported_path = getattr(sys.modules.get(spec.name), "__file__", None)
    if spec.origin and imported_path and os.path.realpath(imported_path) != os.path.realpath(spec.origin):
        raise ImportError(f"the name {spec.name!r} already refers to {imported_path}. Rename your file")
    sys.path.insert(0, directory)
    try:
        return resolve_name(name)
    finally:
        # The function may import sibling modules later, but they must not shadow installed packages.
        sys.path.remove(directory)
        sys.path.append(directory)


def _compute_code_digest(code: CodeType | None) -> str:
    """Digest the bytecode without its line numbers, so that an edit the probe does not reach invalidates the cache."""
    if code is None:
        return ""
    constants = list(map(_normalize_constant, code.co_consts))
    return hashlib.sha256(repr((code.co_code, code.co_names, constants)).encode()).hexdigest()


def _normalize_constant(value: object) -> object:
    """Return a value whose repr is the same in every process."""
    if isinstance(value, CodeType):
        return _compute_code_digest(value)
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value
