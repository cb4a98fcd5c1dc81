"""Resolves a feature request, or a saved model's feature configuration, to extractors and table columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import PurePath
from typing import Any

from mirex_submit.audio.encoders.extractor import EncoderExtractor
from mirex_submit.audio.encoders.resolution import resolve_encoders, verify_encoders
from mirex_submit.datatypes.clips import MEDIA_TYPE_NAMES
from mirex_submit.errors import UsageError
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.pipeline.external_features import TableSelection, select_table_columns
from mirex_submit.pipeline.extractors import FINGERPRINT_SET, SCHEMAS, BuiltinExtractor
from mirex_submit.pipeline.model import FeatureConfig
from mirex_submit.pipeline.requests import HIGH_LEVEL, FeatureRequest, FeatureSources


@dataclass(frozen=True)
class FeaturePlan:
    config: FeatureConfig
    tables: Sequence[TableSelection]
    encoders: Sequence[EncoderExtractor]
    nested_plans: Sequence["FeaturePlan"]  # one per high-level model

    def iterate_plans(self) -> Iterator["FeaturePlan"]:
        yield self
        for plan in self.nested_plans:
            yield from plan.iterate_plans()

    @property
    def builtin_feature_sets(self) -> frozenset[str]:
        return frozenset(name for plan in self.iterate_plans() for name in plan.config.builtin_feature_sets)

    @cached_property
    def builtin_block_groups(self) -> dict[str, tuple[str, ...]]:
        """The blocks of each feature set with one row per clip. Audio's two sets of views share some blocks."""
        schema = SCHEMAS[self.config.media_type]
        return {name: blocks for name in self.builtin_feature_sets if (blocks := schema.get_block_names(name))}

    @property
    def builtin_extractor(self) -> BuiltinExtractor:
        config, feature_sets = self.config, self.builtin_feature_sets | {FINGERPRINT_SET}
        return BuiltinExtractor(config.media_type, feature_sets, config.excerpt_seconds, config.melody_track)

    @property
    def high_level_block_names(self) -> list[str]:
        return [f"{HIGH_LEVEL}/model{index + 1}" for index in range(len(self.nested_plans))]

    @property
    def source_names(self) -> dict[str, str]:
        names = {table.feature_set: PurePath(table.table.source_name).stem for table in self.tables}
        return names | {encoder.feature_set: encoder.name for encoder in self.encoders}


def plan_features(request: FeatureRequest, runtime: Runtime) -> FeaturePlan:
    uses_external = any(run.use != "builtin" for run in request.runs)
    sources = request.sources
    encoder_options = _get_encoder_options(sources, request.excerpt_seconds, runtime)
    encoders = resolve_encoders(sources.encoders, **encoder_options) if uses_external else []
    tables = sources.tables if uses_external else ()
    config = FeatureConfig(
        request.media_type,
        SCHEMAS[request.media_type].VERSION,
        tuple(dict.fromkeys(name for run in request.runs for name in run.builtin_feature_sets)),
        tuple(table.names for table in tables),
        tuple(encoder.reference for encoder in encoders),
        tuple(request.high_level_models),
        request.excerpt_seconds,
        request.melody_track,
        tuple(table.block_names for table in tables),
    )
    for model in config.iterate_nested_models():
        _validate_high_level_config(model.feature_config, config)
    nested_references = [item for model in config.iterate_nested_models() for item in model.feature_config.encoders]
    nested_encoders = verify_encoders(nested_references, sources.encoders, allow_unused_specs=True, **encoder_options)
    return _build_plan(config, sources, iter([*encoders, *nested_encoders]))


def plan_model_features(config: FeatureConfig, sources: FeatureSources, runtime: Runtime) -> FeaturePlan:
    configs = [config, *(model.feature_config for model in config.iterate_nested_models())]
    if sources.tables and not any(nested.table_columns for nested in configs):
        raise UsageError("the model was trained without external features. Remove --features.")
    references = [reference for nested in configs for reference in nested.encoders]
    encoder_options = _get_encoder_options(sources, config.excerpt_seconds, runtime)
    return _build_plan(config, sources, iter(verify_encoders(references, sources.encoders, **encoder_options)))


def _get_encoder_options(sources: FeatureSources, excerpt_seconds: float | None, runtime: Runtime) -> dict[str, Any]:
    return {
        "trust_remote_code": sources.trust_remote_code,
        "cache_directory": runtime.config.cache_directory,
        "excerpt_seconds": excerpt_seconds,
        "run_task": runtime.run_in_worker,
    }


def _build_plan(config: FeatureConfig, sources: FeatureSources, encoders: Iterator[EncoderExtractor]) -> FeaturePlan:
    """`encoders` yields those of `config`, then those of its high-level models, depth first."""
    own_encoders = [
        replace(encoder, feature_set=f"embedding{number if number > 1 else ''}")
        for number, encoder in enumerate(islice(encoders, len(config.encoders)), 1)
    ]
    nested_plans = [_build_plan(model.feature_config, sources, encoders) for model in config.high_level_models]
    return FeaturePlan(config, select_table_columns(config, sources.tables), own_encoders, nested_plans)


def _validate_high_level_config(nested: FeatureConfig, config: FeatureConfig) -> None:
    if nested.media_type != config.media_type:
        raise UsageError(
            f"--high-level: the model is for {MEDIA_TYPE_NAMES[nested.media_type]} files, and these are "
            f"{MEDIA_TYPE_NAMES[config.media_type]} files."
        )
    for option, expected, actual in (
        ("--excerpt", nested.excerpt_seconds, config.excerpt_seconds),
        ("--melody-track", nested.melody_track, config.melody_track),
    ):
        if expected != actual:
            raise UsageError(
                f"--high-level: the model was trained with {option} {expected or 'unset'}, and this run has "
                f"{actual or 'none'}. Use the same value for both."
            )
