"""Cross-validation splits, and the checks that the groups and targets allow them."""

from collections.abc import Sequence

import numpy as np

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Ints
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError, format_truncated_list
from mirex_submit.model_selection.folds import assign_folds

_GROUPING_REMEDY = (
    "specify finer groups such as albums with --groups FILE, or disable the artist filter with --groups none, which "
    "inflates the metrics"
)


def make_cv_splits(targets: Targets, groups: Ints, fold_count: int, repeat_count: int, *, seed: int) -> list[Split]:
    """Return `fold_count` stratified splits per repeat. No group is in two folds of one repeat."""
    splits = []
    for repeat_index in range(repeat_count):
        folds = assign_folds(targets, groups, fold_count, seed=seed, repeat_index=repeat_index)
        splits += [
            Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold), repeat_index=repeat_index)
            for fold in range(fold_count)
        ]
    return splits


def validate_groups(
    clips: Sequence[Clip], targets: Targets, groups: Ints, fold_count: int, readable_indices: Ints
) -> None:
    """Raise UsageError if a class is confined to one group, or if there are fewer groups than folds.

    A class of one clip, and a tag in one group, only get the warning of `check_untrained_classes`.
    """
    if targets.target_type == "multiclass":
        _reject_single_group_classes(clips, targets, groups, readable_indices)
    group_count = len(np.unique(groups[readable_indices]))
    if group_count < fold_count:
        alternative = f", or use --folds {group_count}" if group_count > 1 else ""
        raise UsageError(
            f"{fold_count} folds need at least {fold_count} groups, but the {len(readable_indices)} readable clips "
            f"form {group_count}. Add clips{alternative}."
        )


def _reject_single_group_classes(clips: Sequence[Clip], targets: Targets, groups: Ints, indices: Ints) -> None:
    (classes, _), first_indices, sizes = np.unique(
        np.stack([targets.values[indices], groups[indices]]), axis=1, return_index=True, return_counts=True
    )
    is_confined = (np.bincount(classes)[classes] == 1) & (sizes > 1)
    if is_confined.any():
        descriptions = [
            f"'{clips[index].label}' ({size} clips"
            + (f" in group '{group}')" if (group := clips[index].group) else ")")
            for index, size in zip(indices[first_indices[is_confined]], sizes[is_confined], strict=True)
        ]
        raise UsageError(
            "all clips of a class are in one group (an artist or a recording), so it cannot be both trained on and "
            f"tested: {format_truncated_list(descriptions)}. Add clips from another group, remove the class or merge "
            f"it with another, {_GROUPING_REMEDY}."
        )


def check_untrained_classes(targets: Targets, splits: Sequence[Split], readable_indices: Ints) -> list[str]:
    """Return a warning on the classes or tags that a split tests without a training clip.

    Raises UsageError for a split whose readable training clips all have the same target.
    """
    untrained_outputs: set[int] = set()
    for split_number, split in enumerate(splits, 1):
        train_targets = targets.take(np.intersect1d(split.train_indices, readable_indices))
        if (train_targets.values == train_targets.values[:1]).all():
            noun = {"multiclass": "labels", "multilabel": "distinct tag sets", "regression": "distinct target values"}
            raise UsageError(
                f"fold {split_number} has readable training clips of fewer than two {noun[targets.target_type]}. "
                "Add clips, so that at least two of them occur in two groups each."
            )
        untrained_outputs |= _find_present_outputs(targets.take(split.test_indices)) - _find_present_outputs(
            train_targets
        )
    if not untrained_outputs:
        return []
    names = format_truncated_list([f"'{targets.output_names[index]}'" for index in sorted(untrained_outputs)])
    plural = "labels" if targets.target_type == "multiclass" else "tags"
    return [f"a fold tests {plural} that it has no training clip of, and those count as errors: {names}."]


def _find_present_outputs(targets: Targets) -> set[int]:
    if targets.target_type == "regression":
        return set()
    return set((targets.values if targets.target_type == "multiclass" else np.nonzero(targets.values)[1]).tolist())
