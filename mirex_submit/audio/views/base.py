"""The declaration of a view: a function of the frame features, and the names of its columns."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, combinations_with_replacement, product
from typing import NamedTuple

from mirex_submit.audio.views.frame_features import FrameFeatures
from mirex_submit.audio.views.statistics import PERCENTILES
from mirex_submit.datatypes.features import Floats

Parts = Sequence[Floats]  # flattened in row-major order and concatenated, they are a view's columns
PERCENTILE_NAMES = tuple(f"p{percentile}" for percentile in PERCENTILES)


class View(NamedTuple):
    extract: Callable[[FrameFeatures], Parts]
    column_names: tuple[str, ...]


def define_view(*column_names: Iterable[str]) -> Callable[[Callable[[FrameFeatures], Parts]], View]:
    """Return a decorator that pairs a function with its concatenated `column_names`."""
    return lambda extract: View(extract, tuple(chain(*column_names)))


def format_product(pattern: str, *axes: Iterable[object]) -> list[str]:
    """Return `pattern` formatted with each element of the Cartesian product of `axes`, in row-major order."""
    return [pattern.format(*values) for values in product(*axes)]


def format_pairs(pattern: str, *axes: Iterable[object]) -> list[str]:
    """Return the names of the upper triangle of a symmetric matrix whose rows `format_product` names."""
    return [f"{row}.{column}" for row, column in combinations_with_replacement(format_product(pattern, *axes), 2)]
