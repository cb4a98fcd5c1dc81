import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from mirex_submit.datatypes.features import DUPLICATE_SIMILARITY, FINGERPRINT_SIZE
from mirex_submit.model_selection.duplicates import (
    MAX_EXHAUSTIVE_CLIP_COUNT,
    REENCODED_SIMILARITY,
    find_duplicate_pairs,
    match_duplicates,
)
from mirex_submit.model_selection.graph import label_components


def normalize_rows(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def make_fingerprints(count, seed=0):
    return normalize_rows(np.random.default_rng(seed).standard_normal((count, FINGERPRINT_SIZE)))


def make_duplicates(originals, similarity):
    noise = make_fingerprints(len(originals), seed=1)
    noise = normalize_rows(noise - originals * (noise * originals).sum(axis=1, keepdims=True))
    return normalize_rows(similarity * originals + np.sqrt(1 - similarity**2) * noise)


def test_threshold_separates_duplicates_from_other_recordings():
    originals = make_fingerprints(2)
    above = make_duplicates(originals[:1], DUPLICATE_SIMILARITY + 0.001)
    below = make_duplicates(originals[1:], DUPLICATE_SIMILARITY - 0.001)
    assert find_duplicate_pairs(np.vstack([originals, above, below])).tolist() == [[0, 2]]
    assert match_duplicates(np.vstack([below, above]), originals) == {1: 0}


@pytest.mark.parametrize("count", [0, 1, 5])
def test_silence_matches_nothing(count):
    silent = np.zeros((count, FINGERPRINT_SIZE), np.float32)
    assert find_duplicate_pairs(silent).shape == (0, 2)
    assert match_duplicates(silent, silent) == match_duplicates(make_fingerprints(3), silent) == {}


def test_components_equal_those_of_the_full_similarity_matrix():
    fingerprints = normalize_rows(np.random.default_rng(0).standard_normal((900, 16)))
    component_count, expected = connected_components(fingerprints @ fingerprints.T >= DUPLICATE_SIMILARITY)
    assert 20 < component_count < 800
    assert label_components(find_duplicate_pairs(fingerprints), 900).tolist() == expected.tolist()


def test_hashing_finds_reencoded_duplicates():
    count = MAX_EXHAUSTIVE_CLIP_COUNT + 500
    originals = make_fingerprints(count)
    duplicates = make_duplicates(originals, REENCODED_SIMILARITY)
    pairs, matches = find_duplicate_pairs(np.vstack([originals, duplicates])), match_duplicates(duplicates, originals)
    assert set(pairs[:, 1] - pairs[:, 0]) == {count}
    assert list(matches) == list(matches.values())
    assert min(len(pairs), len(matches)) >= count - 3


def test_thousands_of_duplicates_give_one_pair_each():
    duplicates = make_duplicates(np.repeat(make_fingerprints(1, seed=5), 5000, axis=0), 0.99)
    assert len(find_duplicate_pairs(np.vstack([duplicates, make_fingerprints(100)]))) == 4999
    assert list(match_duplicates(duplicates, duplicates)) == list(range(5000))
