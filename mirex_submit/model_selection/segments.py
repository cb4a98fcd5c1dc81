"""Segments of one recording that share no audio, from their similarity, their names and the continuity at the cuts.

Similarity is `1 - cosine distance / scale`, with the local scale of `Neighbors`: 1 for identical clips, and about 0 for
unrelated ones. No pair is certain by similarity alone, since the tracks of an album are similar too. So a cluster is
accepted only with further evidence: a naming pattern, cuts that continue each other, or a collection of such clusters.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.model_selection.embedding import MAX_DIMENSION_COUNT, find_neighbors
from mirex_submit.model_selection.graph import NO_PAIRS, label_components
from mirex_submit.model_selection.groups import encode_groups
from mirex_submit.model_selection.segment_names import generate_name_keys
from mirex_submit.model_selection.signatures import EDGE_NORM

_MIN_CLIP_COUNT = 8

# Cohesion is the mean similarity of the clips that share a name. A pattern is confirmed by its median cohesion. With
# few names, which could be styles or albums, that must be higher.
_MIN_PATTERN_COHESION, _MIN_PRECISE_PATTERN_COHESION, _MIN_PATTERN_NAME_COUNT = 0.35, 0.55, 3
_MIN_COMMON_PATTERN_COHESION, _MIN_PRECISE_COMMON_PATTERN_COHESION, _MIN_COMMON_PATTERN_NAME_COUNT = 0.1, 0.35, 20
_MIN_NAME_COHESION, _MAX_NAME_SIZE_RATIO = 0.05, 10  # in a confirmed pattern, of a name with unusually many clips
_MIN_ISOLATED_NAME_COHESION, _MIN_PRECISE_ISOLATED_NAME_COHESION = 0.7, 0.9  # of one name in any pattern

# Average linkage stops at a similarity that falls as the evidence for a collection of segments grows. Each table is
# (evidence values, linkages), interpolated linearly. Below its first value, the evidence counts for nothing.
_LINKAGE_BY_CUT_FRACTION = (0.04, 0.2), (0.8, 0.28)  # of the clips, in excess of chance
_LINKAGE_BY_MEDIAN_SIMILARITY = (0.56, 0.7, 0.8), (0.85, 0.35, 0.28)  # of the clips to their nearest neighbors
_MIN_LINKAGE_BY_MEDIAN_SIMILARITY = (0.8, 0.88), (0.28, 0.4)  # tight clusters are complete at a higher linkage
_PRECISE_LINKAGE, _MIN_PRECISE_MEDIAN_SIMILARITY = 0.62, 0.66
_LOW_DIMENSION_BIAS, _MIDI_SIMILARITY_OFFSET = 0.1, 0.08
_MIN_SIMILAR_CLUSTER_COUNT = 20  # fewer tight clusters are more likely to be classes than recordings
_CUT_BONUS = 0.1  # added to the linkage of clusters with a continuous cut

# A cut is continuous if the spectra on both sides correlate, and more than those of the clips' other ends.
_MIN_EDGE_CORRELATION, _MIN_EDGE_MARGIN = 0.5, 0.2
_MIN_CUT_FRACTION, _MIN_CUT_COUNT = 0.3, 2  # of a cluster's parts, for it to be accepted without other evidence
_CHANCE_MARGIN = 1.5

_MAX_CLASS_FRACTION = 0.75
_CHUNK_SIZE = 1 << 14


class SegmentEvidence(NamedTuple):
    """One entry per clip in every field."""

    embeddings: Floats  # of ProfileProjection
    edges: Ints  # the EDGES block; no columns for MIDI
    paths: Sequence[str]
    titles: Sequence[str]  # "" if unknown
    artists: Sequence[str | None]
    labels: Sequence[str | None]

    def take(self, indices: Ints) -> "SegmentEvidence":
        fields: list[Any] = [[values[index] for index in indices.tolist()] for values in self[2:]]
        return SegmentEvidence(self.embeddings[indices], self.edges[indices], *fields)

    def concatenate(self, other: "SegmentEvidence") -> "SegmentEvidence":
        embeddings, edges = np.vstack([self.embeddings, other.embeddings]), np.vstack([self.edges, other.edges])
        fields: list[Any] = [[*first, *second] for first, second in zip(self[2:], other[2:], strict=True)]
        return SegmentEvidence(embeddings, edges, *fields)


class SegmentPairs(NamedTuple):
    by_name: Ints  # (pair_count, 2)
    by_similarity: Ints


class _Candidates(NamedTuple):
    """Each clip with its nearest neighbors, the nearest first."""

    pairs: Ints  # (pair_count, 2)
    is_cut: Bools  # whether the second clip starts as the first one ends
    chance_counts: Floats  # the same test on the clips' starts and on their ends, averaged: it can pass only by chance

    def take(self, mask: Bools) -> "_Candidates":
        return _Candidates(self.pairs[mask], self.is_cut[mask], self.chance_counts[mask])


class _Space(NamedTuple):
    embeddings: Floats
    scales: Floats  # of `Neighbors`
    classes: Ints  # an unlabeled clip is a class of its own
    artists: Ints  # -1 if unknown
    candidates: _Candidates
    is_midi: bool


def find_segment_pairs(evidence: SegmentEvidence, known_pairs: Ints, *, high_precision: bool) -> SegmentPairs:
    """Return pairs of clips that are probably from one recording, given those that are known to be."""
    indices = np.flatnonzero(evidence.embeddings.any(axis=1))
    if len(indices) < _MIN_CLIP_COUNT:
        return SegmentPairs(NO_PAIRS, NO_PAIRS)
    components: Ints = np.unique(label_components(known_pairs, len(evidence.paths))[indices], return_inverse=True)[1]
    evidence = evidence.take(indices)
    neighbor_indices, scales = find_neighbors(evidence.embeddings)
    candidates = _test_continuity(evidence.edges, neighbor_indices)
    artists = np.where([bool(artist) for artist in evidence.artists], encode_groups(evidence.artists), -1)
    space = _Space(
        evidence.embeddings, scales, encode_groups(evidence.labels), artists, candidates, not evidence.edges.size
    )
    pairs = [NO_PAIRS]
    for keys in generate_name_keys(evidence.paths, evidence.titles):
        pairs.append(_link_by_name(encode_groups(keys), components, space, high_precision))
        components = label_components(components[pairs[-1]], components.max() + 1)[components]

    # Similarity cannot outweigh different artists, and a false link would merge all of their clips.
    is_compatible = (artists[candidates.pairs] < 0).any(axis=1) | ~_are_separate(artists, candidates.pairs)
    candidates = candidates.take(is_compatible & _are_separate(components, candidates.pairs))
    similar_pairs = _link_by_similarity(components, space._replace(candidates=candidates), high_precision)
    return SegmentPairs(indices[np.vstack(pairs)], indices[similar_pairs])


def _link_by_name(clusters: Ints, components: Ints, space: _Space, high_precision: bool) -> Ints:
    """Connect those of the `clusters` of one naming pattern whose `components` are similar to each other."""
    _, first_clips, parts = np.unique(clusters * len(clusters) + components, return_index=True, return_inverse=True)
    part_clusters, sizes = clusters[first_clips], np.bincount(clusters)
    if len(part_clusters) == len(sizes):
        return NO_PAIRS
    # The sum of the cosines between different parts is the squared norm of the cluster's sum, less those of the parts.
    part_sums = _sum_by_cluster(space.embeddings, parts)
    cluster_sums = _sum_by_cluster(part_sums, part_clusters)
    cosine_sums = np.vecdot(cluster_sums, cluster_sums) - np.bincount(part_clusters, np.vecdot(part_sums, part_sums))
    pair_counts = sizes**2 - np.bincount(part_clusters, np.bincount(parts) ** 2)
    cohesions = 1 - (1 - cosine_sums / np.maximum(pair_counts, 1)) * sizes / np.bincount(clusters, space.scales)
    is_shared = pair_counts > 0

    min_cohesion = _MIN_PRECISE_PATTERN_COHESION if high_precision else _MIN_PATTERN_COHESION
    if is_shared.sum() >= _MIN_COMMON_PATTERN_NAME_COUNT:
        min_cohesion = _MIN_PRECISE_COMMON_PATTERN_COHESION if high_precision else _MIN_COMMON_PATTERN_COHESION
    median_cohesion = np.median(cohesions[clusters[is_shared[clusters]]])
    if is_shared.sum() >= _MIN_PATTERN_NAME_COUNT and median_cohesion >= min_cohesion:
        is_accepted = (cohesions >= _MIN_NAME_COHESION) | (sizes <= _MAX_NAME_SIZE_RATIO * np.median(sizes[is_shared]))
    else:
        is_accepted = cohesions >= (
            _MIN_PRECISE_ISOLATED_NAME_COHESION if high_precision else _MIN_ISOLATED_NAME_COHESION
        )
    is_accepted &= ~_spans_class(clusters, space.classes)
    is_accepted |= _is_continuous(clusters, components, space.candidates) & (cohesions >= _MIN_PATTERN_COHESION)
    has_artist = space.artists >= 0
    artist_counts = _count_distinct(clusters[has_artist], space.artists[has_artist], len(sizes))
    return _connect_clusters(clusters, is_shared & is_accepted & (artist_counts <= 1))


def _link_by_similarity(components: Ints, space: _Space, high_precision: bool) -> Ints:
    embeddings, scales, classes, _, candidates, _ = space
    if not len(candidates.pairs):
        return NO_PAIRS
    clusters = _cluster_by_average_linkage(components, embeddings, scales, candidates, _PRECISE_LINKAGE)
    pairs = _connect_clusters(clusters, _is_continuous(clusters, components, candidates))
    cluster_count = int(np.count_nonzero(_count_distinct(clusters, components) > 1))
    min_linkage = _choose_min_linkage(space, cluster_count, high_precision)
    if min_linkage >= 1:
        return pairs
    clusters = _cluster_by_average_linkage(components, embeddings, scales, candidates, min_linkage)
    is_accepted = ~_spans_class(clusters, classes) | _is_continuous(clusters, components, candidates)
    return np.vstack([pairs, _connect_clusters(clusters, is_accepted)])


def _choose_min_linkage(space: _Space, cluster_count: int, high_precision: bool) -> float:
    """Return the linkage down to which the collection's clusters are taken as recordings, or 1 if they are not."""
    embeddings, scales, candidates = space.embeddings, space.scales, space.candidates
    clip_indices, nearest_rows = np.unique(candidates.pairs[:, 0], return_index=True)
    similarities = np.zeros(len(embeddings))
    similarities[clip_indices] = _compute_similarities(embeddings, scales, candidates.pairs[nearest_rows])
    median_similarity = float(np.median(similarities))
    cut_count, chance_count = candidates.is_cut.sum(), candidates.chance_counts.sum()
    is_significant = cut_count - chance_count > 3 * np.sqrt(cut_count + chance_count)
    linkages = [1.0]
    if is_significant:
        linkages.append(np.interp((cut_count - chance_count) / len(embeddings), *_LINKAGE_BY_CUT_FRACTION, left=1))
    # Fewer dimensions raise all similarities, and MIDI excerpts, having no timbre, are less similar than audio.
    excess_similarity = median_similarity - _LOW_DIMENSION_BIAS * (1 - embeddings.shape[1] / MAX_DIMENSION_COUNT)
    excess_similarity += _MIDI_SIMILARITY_OFFSET if space.is_midi and not high_precision else 0
    is_reportable = excess_similarity >= _MIN_PRECISE_MEDIAN_SIMILARITY
    if cluster_count >= _MIN_SIMILAR_CLUSTER_COUNT and (is_reportable or not high_precision):
        linkages.append(np.interp(excess_similarity, *_LINKAGE_BY_MEDIAN_SIMILARITY, left=1))
    lower_bound = (
        _PRECISE_LINKAGE if high_precision else np.interp(median_similarity, *_MIN_LINKAGE_BY_MEDIAN_SIMILARITY)
    )
    return float(max(min(linkages), lower_bound))


