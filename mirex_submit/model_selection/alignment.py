"""Clips that share audio or notes at any offset, by aligning their sequences of codes.

Sorting all codes puts similar ones next to each other. Each such neighbor proposes two clips and an offset, which is
verified by the bit error rate over their overlap. Each of several sorts starts from another bit.
"""

from collections.abc import Iterator

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints, RaggedArray
from mirex_submit.model_selection.graph import NO_PAIRS, label_components, reduce_to_spanning_forest
from mirex_submit.model_selection.signatures import CODE_BIT_COUNT

_ROTATIONS = (0, 8, 16, 24)  # bits
_MAX_SEED_ERROR_COUNT = 4  # bits in which the two neighboring codes differ
_PROBE_DISTANCE, _MAX_PROBE_ERROR_COUNT = 5, 9  # a quick test of the codes this far before or after them
_VERIFICATION_OFFSETS = np.arange(-48, 49)  # in codes: 9 s
_MAX_BIT_ERROR_RATE = 0.25
_MIN_SIGNIFICANCE = 1.45  # (0.5 - bit error rate) * sqrt(code count)
_CHUNK_SIZE = 1 << 20
_VERIFICATION_CHUNK_SIZE = 1 << 13


def find_aligned_pairs(codes: RaggedArray) -> Ints:
    """Return (pair_count, 2) clip indices that connect the clips with a common passage."""
    values, clip_count = codes.values[:, 0], len(codes.offsets) - 1
    pairs, components = NO_PAIRS, label_components(NO_PAIRS, clip_count)
    for rotation in _ROTATIONS:
        keys = _sort_codes(values, rotation)
        for start in range(0, len(keys) - 1, _CHUNK_SIZE):
            chunk = keys[start : start + _CHUNK_SIZE + 1]
            candidates = _propose_alignments(codes, codes, chunk[:-1], chunk[1:])
            candidates = candidates[components[candidates[:, 0]] != components[candidates[:, 1]]]
            if len(matches := _verify_alignments(codes, codes, candidates)):
                pairs = reduce_to_spanning_forest(np.vstack([pairs, matches]), clip_count)
                components = label_components(pairs, clip_count)
    return pairs


def match_aligned_clips(query_codes: RaggedArray, reference_codes: RaggedArray) -> dict[int, int]:
    """Return, for each query clip that has a passage in common with reference clips, the index of one of them."""
    matches = np.full(len(query_codes.offsets) - 1, -1)
    for rotation in _ROTATIONS:
        for query_keys, reference_keys in _pair_nearest_keys(query_codes, reference_codes, rotation):
            candidates = _propose_alignments(query_codes, reference_codes, query_keys, reference_keys)
            pairs = _verify_alignments(query_codes, reference_codes, candidates[matches[candidates[:, 0]] < 0])
            matches[pairs[:, 0]] = pairs[:, 1]
    return {index: match for index, match in enumerate(matches.tolist()) if match >= 0}


def _rotate_bits(values: Ints, rotation: int) -> Ints:
    return values << rotation | values >> (CODE_BIT_COUNT - rotation) if rotation else values


def _sort_codes(values: Ints, rotation: int) -> Ints:
    """Return sorted uint64 keys: a rotated nonzero code in the high half, and its position in the low half."""
    halves = np.empty((len(values), 2), "<u4")
    halves[:, 0], halves[:, 1] = np.arange(len(values), dtype=np.uint32), _rotate_bits(values, rotation)
    keys = halves.view("<u8")[:, 0]
    keys.sort()
    return keys[len(values) - np.count_nonzero(values) :]


def _pair_nearest_keys(
    query_codes: RaggedArray, reference_codes: RaggedArray, rotation: int
) -> Iterator[tuple[Ints, Ints]]:
    """Yield chunks of query keys with the reference keys that precede them, and with those that follow them."""
    query_keys, reference_keys = (_sort_codes(codes.values[:, 0], rotation) for codes in (query_codes, reference_codes))
    for start in range(0, len(query_keys) if len(reference_keys) else 0, _CHUNK_SIZE):
        chunk = query_keys[start : start + _CHUNK_SIZE]
        positions = np.searchsorted(reference_keys, chunk)
        yield chunk, reference_keys.take(positions - 1, mode="clip")
        yield chunk, reference_keys.take(positions, mode="clip")


def _propose_alignments(first: RaggedArray, second: RaggedArray, first_keys: Ints, second_keys: Ints) -> Ints:
    """Return rows of (first clip, second clip, first position, second position), one per pair of clips and offset."""
    is_similar = np.bitwise_count((first_keys ^ second_keys) >> CODE_BIT_COUNT) <= _MAX_SEED_ERROR_COUNT
    positions = np.stack([first_keys[is_similar], second_keys[is_similar]]).astype(np.uint32).astype(np.int64)
    positions = positions[:, np.abs(positions[0] - positions[1]) > _PROBE_DISTANCE] if first is second else positions
    probe_errors = [
        np.bitwise_count(
            first.values.take(positions[0] + shift, mode="clip") ^ second.values.take(positions[1] + shift, mode="clip")
        )
        for shift in (-_PROBE_DISTANCE, _PROBE_DISTANCE)
    ]
    positions = positions[:, np.minimum(*probe_errors) <= _MAX_PROBE_ERROR_COUNT]
    first_clips = np.searchsorted(first.offsets, positions[0], side="right") - 1
    second_clips = np.searchsorted(second.offsets, positions[1], side="right") - 1
    _, indices = np.unique((positions[0] - positions[1]) * len(first.offsets) + first_clips, return_index=True)
    return np.column_stack([first_clips, second_clips, *positions])[indices]


def _verify_alignments(first: RaggedArray, second: RaggedArray, candidates: Ints) -> Ints:
    """Return the clip pairs of the candidates whose codes agree throughout the overlap around the proposed position."""
    pairs = [NO_PAIRS]
    for start in range(0, len(candidates), _VERIFICATION_CHUNK_SIZE):
        chunk = candidates[start : start + _VERIFICATION_CHUNK_SIZE]
        error_rates, code_counts = _compute_bit_error_rates(first, second, chunk)
        is_significant = (0.5 - error_rates) * np.sqrt(code_counts) >= _MIN_SIGNIFICANCE
        pairs.append(chunk[is_significant & (error_rates <= _MAX_BIT_ERROR_RATE), :2])
    return np.vstack(pairs)


def _compute_bit_error_rates(first: RaggedArray, second: RaggedArray, candidates: Ints) -> tuple[Floats, Ints]:
    """Return each candidate's bit error rate, and the count of the codes that were compared."""
    first_windows = _gather_windows(first, candidates[:, 0], candidates[:, 2])
    second_windows = _gather_windows(second, candidates[:, 1], candidates[:, 3])
    is_compared = (first_windows != 0) & (second_windows != 0)
    code_counts = is_compared.sum(axis=1)
    error_counts = (np.bitwise_count(first_windows ^ second_windows) * is_compared).sum(axis=1)
    return error_counts / (CODE_BIT_COUNT * code_counts), code_counts


def _gather_windows(codes: RaggedArray, clip_indices: Ints, centers: Ints) -> Ints:
    """Return the codes around each center, with zeros outside its clip."""
    positions = centers[:, None] + _VERIFICATION_OFFSETS
    is_inside = (positions >= codes.offsets[clip_indices, None]) & (positions < codes.offsets[clip_indices + 1, None])
    return np.asarray(codes.values.take(positions, mode="clip") * is_inside)
