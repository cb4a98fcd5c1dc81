"""The keyword options that the public functions share, and their validation."""

import math
import os
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence
from functools import wraps
from numbers import Integral, Real
from typing import Any, NamedTuple, ParamSpec, Protocol, TypeAlias, TypeVar, get_args

from mirex_submit.datatypes.clips import TargetType
from mirex_submit.datatypes.midi_feature_sets import WINDOW_LENGTHS, WORD_LENGTHS
from mirex_submit.errors import UsageError
from mirex_submit.learn.systems import get_system
from mirex_submit.parallel.runtime import RuntimeConfig
from mirex_submit.paths import StrPath, resolve_path
from mirex_submit.pipeline.requests import EncoderSpec

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Item = TypeVar("Item")

USES = ("builtin", "both", "own", "each")
_REPEATABLE = ("system", "window", "columns", "features", "use", "high_level", "embedding")
_NUMPY_CONVERTED = ("system", "window", "word_length", "columns", "use", "excerpt", "jobs", "seed")


class Estimator(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...


class Table(Protocol):
    """A pandas DataFrame or Series."""

    def to_numpy(self) -> Any: ...


OneOrMany: TypeAlias = Item | Sequence[Item] | None
Groups = StrPath | Mapping[Any, Any] | Sequence[Any] | Table | None
Systems: TypeAlias = OneOrMany[str | Estimator] | Mapping[str, str | Estimator]


class Options(NamedTuple):
    """Each field is the command-line option of the same name (docs/commands.md)."""

    system: Sequence[Any] = ()  # names, or (name, estimator) pairs
    window: Sequence[int] = ()
    word_length: int | None = None
    target_type: TargetType = "multiclass"
    groups: Any = None
    root: StrPath | None = None
    label_from: str | None = None
    columns: Sequence[str] = ()
    tag_separator: str | None = None
    features: Sequence[Any] = ()
    use: Sequence[str] = ()
    high_level: Sequence[Any] = ()
    embedding: Sequence[EncoderSpec] = ()
    trust_remote_code: bool = False
    excerpt: float | None = None
    melody_track: str | None = None
    scratch: str | None = None
    jobs: int | None = None
    scheduler: str | None = None
    seed: int = 0
    quiet: bool = False

    @property
    def runtime_config(self) -> RuntimeConfig:
        return RuntimeConfig(self.scratch, self.jobs, self.scheduler, self.quiet)

    @property
    def use_metadata_groups(self) -> bool:
        return not (isinstance(self.groups, str) and self.groups == "none")

    @property
    def input_sources(self) -> dict[str, Sequence[Any]]:
        """The values of the options that may name input files."""
        is_keyword = isinstance(self.groups, str) and self.groups in ("none", "folder")
        return {"groups": [] if is_keyword else [self.groups], "features": self.features, "high_level": self.high_level}

    @property
    def requires_files(self) -> bool:
        """False if every run reads only feature tables."""
        return bool(self.embedding) or set(self.use) - {"each"} != {"own"}


class UnknownOptionError(UsageError, TypeError):
    """A keyword that the function does not take."""


def reject_unknown_options(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make an unknown keyword a UsageError that lists the valid ones."""
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @wraps(function)
    def call_function(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if unknown := sorted(keywords.keys() - names):
            raise UnknownOptionError(
                f"{function.__name__}() has no option '{unknown[0]}'. It takes: {', '.join(names)}."
            )
        return function(*arguments, **keywords)

    return call_function


def parse_options(arguments: Mapping[str, Any]) -> Options:
    """Return the validated options among a public function's `arguments`. None selects the default."""
    values = {name: value for name, value in arguments.items() if name in Options._fields and value is not None}
    values |= {name: convert_numpy_value(values[name]) for name in values.keys() & _NUMPY_CONVERTED}
    if values.get("jobs") == -1:  # scikit-learn's value for every core
        del values["jobs"]
    if isinstance(values.get("system"), Mapping):
        values["system"] = [name if name == value else (name, value) for name, value in values["system"].items()]
    for name in values.keys() & _REPEATABLE:
        values[name] = to_tuple(values[name])
    options = Options(**values)
    _validate_values(options)
    _validate_combinations(options)
    return options._replace(
        scratch=_resolve_scratch_directory(options.scratch), excerpt=options.excerpt and float(options.excerpt)
    )


def convert_numpy_value(value: Any) -> Any:
    """Return numpy scalars and arrays as Python numbers and lists, which JSON can store."""
    if isinstance(value, list | tuple):
        return list(map(convert_numpy_value, value))
    return value.tolist() if hasattr(value, "tolist") else value


def to_tuple(value: Any) -> tuple[Any, ...]:
    """Return the distinct values of a repeatable option, which is one value or a list of them."""
    items = value if isinstance(value, list | tuple | range | Iterator | KeysView) else [value]
    return tuple({item if isinstance(item, str | os.PathLike | int) else id(item): item for item in items}.values())


def validate_value(option: str, value: object, is_valid: bool, expected: str) -> None:
    if not is_valid:
        raise UsageError(f"{option} is {value!r:.80}, expected {expected}.")


def is_integer(value: Any, minimum: int, maximum: float = math.inf) -> bool:
    return isinstance(value, Integral) and minimum <= int(value) <= maximum


def _validate_values(options: Options) -> None:
    for system in options.system:
        if isinstance(system, str) and system != "all":
            get_system(system)
    for window in options.window:
        validate_value("--window", window, is_integer(window, 1, max(WINDOW_LENGTHS)), "1 to 100 bars")
    for use in options.use:
        validate_value("--use", use, use in USES, f"one of {', '.join(USES)}")
    target_types = get_args(TargetType)
    validate_value(
        "--target-type", options.target_type, options.target_type in target_types, f"one of {', '.join(target_types)}"
    )
    is_valid = options.word_length is None or is_integer(options.word_length, min(WORD_LENGTHS), max(WORD_LENGTHS))
    validate_value("--word-length", options.word_length, is_valid, "2 or 3")
    validate_value("--jobs", options.jobs, options.jobs is None or is_integer(options.jobs, 1), "1 or more")
    validate_value("--seed", options.seed, is_integer(options.seed, 0, 2**32 - 1), "an integer from 0 to 4294967295")
    seconds: Any = options.excerpt
    is_valid = seconds is None or (isinstance(seconds, Real) and 1 <= float(seconds) < math.inf)
    validate_value("--excerpt", seconds, is_valid, "a number of seconds, 1 or more")


def _validate_combinations(options: Options) -> None:
    uses = sorted(set(options.use) - {"builtin"})
    if uses and not (options.features or options.embedding):
        raise UsageError(f"--use {uses[0]} needs --features or --embedding.")
    if options.tag_separator is not None and options.target_type != "multilabel":
        raise UsageError("--tag-separator applies only to --target-type multilabel.")


def _resolve_scratch_directory(scratch: StrPath | None) -> str | None:
    scratch = scratch or os.environ.get("MIREX_SCRATCH") or ("scratch" if os.path.isdir("scratch") else None)
    if scratch is None:
        return None
    if os.path.isfile(directory := resolve_path(scratch)):
        raise UsageError(f"the scratch directory {scratch} is a file. Check the order of the arguments.")
    return directory
