"""Builds the pipeline's requests. These functions load tables and models, so they run after the quick checks."""

from collections.abc import Mapping, Sequence

from mirex_submit.api.inputs import build_list_options
from mirex_submit.api.options import Options
from mirex_submit.api.provenance import build_provenance
from mirex_submit.datatypes.clips import Clip, MediaType
from mirex_submit.pipeline.requests import FeatureRequest, FeatureSources, RunConfig, TrainingRequest


def load_feature_sources(clips: Sequence[Clip], options: Options) -> FeatureSources:
    from mirex_submit.lists.feature_tables import read_feature_tables

    tables = read_feature_tables(options.features, build_list_options(options), clips)
    return FeatureSources(tables, options.embedding, options.trust_remote_code)


def build_feature_request(
    clips: Sequence[Clip], media_type: MediaType, runs: Sequence[RunConfig], options: Options
) -> FeatureRequest:
    from mirex_submit.pipeline.model import load_model

    return FeatureRequest(
        media_type,
        runs,
        load_feature_sources(clips, options),
        [load_model(model) for model in options.high_level],
        options.excerpt,
        options.melody_track,
    )


def build_training_request(
    clips: Sequence[Clip],
    features: FeatureRequest,
    options: Options,
    lists: Mapping[str, Sequence[object]],
    **arguments: object,
) -> TrainingRequest:
    """`lists` and `arguments` are the call's inputs and other arguments by name, for the provenance."""
    provenance = build_provenance(options, lists, arguments, clips)
    return TrainingRequest(clips, options.target_type, features, options.use_metadata_groups, options.seed, provenance)
