"""The features of a list's readable clips."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mirex_submit.audio.encoders.extractor import EncoderExtractor
from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Bools, FeatureBlocks, Ints, get_feature_set
from mirex_submit.pipeline.extractors import FINGERPRINT_SET
from mirex_submit.pipeline.model import FeatureConfig
from mirex_submit.pipeline.requests import EXTERNAL, HIGH_LEVEL, RunConfig


@dataclass(frozen=True)
class ExtractedDataset:
    """`clips`, `features`, `metadata` and `properties` have one row per readable clip, in the list's order."""

    is_readable: Bools  # (listed_clip_count,)
    clips: list[Clip]
    features: FeatureBlocks
    metadata: list[dict[str, list[str]]]
    properties: list[dict[str, float | str]]
    config: FeatureConfig
    unreadable: dict[str, str]  # raw path: cause
    offline_paths: list[str]  # inaccessible clips whose features came from the cache
    block_groups: Mapping[str, Collection[str]]  # the blocks of each feature set that is not a prefix of their names
    source_names: Mapping[str, str]  # for the feature set of each table and encoder, its name for users
    encoders: Sequence[EncoderExtractor]
    undecoded_count: int  # clips that have only external features, because their files could not be read

    @property
    def fingerprints(self) -> FeatureBlocks:
        return self.features.select_feature_sets([FINGERPRINT_SET])

    def get_feature_sets(self, run: RunConfig) -> tuple[str, ...]:
        """Return the feature sets that `run` trains on."""
        if run.source:
            return (run.source,)
        feature_sets = list(run.builtin_feature_sets)
        if run.use != "builtin":
            feature_sets += [EXTERNAL] if self.config.table_columns else []
            feature_sets += [encoder.feature_set for encoder in self.encoders]
        if run.use != "own" and self.config.high_level_models:
            feature_sets.append(HIGH_LEVEL)
        return tuple(feature_sets)

    def select_features(self, feature_sets: Iterable[str]) -> FeatureBlocks:
        """Return the blocks of these feature sets, without copying."""
        names = [*self.features.blocks, *self.features.ragged_blocks]
        return self.features.select_blocks(select_block_names(names, feature_sets, self.block_groups))

    def get_rows(self, listed_indices: Ints) -> Ints:
        """Return the rows of those of the listed clips that are readable."""
        rows: Ints = (np.cumsum(self.is_readable) - 1)[listed_indices[self.is_readable[listed_indices]]]
        return rows

    def slice(self, start: int, stop: int) -> "ExtractedDataset":
        """Return the dataset of a range of the listed clips, without copying the dense blocks."""
        rows = slice(int(self.is_readable[:start].sum()), int(self.is_readable[:stop].sum()))
        return replace(
            self,
            is_readable=self.is_readable[start:stop],
            clips=self.clips[rows],
            features=self.features.take(rows),
            metadata=self.metadata[rows],
            properties=self.properties[rows],
        )


def select_block_names(
    block_names: Iterable[str], feature_sets: Iterable[str], block_groups: Mapping[str, Collection[str]]
) -> set[str]:
    prefixes = set(feature_sets)
    listed = {name for feature_set in prefixes for name in block_groups.get(feature_set, ())}
    prefixes -= block_groups.keys()
    return {name for name in block_names if name in listed or get_feature_set(name) in prefixes}
