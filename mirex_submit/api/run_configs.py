"""The runs that the options request: each system, at each window length, on each choice of features."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

from mirex_submit.api.options import Options
from mirex_submit.datatypes.clips import MEDIA_TYPE_NAMES, MediaType, TargetType
from mirex_submit.errors import UsageError
from mirex_submit.learn.systems import DEFAULT_SYSTEM, DEFAULT_WINDOW, SYSTEMS
from mirex_submit.pipeline.requests import RunConfig

_USE_SUFFIXES = {"builtin": "", "both": "+own", "own": "-own-only", "each": ""}


def list_systems(media_type: MediaType, target_type: TargetType) -> list[str]:
    return [
        name
        for name, system in SYSTEMS.items()
        if media_type in system.feature_sets and target_type in system.target_types
    ]


def build_run_configs(media_type: MediaType, options: Options, *, default: str = DEFAULT_SYSTEM) -> list[RunConfig]:
    """Return every requested run. An option that applies to none of them is an error."""
    estimators = _expand_systems(options.system or [default], media_type, options.target_type)
    _validate_systems([name for name, estimator in estimators.items() if estimator is None], media_type, options)
    uses = list(options.use or ["both" if options.features or options.embedding else "builtin"])
    if uses == ["each"]:
        uses.insert(0, "both")
    runs = []
    for (name, estimator), use in product(estimators.items(), uses):
        system = SYSTEMS[name if estimator is None else DEFAULT_SYSTEM]
        windows: Sequence[int | None] = (
            (options.window or [DEFAULT_WINDOW]) if "window" in system.parameters else [None]
        )
        for window in windows:
            feature_sets = system.get_feature_sets(media_type, window=window, word_length=options.word_length)
            runs.append(
                RunConfig(
                    system=name,
                    window=window,
                    builtin_feature_sets=() if use in ("own", "each") else tuple(feature_sets),
                    use=use,
                    name_suffix=_USE_SUFFIXES[use] if len(uses) > 1 else "",
                    is_window_in_name=len(windows) > 1,
                    estimator=estimator,
                )
            )
    return runs


def build_single_run_config(media_type: MediaType, options: Options) -> RunConfig:
    runs = build_run_configs(media_type, options)
    if len(runs) > 1:
        raise UsageError("a model has one --system, one --window and one --use. Use `evaluate` to compare several.")
    if runs[0].estimator is not None:
        raise UsageError("only evaluate() takes an estimator as a system. To train one, put it after FeatureExtractor.")
    return runs[0]


def _expand_systems(systems: Sequence[Any], media_type: MediaType, target_type: TargetType) -> dict[str, Any]:
    """Return each system's name, with the user's estimator or None."""
    estimators: dict[str, Any] = {}
    for system in systems:
        if isinstance(system, str):
            estimators |= dict.fromkeys(list_systems(media_type, target_type) if system == "all" else [system])
            continue
        name, estimator = system if isinstance(system, tuple) else (None, system)
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise UsageError(f"system is {system!r:.80}, expected a built-in system's own name or an estimator.")
        if name is None:
            name = type(estimator[-1] if hasattr(estimator, "steps") else estimator).__name__
            name += f"-{len(estimators) + 1}" if name in estimators else ""
        if name in SYSTEMS or not re.fullmatch(r"\w[\w .+=()-]{0,99}", str(name)):
            raise UsageError(
                f"an estimator cannot be named {name!r:.80}. Use a file name that is not a built-in system's."
            )
        estimators[str(name)] = estimator
    return estimators


def _validate_systems(names: Sequence[str], media_type: MediaType, options: Options) -> None:
    choices = ", ".join(list_systems(media_type, options.target_type))
    for name in names:
        system = SYSTEMS[name]
        if media_type not in system.feature_sets:
            raise UsageError(
                f"--system {name} is for {MEDIA_TYPE_NAMES[next(iter(system.feature_sets))]} files, and these are "
                f"{MEDIA_TYPE_NAMES[media_type]} files. Choose from: {choices}."
            )
        if options.target_type not in system.target_types:
            raise UsageError(
                f"--system {name} is multiclass only. For --target-type {options.target_type}, choose from: {choices}."
            )
        if system.is_windowed and (options.features or options.high_level):
            raise UsageError(
                f"--system {name} trains on windows, so --features and --high-level do not apply. Use fusion."
            )
    for parameter, value in (("window", options.window), ("word_length", options.word_length)):
        accepting_names = [name for name, system in SYSTEMS.items() if parameter in system.parameters]
        if value and not set(accepting_names) & set(names):
            raise UsageError(f"--{parameter.replace('_', '-')} applies only to --system {', '.join(accepting_names)}.")
    if set(options.use) - {"each"} == {"own"} and options.high_level:
        raise UsageError("--use own reads only --features and --embedding, so --high-level does not apply.")
    if options.trust_remote_code and not (options.embedding or options.high_level):
        raise UsageError("--trust-remote-code applies only to --embedding.")
    validate_media_options(media_type, options)


def validate_media_options(media_type: MediaType, options: Options) -> None:
    for option, value, required_type in (
        ("--embedding", options.embedding, "audio"),
        ("--excerpt", options.excerpt, "audio"),
        ("--melody-track", options.melody_track, "midi"),
    ):
        if value and media_type != required_type:
            raise UsageError(f"{option} does not apply to {MEDIA_TYPE_NAMES[media_type]} files.")
