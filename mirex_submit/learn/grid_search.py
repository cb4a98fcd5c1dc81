"""What the hyperparameter searches share."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.splits import Split
from mirex_submit.learn.base import TrainingData
from mirex_submit.learn.sampling import subsample_indices
from mirex_submit.parallel.threads import Executor

INNER_FOLD_COUNT = 5
MAX_SEARCH_CLIP_COUNT = 3000  # the most clips that are scored at every point of a grid

Grid = Sequence[Sequence[Any]]  # the candidate values of each hyperparameter


class SearchResult(NamedTuple):
    best_values: tuple[Any, ...]
    out_of_fold_scores: Floats  # of every training clip, at `best_values`
    warnings: tuple[str, ...]


def search_grid(
    data: TrainingData,
    grid: Grid,
    score_split: Callable[[Grid, Split], Floats],
    splits: Sequence[Split],
    *,
    parallelize_first_axis: bool = False,
) -> SearchResult:
    """Select the best point on the validation clips, or else on the inner `splits`.

    `score_split` returns (*grid shape, test_count, output_count) scores, for a split of the rows of
    `data.append_validation_rows`. With `parallelize_first_axis`, each value of the first axis is a separate task.
    """

    def score_grid(grid: Grid, splits: Sequence[Split]) -> Floats:
        subgrids = [([value], *grid[1:]) for value in grid[0]] if parallelize_first_axis else [grid]
        scores = data.executor.map(lambda task: score_split(*task), list(product(subgrids, splits)))
        return np.concatenate([_join_scores([next(scores) for _ in splits], splits) for _ in subgrids])

    clip_count, warnings = len(data.targets), []
    search_splits, targets = splits, data.targets
    has_choice = any(len(values) > 1 for values in grid)
    if has_choice and data.validation:
        search_splits, targets = [data.make_validation_split()], data.validation.targets
    elif has_choice and clip_count > MAX_SEARCH_CLIP_COUNT:
        sample = subsample_indices(np.arange(clip_count), MAX_SEARCH_CLIP_COUNT, seed=data.seed)
        search_splits = [Split(split.train_indices, np.intersect1d(split.test_indices, sample)) for split in splits]
        search_splits, targets = [split for split in search_splits if len(split.test_indices)], targets.take(sample)
        warnings.append(f"grid search scored a random {len(sample)} of the {clip_count} training clips")
    scores = score_grid(grid, search_splits)
    best_indices = select_best_params(data.objective.compute_quality(scores, targets))
    best_values = tuple(values[index] for values, index in zip(grid, best_indices, strict=True))
    if search_splits is not splits:
        scores, best_indices = score_grid([[value] for value in best_values], splits), (0,) * len(grid)
    return SearchResult(best_values, scores[best_indices].astype(np.float64), tuple(warnings))


def cross_validate(score_split: Callable[[Split], Floats], splits: Sequence[Split], executor: Executor) -> Floats:
    """Return the (..., clip_count, output_count) scores of all test clips, in ascending order of their indices."""
    return _join_scores(list(executor.map(score_split, splits)), splits)


def _join_scores(split_scores: Sequence[Floats], splits: Sequence[Split]) -> Floats:
    order = np.argsort(np.concatenate([split.test_indices for split in splits]))
    return np.concatenate(split_scores, axis=-2)[..., order, :]


def select_best_params(quality: Floats) -> tuple[int, ...]:
    """Return the index of the grid's maximum. A tie goes to the point with the highest mean over its neighborhood."""
    neighborhoods = np.lib.stride_tricks.sliding_window_view(np.pad(quality, 1, mode="edge"), (3,) * quality.ndim)
    neighborhood_means = neighborhoods.reshape(quality.size, -1).mean(axis=1)
    best_index = np.lexsort((-neighborhood_means, -quality.ravel()))[0]
    return tuple(int(index) for index in np.unravel_index(best_index, quality.shape))


def expand_to_all_classes(scores: Floats, present_classes: Ints, class_count: int) -> Floats:
    """Add columns for the classes that are not in `present_classes`, with scores below each row's minimum."""
    expanded = np.repeat(scores.min(axis=1, keepdims=True) - 1, class_count, axis=1)
    expanded[:, present_classes] = scores
    return expanded
