"""Duplicate recordings, by the cosine similarity of whole-clip fingerprints.

Small sets are compared exhaustively. Large sets are bucketed by random-hyperplane hashing and compared exactly within
each bucket, so every returned pair reaches DUPLICATE_SIMILARITY.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mirex_submit.datatypes.features import DUPLICATE_SIMILARITY, Floats, Ints
from mirex_submit.model_selection.graph import NO_PAIRS, label_components, reduce_to_spanning_forest

MAX_EXHAUSTIVE_CLIP_COUNT = 4096
REENCODED_SIMILARITY = 0.9  # a lower bound for a clip and its re-encoding, even at a very low bit rate
_MISS_PROBABILITY = 1e-4  # of hashing, for a pair at REENCODED_SIMILARITY; it is far lower for more similar pairs
_MIN_MEAN_BUCKET_SIZE = 96
_CHUNK_SIZE = 256


def find_duplicate_pairs(fingerprints: Floats) -> Ints:
    """Return (pair_count, 2) row indices that connect each set of duplicates. Rows of zeros match nothing."""
    clip_count = len(fingerprints)
    pairs, components = [NO_PAIRS], label_components(NO_PAIRS, clip_count)
    nonzero_rows = np.flatnonzero(fingerprints.any(axis=1))
    for hyperplanes in _generate_hyperplanes(len(nonzero_rows), fingerprints):
        for bucket in _hash_rows(fingerprints, nonzero_rows, hyperplanes).values():
            for start in range(0, len(bucket) - 1, _CHUNK_SIZE):
                rows, columns = bucket[start : start + _CHUNK_SIZE], bucket[start + 1 :]
                if np.ptp(components[rows]) == 0:  # keeps thousands of duplicates of one recording linear
                    columns = columns[components[columns] != components[rows[0]]]
                row_hits, column_hits = np.nonzero(fingerprints[rows] @ fingerprints[columns].T >= DUPLICATE_SIMILARITY)
                matches = np.column_stack([rows[row_hits], columns[column_hits]])
                pairs.append(matches[components[matches[:, 0]] != components[matches[:, 1]]])
                if len(pairs[-1]) > _CHUNK_SIZE:
                    pairs, components = _merge_pairs(pairs, clip_count)
        pairs, components = _merge_pairs(pairs, clip_count)
    return pairs[0]


def match_duplicates(query_fingerprints: Floats, reference_fingerprints: Floats) -> dict[int, int]:
    """Return, for each query row that has a duplicate among the reference rows, the index of one of them."""
    matches = np.full(len(query_fingerprints), -1)
    is_query, reference_rows = query_fingerprints.any(axis=1), np.flatnonzero(reference_fingerprints.any(axis=1))
    for hyperplanes in _generate_hyperplanes(min(int(is_query.sum()), len(reference_rows)), query_fingerprints):
        reference_buckets = _hash_rows(reference_fingerprints, reference_rows, hyperplanes)
        for code, rows in _hash_rows(query_fingerprints, np.flatnonzero(is_query & (matches < 0)), hyperplanes).items():
            bucket = reference_buckets.get(code, reference_rows[:0])
            for start in range(0, len(bucket), _CHUNK_SIZE):
                columns = bucket[start : start + _CHUNK_SIZE]
                similarities = query_fingerprints[rows] @ reference_fingerprints[columns].T
                is_matched = similarities.max(axis=1) >= DUPLICATE_SIMILARITY
                matches[rows[is_matched]] = columns[similarities[is_matched].argmax(axis=1)]
                rows = rows[~is_matched]
    return {row: match for row, match in enumerate(matches.tolist()) if match >= 0}


def _merge_pairs(pairs: Sequence[Ints], clip_count: int) -> tuple[list[Ints], Ints]:
    """Return the spanning forest of `pairs` as a list of one array, and each clip's component."""
    forest = reduce_to_spanning_forest(np.concatenate(pairs), clip_count)
    return [forest], label_components(forest, clip_count)


def _generate_hyperplanes(clip_count: int, fingerprints: Floats) -> Iterator[Floats]:
    """Yield (column_count, bit_count) normals, for as many hash tables as _MISS_PROBABILITY requires."""
    bit_count, table_count = 0, 1
    if clip_count > MAX_EXHAUSTIVE_CLIP_COUNT:
        bit_count = int(math.log2(clip_count / _MIN_MEAN_BUCKET_SIZE))
        collision_probability = (1 - math.acos(REENCODED_SIMILARITY) / math.pi) ** bit_count
        table_count = math.ceil(math.log(_MISS_PROBABILITY) / math.log1p(-collision_probability))
    rng = np.random.default_rng(0)
    for _ in range(table_count):
        yield rng.standard_normal((fingerprints.shape[1], bit_count)).astype(fingerprints.dtype)


def _hash_rows(fingerprints: Floats, rows: Ints, hyperplanes: Floats) -> dict[int, Ints]:
    """Return `rows` by hash code, whose bits are the signs of the projections on `hyperplanes`."""
    codes = (fingerprints @ hyperplanes > 0)[rows] @ (1 << np.arange(hyperplanes.shape[1]))
    order = np.argsort(codes, kind="stable")
    unique_codes, starts = np.unique(codes[order], return_index=True)
    return dict(zip(unique_codes.tolist(), np.split(rows[order], starts)[1:], strict=True))
