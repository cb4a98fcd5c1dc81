"""A metric in which clips of one recording are close, learned from the collection without labels.

The two halves of a clip are from one recording, so their differences estimate how a recording varies over time. That
covariance is whitened (within-class covariance normalization), which leaves what distinguishes recordings.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable

_MAX_FIT_CLIP_COUNT = 4096
_MIN_DIMENSION_COUNT, MAX_DIMENSION_COUNT = 16, 64
_MIN_SHRINKAGE = 0.2
_WHITENING_EXPONENT = 0.3  # of the principal components' variances; 0.5 would whiten them fully

NEIGHBOR_COUNT = 12
_MAX_SCALE_RANK, _MIN_SCALE = 100, 0.5
_MAX_EXHAUSTIVE_CLIP_COUNT = 6000
_CLIPS_PER_CELL, _CELLS_PER_CLIP = 500, 3  # of the inverted file index
_MAX_CELL_SIZE = 6000
_CHUNK_SIZE = 512


@serializable("recording.projection")
@dataclass(frozen=True)
class ProfileProjection:
    mean: Floats  # (column_count,)
    axes: Floats  # (column_count, dimension_count) float16

    @classmethod
    def fit(cls, profiles: Floats) -> "ProfileProjection":
        """`profiles` is the PROFILE block of at least one clip, without rows of zeros."""
        means, differences = np.hsplit(profiles[:: -(-len(profiles) // _MAX_FIT_CLIP_COUNT)].astype(np.float32), 2)
        clip_count, column_count = means.shape
        mean = means.mean(axis=0)
        variances = np.square(differences).mean(axis=0) + 0.01 * means.var(axis=0)
        scales = np.sqrt(variances + 1e-3 * variances.mean() + 1e-8)
        differences = normalize_rows(differences / scales)  # so that the most variable clips do not dominate
        shrinkage = max(_MIN_SHRINKAGE, column_count / (column_count + 2 * clip_count))
        covariance = (1 - shrinkage) * column_count / clip_count * differences.T @ differences
        covariance[np.diag_indices(column_count)] += shrinkage
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T / scales[:, None]
        whitened = normalize_rows((means - mean) @ whitening)
        eigenvalues, eigenvectors = np.linalg.eigh(whitened.T @ whitened)
        dimension_count = min(max(clip_count // 3, _MIN_DIMENSION_COUNT), MAX_DIMENSION_COUNT)
        eigenvalues = np.maximum(eigenvalues[-dimension_count:], 1e-6)
        axes = whitening @ (
            eigenvectors[:, -dimension_count:] / (eigenvalues + eigenvalues.mean()) ** _WHITENING_EXPONENT
        )
        return cls(mean, (axes / np.abs(axes).max()).astype(np.float16))

    def transform(self, profiles: Floats) -> Floats:
        """Return (clip_count, dimension_count) unit vectors, and zeros for a profile of zeros."""
        means = profiles[:, : len(self.mean)].astype(np.float32)
        return np.asarray(
            normalize_rows((means - self.mean) @ self.axes.astype(np.float32)) * means.any(axis=1, keepdims=True)
        )


class Neighbors(NamedTuple):
    indices: Ints  # (clip_count, neighbor_count), the nearest first
    scales: Floats  # (clip_count,) the cosine distance at which unrelated clips start, which varies with the density


def normalize_rows(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12))


def find_neighbors(embeddings: Floats) -> Neighbors:
    """Return the nearest neighbors among unit vectors: exactly for small sets, and otherwise within cells."""
    clip_count = len(embeddings)
    neighbor_count = min(NEIGHBOR_COUNT, clip_count - 1)
    indices = np.repeat(np.arange(clip_count)[:, None], neighbor_count, axis=1)
    scales = np.full(clip_count, _MIN_SCALE, np.float32)
    for queries, candidates in _partition_clips(embeddings):
        count = min(neighbor_count, len(candidates) - 1)
        scale_rank = min(max(clip_count // 5, NEIGHBOR_COUNT), _MAX_SCALE_RANK, len(candidates) - 1)
        for rows in np.array_split(queries, -(-len(queries) // _CHUNK_SIZE)):
            distances = 1 - embeddings[rows] @ embeddings[candidates].T
            distances[np.arange(len(rows)), np.searchsorted(candidates, rows)] = -1  # each clip sorts first
            nearest = np.argpartition(distances, scale_rank, axis=1)[:, : scale_rank + 1]
            distances = np.take_along_axis(distances, nearest, axis=1)
            order = np.argsort(distances, axis=1, kind="stable")[:, 1 : count + 1]
            indices[rows, :count] = candidates[np.take_along_axis(nearest, order, axis=1)]
            scales[rows] = np.maximum(distances[:, -1], _MIN_SCALE)
    return Neighbors(indices, scales)


def select_nearest_references(queries: Floats, references: Floats) -> Ints:
    """Return the sorted indices of enough `references` for `find_neighbors` to treat `queries` as in the whole set."""
    if len(references) <= max(_MAX_SCALE_RANK * len(queries), _CLIPS_PER_CELL):
        return np.arange(len(references))
    return np.unique([np.argpartition(references @ -query, _MAX_SCALE_RANK)[:_MAX_SCALE_RANK] for query in queries])


def _partition_clips(embeddings: Floats) -> list[tuple[Ints, Ints]]:
    """Return sorted (queries, candidates) per k-means cell. A clip is a query in one, and a candidate in several."""
    clip_indices = np.arange(len(embeddings))
    if len(embeddings) <= _MAX_EXHAUSTIVE_CLIP_COUNT:
        return [(clip_indices, clip_indices)]
    rng = np.random.default_rng(0)
    centroids = rng.choice(embeddings, len(embeddings) // _CLIPS_PER_CELL, replace=False)
    for _ in range(4):
        cells = (embeddings @ centroids.T).argmax(axis=1)
        centroids = normalize_rows(np.stack([embeddings[cells == cell].sum(axis=0) for cell in range(len(centroids))]))
    nearest_cells = np.argsort(embeddings @ -centroids.T, axis=1)[:, :_CELLS_PER_CLIP]
    partitions: list[tuple[Ints, Ints]] = []
    for cell in range(len(centroids)):
        members = np.flatnonzero((nearest_cells == cell).any(axis=1))
        for candidates in np.array_split(members, len(members) // _MAX_CELL_SIZE + 1):
            if len(queries := candidates[nearest_cells[candidates, 0] == cell]):
                partitions.append((queries, candidates))
    return partitions
