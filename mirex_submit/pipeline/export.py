"""Features as one table with named columns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Floats, get_feature_set
from mirex_submit.errors import UsageError
from mirex_submit.lists.writers import write_csv
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.paths import StrPath
from mirex_submit.pipeline.extractors import SCHEMAS
from mirex_submit.pipeline.feature_plan import FeaturePlan, plan_features
from mirex_submit.pipeline.features import load_features
from mirex_submit.pipeline.requests import FeatureRequest
from mirex_submit.storage.backups import stage_output

if TYPE_CHECKING:
    import pandas as pd


class NamedFeatures(NamedTuple):
    """One row per readable clip, or per window of each."""

    paths: list[str]
    names: list[str]  # "feature_set/block/descriptor"
    values: Floats
    unreadable: dict[str, str]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.values, pd.Index(self.paths, name="path"), self.names)


def run_export(clips: Sequence[Clip], request: FeatureRequest, out: StrPath | None, runtime: Runtime) -> NamedFeatures:
    plan = plan_features(request, runtime)
    dataset = load_features(clips, plan, runtime, test_clips=clips)
    features = dataset.select_features(name for run in request.runs for name in dataset.get_feature_sets(run))
    if not features.ragged_blocks:
        values, row_clips = features.to_matrix(), dataset.clips
    elif len(features.ragged_blocks) == 1 and not features.blocks:
        [block] = features.ragged_blocks.values()
        values, row_clips = block.values, [dataset.clips[index] for index in block.get_row_clip_indices()]
    else:
        raise UsageError(
            "--system: these systems' features have different rows, and do not fit one table. Export those of fusion, "
            "or of one system that reads shallow descriptors."
        )
    blocks = [*features.blocks, *features.ragged_blocks]
    names = [f"{block}/{column}" for block in blocks for column in _get_column_names(block, plan)]
    if out is not None:
        has_labels = any(clip.label for clip in clips)
        rows = (
            (clip.raw_path, clip.label, row) if has_labels else (clip.raw_path, row)
            for clip, row in zip(row_clips, values, strict=True)
        )
        with stage_output(out) as path:
            write_csv(path, ["path", "label", *names] if has_labels else ["path", *names], rows)
    return NamedFeatures([clip.raw_path for clip in row_clips], names, values, dataset.unreadable)


def _get_column_names(block_name: str, plan: FeaturePlan) -> Sequence[str]:
    for encoder in plan.encoders:
        if encoder.feature_set == get_feature_set(block_name):
            return encoder.get_column_names(block_name)
    if block_name in plan.high_level_block_names:
        return plan.config.high_level_models[plan.high_level_block_names.index(block_name)].labels
    names: Sequence[str] = SCHEMAS[plan.config.media_type].get_column_names(block_name)
    return names
