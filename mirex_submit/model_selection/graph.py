"""Undirected graphs over clips, given as (pair_count, 2) arrays of clip indices."""

from typing import Any

import numpy as np

from mirex_submit.datatypes.features import Ints

NO_PAIRS: Ints = np.empty((0, 2), np.int64)


def label_components(pairs: Ints, node_count: int) -> Ints:
    """Return each node's connected component, numbered from 0 in the order of the components' first nodes."""
    if not len(pairs):
        return np.arange(node_count)
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(_build_adjacency_matrix(pairs, node_count), directed=False)[1], np.int64)


def reduce_to_spanning_forest(pairs: Ints, node_count: int) -> Ints:
    """Return a minimal subset of `pairs` with the same components, sorted, with the lower index first."""
    if not len(pairs):
        return NO_PAIRS
    from scipy.sparse.csgraph import minimum_spanning_tree

    forest = minimum_spanning_tree(_build_adjacency_matrix(pairs, node_count))
    return np.unique(np.sort(np.column_stack(forest.nonzero()), axis=1), axis=0).astype(np.int64)


def merge_small_components(pairs: Ints, sizes: Ints, max_size: float) -> Ints:
    """Return a representative per node, after applying in order the pairs whose union stays within `max_size`.

    A node of size 0 can always be merged, since that enlarges nothing.
    """
    if not len(pairs):
        return np.arange(len(sizes))
    from scipy.cluster.hierarchy import DisjointSet

    components, component_sizes = DisjointSet(range(len(sizes))), sizes.tolist()
    for pair in pairs.tolist():
        first, second = (components[node] for node in pair)
        size = component_sizes[first] + component_sizes[second]
        if size <= max(max_size, component_sizes[first], component_sizes[second]) and components.merge(first, second):
            component_sizes[components[first]] = size
    return np.array([components[node] for node in range(len(sizes))])


def _build_adjacency_matrix(pairs: Ints, node_count: int) -> Any:
    from scipy.sparse import csr_matrix

    return csr_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), (node_count, node_count))
