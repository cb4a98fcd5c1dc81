"""Hierarchical credit: the fraction of the true class's path from the root that the predicted class's path shares."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mirex_submit.datatypes.features import Floats

Ancestors = Mapping[str, Sequence[str]]


def build_credit_matrix(class_names: Sequence[str], ancestors: Ancestors) -> Floats:
    """Return the (true class, predicted class) credit, from 0 to 1. A class missing from `ancestors` is a root.

    A class that is also another's ancestor is one node, unless it is listed under a parent of its own name.
    """
    class_indices_by_node = defaultdict(list)
    for class_index, name in enumerate(class_names):
        class_ancestors = ancestors.get(name, ())
        is_separate_leaf = name in class_ancestors
        for node in {(name, is_separate_leaf), *((ancestor, False) for ancestor in class_ancestors)}:
            class_indices_by_node[node].append(class_index)
    shared_node_counts = np.zeros((len(class_names), len(class_names)))
    for class_indices in class_indices_by_node.values():
        shared_node_counts[np.ix_(class_indices, class_indices)] += 1
    credit: Floats = shared_node_counts / shared_node_counts.diagonal()[:, None]
    return credit