def _cluster_by_average_linkage(
    clusters: Ints, embeddings: Floats, scales: Floats, candidates: _Candidates, min_linkage: float
) -> Ints:
    """Merge `clusters` along the candidate pairs, in rounds of reciprocal nearest neighbors."""
    order = np.argsort(~candidates.is_cut, kind="stable")
    pairs, bonuses = clusters[candidates.pairs[order]], _CUT_BONUS * candidates.is_cut[order]
    while True:
        sizes = np.bincount(clusters)
        pairs = np.sort(pairs, axis=1)
        rows = np.sort(np.unique(pairs[:, 0] * len(sizes) + pairs[:, 1], return_index=True)[1])  # cuts stay first
        rows = rows[pairs[rows, 0] != pairs[rows, 1]]
        pairs, bonuses = pairs[rows], bonuses[rows]
        means = _sum_by_cluster(embeddings, clusters) * np.reciprocal(sizes[:, None], dtype=np.float32)
        linkages = _compute_similarities(means, np.bincount(clusters, scales) / sizes, pairs) + bonuses
        # A cluster's linkage to a union lies between those to its parts, so weak pairs can be dropped for good.
        order = np.argsort(-linkages)[: np.count_nonzero(linkages >= min_linkage)]
        if not len(order):
            return clusters
        best_rows = np.unique(pairs[order], return_index=True)[1] // 2
        merged = label_components(pairs[order[np.bincount(best_rows, minlength=len(order)) == 2]], len(sizes))
        rows = np.sort(order)
        clusters, pairs, bonuses = merged[clusters], merged[pairs[rows]], bonuses[rows]


