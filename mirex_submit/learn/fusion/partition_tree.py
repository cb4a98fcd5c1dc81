"""A PCA tree: divides points into equally large leaves of neighbors, and finds the leaf of a new point."""

from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.distances import compute_pca


@serializable("fusion.tree")
@dataclass(frozen=True)
class PartitionTree:
    """A complete binary tree in heap order: node i has the children 2i + 1 and, above its threshold, 2i + 2."""

    axes: Floats  # (node_count, column_count)
    thresholds: Floats  # (node_count,)

    def find_leaves(self, points: Floats) -> Ints:
        nodes = np.zeros(len(points), np.int64)
        for _ in range(len(self.thresholds).bit_length()):
            nodes = 2 * nodes + 1 + (np.einsum("ij,ij->i", points, self.axes[nodes]) > self.thresholds[nodes])
        return nodes - len(self.thresholds)


def build_partition_tree(points: Floats, max_leaf_size: int) -> tuple[PartitionTree, list[Ints]]:
    """Split at the median of the first principal component, recursively. Also return the indices in each leaf."""
    leaves: list[Ints] = [np.arange(len(points))]
    axes, thresholds = [], []
    while max(map(len, leaves)) > max_leaf_size:
        parents, leaves = leaves, []
        for indices in parents:
            rows = points[indices]
            axis = compute_pca(rows - rows.mean(axis=0), max_component_count=1)[1].sum(axis=1)  # 0 for equal rows
            projections = rows @ axis
            lower, upper = np.array_split(np.argsort(projections, kind="stable"), 2)
            axes.append(axis)
            thresholds.append((projections[lower[-1]] + projections[upper[0]]) / 2)
            leaves += [np.sort(indices[lower]), np.sort(indices[upper])]
    return PartitionTree(np.reshape(axes, (-1, points.shape[1])), np.array(thresholds)), leaves
