"""Stratified sampling that divides no group: folds, and the nested subsets of a learning curve.

A stratum is a class, a tag, or a quantile interval of a regression target.
"""

from itertools import pairwise
from operator import mul

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.targets import Targets

_MAX_QUANTILE_COUNT = 10
_MIN_CLIPS_PER_QUANTILE = 10


def assign_folds(targets: Targets | Ints, groups: Ints, fold_count: int, *, seed: int, repeat_index: int = 0) -> Ints:
    """Return each clip's fold, from 0 to `fold_count - 1`. An array of `targets` holds class indices.

    This is iterative stratification over groups: each goes to the fold that has the smallest fraction of its strata so
    far. Large groups and groups with a rare tag go first, while the others can still restore the balance.
    """
    if not isinstance(targets, Targets):
        targets = Targets("multiclass", (), targets)
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(repeat_index,) if repeat_index else ()))
    _, group_indices, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)
    offsets, strata, fractions = _compute_stratum_fractions(targets, group_indices)
    priorities = group_sizes if targets.target_type == "multiclass" else np.maximum.reduceat(fractions, offsets[:-1])
    if repeat_index:  # otherwise groups of distinct sizes would get the same folds in every repeat
        priorities = priorities * rng.uniform(0.5, 1, len(priorities))

    # Python lists, since a numpy call per group would take several times as long.
    bounds, stratum_list, fraction_list = list(pairwise(offsets.tolist())), strata.tolist(), fractions.tolist()
    fold_fractions = [[0.0] * (int(strata.max()) + 1) for _ in range(fold_count)]
    fold_sizes, sizes = [0] * fold_count, group_sizes.tolist()
    group_folds = np.empty(len(sizes), np.int64)
    for group in np.lexsort((rng.random(len(sizes)), -priorities)).tolist():
        start, stop = bounds[group]
        group_strata, group_fractions = stratum_list[start:stop], fraction_list[start:stop]
        costs = [sum(map(mul, map(fold.__getitem__, group_strata), group_fractions)) for fold in fold_fractions]
        max_cost = min(costs) * (1 + 1e-9)  # a tie up to rounding goes to the smallest fold
        best_fold = min((fold for fold, cost in enumerate(costs) if cost <= max_cost), key=fold_sizes.__getitem__)
        for stratum, fraction in zip(group_strata, group_fractions, strict=True):
            fold_fractions[best_fold][stratum] += fraction
        fold_sizes[best_fold] += sizes[group]
        group_folds[group] = best_fold
    return group_folds[group_indices]


def subsample_groups(targets: Targets, groups: Ints, indices: Ints, fraction: float, *, seed: int) -> Ints:
    """Return whole groups with about `fraction` of `indices`, stratified. `targets` and `groups` cover all clips.

    Under one seed, the result for a smaller fraction is a subset of that for a larger one. Every class and tag keeps at
    least one group, so a very small fraction is exceeded.
    """
    _, group_indices, group_sizes = np.unique(groups[indices], return_inverse=True, return_counts=True)
    offsets, strata, fractions = _compute_stratum_fractions(targets.take(indices), group_indices)
    entry_groups = np.repeat(np.arange(len(group_sizes)), np.diff(offsets))
    main_strata = strata[np.lexsort((-fractions, entry_groups))[offsets[:-1]]]
    order = np.random.default_rng(seed).permutation(len(group_sizes))
    min_fractions = np.empty(len(group_sizes))  # the smallest `fraction` that includes each group
    for stratum in np.unique(main_strata):
        members = order[main_strata[order] == stratum]
        sizes = group_sizes[members]
        min_fractions[members] = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    entry_order = np.argsort(min_fractions[entry_groups], kind="stable")
    min_fractions[entry_groups[entry_order[np.unique(strata[entry_order], return_index=True)[1]]]] = 0
    return indices[min_fractions[group_indices] <= fraction]


def _compute_stratum_fractions(targets: Targets, group_indices: Ints) -> tuple[Ints, Ints, Floats]:
    """Return the fraction of each stratum's clips that each group has, as CSR (offsets, strata, fractions)."""
    clip_indices, strata = _assign_strata(targets)
    stratum_sizes = np.bincount(strata)
    keys, counts = np.unique(group_indices[clip_indices] * len(stratum_sizes) + strata, return_counts=True)
    entry_groups, entry_strata = np.divmod(keys, len(stratum_sizes))
    return np.append(0, np.cumsum(np.bincount(entry_groups))), entry_strata, counts / stratum_sizes[entry_strata]


def _assign_strata(targets: Targets) -> tuple[Ints, Ints]:
    """Return (clip indices, stratum indices) of all memberships. Every clip has at least one."""
    clip_indices = np.arange(len(targets))
    if targets.target_type == "multiclass":
        return clip_indices, targets.values
    if targets.target_type == "multilabel":
        # A last stratum of all clips balances the fold sizes, and covers the clips without a tag.
        rows, columns = np.nonzero(np.column_stack([targets.values, np.ones(len(targets), bool)]))
        return rows, columns
    quantile_count = min(max(len(targets) // _MIN_CLIPS_PER_QUANTILE, 1), _MAX_QUANTILE_COUNT)
    strata = [
        index * quantile_count + np.searchsorted(np.sort(column), column) * quantile_count // len(column)
        for index, column in enumerate(targets.values.T)
    ]
    return np.tile(clip_indices, len(strata)), np.concatenate(strata)
