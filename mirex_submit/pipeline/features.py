"""Assembles the built-in, external, encoder and high-level features of a list of clips."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mirex_submit.audio.encoders.extractor import EncoderExtractor
from mirex_submit.datatypes.clips import Clip, get_distinct_clips
from mirex_submit.datatypes.extractor import Extractor
from mirex_submit.datatypes.features import ClipFeatures, FeatureBlocks, Floats
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.pipeline.clip_log import ClipLog
from mirex_submit.pipeline.dataset import ExtractedDataset, select_block_names
from mirex_submit.pipeline.external_features import build_table_blocks, validate_table_rows
from mirex_submit.pipeline.extraction import extract_with_cache
from mirex_submit.pipeline.feature_plan import FeaturePlan, plan_features
from mirex_submit.pipeline.high_level import compute_high_level_block, reject_training_overlap
from mirex_submit.pipeline.requests import FeatureRequest


class _Extracted(NamedTuple):
    """One extractor's features for the clips at `clip_indices`, which are sorted."""

    features: FeatureBlocks
    clip_indices: list[int]

    def take(self, clip_indices: list[int]) -> FeatureBlocks:
        is_unchanged = clip_indices == self.clip_indices
        return self.features if is_unchanged else self.features.take(np.searchsorted(self.clip_indices, clip_indices))


def cache_features(clips: Sequence[Clip], request: FeatureRequest, runtime: Runtime) -> tuple[int, dict[str, str]]:
    """Fill the cache in constant memory. Return the count of readable clips, and the unreadable ones with causes."""
    clips, plan = get_distinct_clips(clips), plan_features(request, runtime)
    log, indices = ClipLog(clips), list(range(len(clips)))
    extractors: list[Extractor] = [plan.builtin_extractor, *plan.encoders]
    for extractor in extractors:
        results = extract_with_cache([clips[index].source for index in indices], extractor, runtime, cache_only=True)
        indices = sorted(index for index, _ in log.filter_results(results, indices))
    log.log_problems()
    return len(indices), log.unreadable


def load_features(
    listed_clips: Sequence[Clip],
    plan: FeaturePlan,
    runtime: Runtime,
    *,
    test_clips: Collection[Clip],
    is_batch: bool = False,
) -> ExtractedDataset:
    """Return the features of the readable clips, and log the others.

    Raises UsageError if a high-level model was trained on one of `test_clips` or on the same recording.
    With `is_batch` the clips are one batch of windows: nothing is logged, and the worker processes keep running.
    """
    clips = get_distinct_clips(listed_clips)
    test_paths = {clip.path for clip in test_clips}
    for model in plan.config.iterate_nested_models():
        reject_training_overlap(model, clips, model.training_index.find_overlap(clips), test_paths)
    validate_table_rows(plan.tables, clips)

    log = ClipLog(clips)
    file_info: dict[int, ClipFeatures] = {}
    builtin = _extract_builtin_features(clips, plan, runtime, log, file_info)
    undecoded_count = len(clips) - len(file_info)
    readable_indices, embeddings = builtin.clip_indices, {}
    for encoder in (encoder for nested_plan in plan.iterate_plans() for encoder in nested_plan.encoders):
        results = extract_with_cache([clips[index].source for index in readable_indices], encoder, runtime)
        embeddings[encoder] = _Extracted(
            *FeatureBlocks.from_unordered(log.filter_results(results, readable_indices), len(clips))
        )
        readable_indices = embeddings[encoder].clip_indices
    if not is_batch:
        runtime.stop_processes()  # their memory is needed for training
        log.log_problems()

    clip_indices = {clips[index].path: index for index in readable_indices}
    row_clips = [clip for clip in listed_clips if clip.path in clip_indices]
    row_indices = [clip_indices[clip.path] for clip in row_clips]
    row_info = [file_info.get(index, ClipFeatures({})) for index in row_indices]
    dataset = ExtractedDataset(
        is_readable=np.array([clip.path in clip_indices for clip in listed_clips]),
        clips=row_clips,
        features=builtin.take(row_indices),
        metadata=[info.metadata for info in row_info],
        properties=[info.properties for info in row_info],
        config=plan.config,
        unreadable=log.unreadable,
        offline_paths=log.offline_paths,
        block_groups=plan.builtin_block_groups,
        source_names=plan.source_names,
        encoders=plan.encoders,
        undecoded_count=0 if plan.config.requires_files else undecoded_count,
    )
    encoder_features = {encoder: extracted.take(row_indices) for encoder, extracted in embeddings.items()}
    return _add_auxiliary_features(dataset, plan, encoder_features, test_paths, runtime)


def _extract_builtin_features(
    clips: Sequence[Clip], plan: FeaturePlan, runtime: Runtime, log: ClipLog, file_info: dict[int, ClipFeatures]
) -> _Extracted:
    """Also fill `file_info` with the metadata and properties of each readable clip."""
    extractor = plan.builtin_extractor

    def iterate_features() -> Iterator[tuple[int, ClipFeatures]]:
        results = extract_with_cache([clip.source for clip in clips], extractor, runtime)
        blocks = {}
        for index, features in log.filter_results(results, range(len(clips))):
            names = select_block_names(features.blocks, extractor.feature_sets, plan.builtin_block_groups)
            blocks = {name: features.blocks[name] for name in names}
            file_info[index] = replace(features, blocks={})
            yield index, ClipFeatures(blocks)
        if not plan.config.requires_files:  # only the fingerprints are missing, and empty ones match nothing
            empty_blocks = {
                name: block[:0] if block.ndim > 1 else np.zeros_like(block) for name, block in blocks.items()
            }
            yield from ((index, ClipFeatures(empty_blocks)) for index in log.failures)
            log.failures.clear()

    return _Extracted(*FeatureBlocks.from_unordered(iterate_features(), len(clips)))


def _add_auxiliary_features(
    builtin: ExtractedDataset,
    plan: FeaturePlan,
    encoder_features: dict[EncoderExtractor, FeatureBlocks],
    test_paths: set[str],
    runtime: Runtime,
) -> ExtractedDataset:
    """Append tables, embeddings and high-level outputs, in that order: saved models depend on the column order."""
    blocks: dict[str, Floats] = {}
    block_groups = dict(builtin.block_groups)
    for table in plan.tables:
        table_blocks = build_table_blocks(table, builtin.clips)
        blocks |= table_blocks
        block_groups[table.feature_set] = list(table_blocks)
    for encoder in plan.encoders:
        blocks |= encoder.rename_blocks(encoder_features[encoder].blocks)
    for name, model, nested_plan in zip(
        plan.high_level_block_names, plan.config.high_level_models, plan.nested_plans, strict=True
    ):
        inputs = _add_auxiliary_features(builtin, nested_plan, encoder_features, test_paths, runtime)
        blocks[name] = compute_high_level_block(model, inputs, test_paths, runtime.executor)
    return replace(builtin, features=builtin.features.add_blocks(blocks), block_groups=block_groups)
