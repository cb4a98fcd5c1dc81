"""Distances between rows, principal components, and chunking that bounds the size of their matrices."""

from collections.abc import Callable

import numpy as np

from mirex_submit.datatypes.features import Floats

_MAX_CHUNK_ELEMENT_COUNT = 1 << 22
_MIN_CHUNK_ROW_COUNT = 128


def compute_squared_distances(first: Floats, second: Floats) -> Floats:
    """Return (len(first), len(second)) squared Euclidean distances. For precision, the rows should be centered."""
    distances: Floats = first @ second.T
    distances *= -2
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.maximum(distances, 0, out=distances)


def map_chunks(function: Callable[[slice], Floats], row_count: int, *, column_count: int) -> Floats:
    """Concatenate `function` of slices of rows. `column_count` is the width of its largest temporary matrix."""
    step = max(_MIN_CHUNK_ROW_COUNT, _MAX_CHUNK_ELEMENT_COUNT // max(column_count, 1))
    return np.concatenate([function(slice(start, start + step)) for start in range(0, row_count, step)])


def compute_pca(centered_rows: Floats, *, max_component_count: int | None = None) -> tuple[Floats, Floats]:
    """Return the nonzero variances in descending order, and the (column_count, component_count) principal axes."""
    rows = centered_rows.astype(np.float64)
    is_wide = rows.shape[1] > len(rows)
    eigenvalues, eigenvectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    components = np.flatnonzero(eigenvalues > max(eigenvalues[-1], 1e-6) * 1e-9)[::-1][:max_component_count]
    eigenvalues, eigenvectors = eigenvalues[components], eigenvectors[:, components]
    axes = rows.T @ eigenvectors / np.sqrt(eigenvalues) if is_wide else eigenvectors
    return eigenvalues / max(len(rows) - 1, 1), axes