def _test_continuity(edges: Ints, neighbor_indices: Ints) -> _Candidates:
    clip_count, neighbor_count = neighbor_indices.shape
    spectra = edges.reshape(clip_count, 2, -1) / np.float32(EDGE_NORM)
    # [start or end of the clip, start or end of the neighbor, pair]
    correlations = np.stack([spectra @ spectra[indices].mT for indices in neighbor_indices.T], axis=1)
    (starts, reversed_cuts), (cuts, ends) = correlations.reshape(-1, 2, 2).transpose(1, 2, 0)

    def is_high(values: Floats, *controls: Floats) -> Bools:
        return np.asarray(values >= np.maximum(np.maximum(*controls) + _MIN_EDGE_MARGIN, _MIN_EDGE_CORRELATION))

    return _Candidates(
        np.column_stack([np.arange(clip_count).repeat(neighbor_count), neighbor_indices.ravel()]),
        is_high(cuts, starts, ends),
        np.mean([is_high(values, cuts, reversed_cuts) for values in (starts, ends)], axis=0),
    )


def _is_continuous(clusters: Ints, components: Ints, candidates: _Candidates) -> Bools:
    """Return whether each cluster has enough continuous cuts between its components, in excess of chance."""
    candidates = candidates.take(
        ~_are_separate(clusters, candidates.pairs) & _are_separate(components, candidates.pairs)
    )
    component_counts = _count_distinct(clusters, components)
    # A component has at most one successor and one predecessor, whereas a note that recurs matches many.
    cuts, cluster_count = candidates.pairs[candidates.is_cut], len(component_counts)
    cut_counts = np.min(
        [_count_distinct(clusters[clips], components[clips], cluster_count) for clips in cuts.T], axis=0
    )
    chance_counts = np.bincount(clusters[candidates.pairs[:, 0]], candidates.chance_counts, cluster_count)
    excess_counts = cut_counts - _CHANCE_MARGIN * chance_counts
    return np.asarray(excess_counts >= np.maximum(_MIN_CUT_FRACTION * component_counts, _MIN_CUT_COUNT))


def _count_distinct(clusters: Ints, values: Ints, cluster_count: int = 0) -> Ints:
    """Return the count of distinct non-negative `values` in each cluster."""
    first_indices = np.unique(clusters * (values.max(initial=0) + 1) + values, return_index=True)[1]
    return np.bincount(clusters[first_indices], minlength=cluster_count)


def _spans_class(clusters: Ints, classes: Ints) -> Bools:
    """Return whether each cluster holds most of a class. Its clips are then similar because of their class."""
    class_sizes = np.bincount(classes)
    keys, counts = np.unique(clusters * len(class_sizes) + classes, return_counts=True)
    cluster_indices, class_indices = np.divmod(keys, len(class_sizes))
    is_spanning = (counts > 1) & (counts >= _MAX_CLASS_FRACTION * class_sizes[class_indices])
    return np.bincount(cluster_indices, is_spanning) > 0


def _compute_similarities(embeddings: Floats, scales: Floats, pairs: Ints) -> Floats:
    chunks = np.array_split(pairs, len(pairs) // _CHUNK_SIZE + 1)
    cosines = np.concatenate([np.vecdot(embeddings[chunk[:, 0]], embeddings[chunk[:, 1]]) for chunk in chunks])
    return np.asarray(1 - (1 - cosines) / np.sqrt(scales[pairs[:, 0]] * scales[pairs[:, 1]]))


def _sum_by_cluster(rows: Floats, clusters: Ints) -> Floats:
    from scipy.sparse import csc_matrix

    membership = csc_matrix((np.ones(len(rows), rows.dtype), clusters, np.arange(len(rows) + 1)))
    return np.asarray(membership @ rows)


def _are_separate(clusters: Ints, pairs: Ints) -> Bools:
    return np.asarray(clusters[pairs[:, 0]] != clusters[pairs[:, 1]])


def _connect_clusters(clusters: Ints, is_accepted: Bools) -> Ints:
    """Return pairs from the first clip of each accepted cluster to its other clips."""
    pairs = np.column_stack([np.unique(clusters, return_index=True)[1][clusters], np.arange(len(clusters))])
    return np.asarray(pairs[is_accepted[clusters] & (pairs[:, 0] != pairs[:, 1])])
