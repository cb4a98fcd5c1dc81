"""Fourier transforms of many frames at once. Every array is float32 with one *column* per frame.

Table 1 needs five transforms of every frame. With scipy.fft, those alone cost about as much as Table 1 does here.
Frames are processed in tiles that fit the CPU cache, one frame per SIMD lane. A tile's left half is the real part and
its right half the imaginary part of one complex transform, so two real frames share a lane.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit

_LANE_COUNT = 32
_TILE_WIDTH = 2 * _LANE_COUNT
_TRANSPOSE_STRIDE = _TILE_WIDTH + 16  # a power-of-2 stride would map all rows to a few cache sets
_CACHE_LINE_BYTES = 64


def compute_stft_magnitudes(samples: Floats, window: Floats, *, bin_count: int, floor: float) -> Floats:
    """Return the magnitudes (len(window) / 2 + 1, frames) of frames with 50% overlap.

    `len(window)` must be a power of 2. Magnitudes are at least `floor`, and rows from `bin_count` on equal `floor`.
    """
    fft_size, hop_length = len(window), len(window) // 2
    output = np.empty((hop_length + 1, len(samples) // hop_length - 1), np.float32)
    output[bin_count:] = floor
    plan, workspace = _build_plan(fft_size), _allocate_workspace(fft_size)
    for first_frame, width in _iterate_tiles(output):
        _load_frames(samples[first_frame * hop_length : (first_frame + width + 1) * hop_length], window, workspace)
        transformed = _transform_tile(workspace, plan.twiddles)
        _store_magnitudes(transformed, plan.output_rows, np.float32(floor), output[:bin_count], first_frame, width)
    return output


def compute_column_spectra(columns: Floats, fft_size: int) -> Floats:
    """Return the magnitude spectrum (fft_size / 2 + 1, frames) of each column, zero-padded to `fft_size`."""
    output = np.empty((fft_size // 2 + 1, columns.shape[1]), np.float32)
    plan, workspace = _build_plan(fft_size), _allocate_workspace(fft_size)
    for first_frame, width in _iterate_tiles(output):
        _load_columns(columns, first_frame, width, workspace[0])
        transformed = _transform_tile(workspace, plan.twiddles)
        _store_magnitudes(transformed, plan.output_rows, np.float32(0), output, first_frame, width)
    return output


def compute_autocorrelations_from_spectra(magnitudes: Floats, weights: Floats, lag_count: int) -> Floats:
    """Return the circular autocorrelations (lags, frames) whose power spectra are `weights` × `magnitudes`²."""
    fft_size = 2 * (len(magnitudes) - 1)
    output = np.empty((lag_count, magnitudes.shape[1]), np.float32)
    plan, workspace = _build_plan(fft_size), _allocate_workspace(fft_size)
    scaled_weights = weights / np.float32(fft_size)
    for first_frame, width in _iterate_tiles(output):
        _load_powers(magnitudes, scaled_weights, first_frame, width, workspace[0])
        _store_rows(_transform_tile(workspace, plan.twiddles), plan.output_rows, output, first_frame, width)
    return output


def compute_column_autocorrelations(columns: Floats, fft_size: int, lag_count: int) -> Floats:
    """Return the autocorrelation (lags, frames) of each column, zero-padded to `fft_size`."""
    output = np.empty((lag_count, columns.shape[1]), np.float32)
    plan, workspace = _build_plan(fft_size), _allocate_workspace(fft_size)
    spectra, scale = (
        np.empty((fft_size // 2 + 1, _TILE_WIDTH), np.float32),
        np.full(fft_size // 2 + 1, 1 / fft_size, np.float32),
    )
    for first_frame, width in _iterate_tiles(output):
        _load_columns(columns, first_frame, width, workspace[0])
        transformed = _transform_tile(workspace, plan.twiddles)
        _store_magnitudes(transformed, plan.output_rows, np.float32(0), spectra, 0, _TILE_WIDTH)
        _load_powers(spectra, scale, 0, _TILE_WIDTH, workspace[0])
        _store_rows(_transform_tile(workspace, plan.twiddles), plan.output_rows, output, first_frame, width)
    return output


class _Plan(NamedTuple):
    twiddles: Floats  # (fft_size, 2): the real and imaginary parts of the roots of unity
    output_rows: Ints  # (fft_size,): the row of the transform's output that holds each frequency bin


@cache
def _build_plan(fft_size: int) -> _Plan:
    radix4_count, radix2_count = divmod(fft_size.bit_length() - 1, 2)
    roots = np.exp(-2j * np.pi * np.arange(fft_size) / fft_size).astype(np.complex64)
    digit_reversal = np.arange(fft_size).reshape([4] * radix4_count + [2] * radix2_count).T.ravel()
    return _Plan(roots.view(np.float32).reshape(fft_size, 2), digit_reversal)


def _allocate_workspace(fft_size: int) -> Floats:
    """Return two tiles (2, fft_size, _TILE_WIDTH), aligned so that no SIMD vector spans two cache lines."""
    value_count = 2 * fft_size * _TILE_WIDTH
    memory = np.empty(value_count + _CACHE_LINE_BYTES, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES // memory.itemsize
    return memory[start : start + value_count].reshape(2, fft_size, _TILE_WIDTH)


def _iterate_tiles(output: Floats) -> Iterator[tuple[int, int]]:
    """Yield the index of the first frame and the frame count of each tile of `output`."""
    frame_count = output.shape[1]
    return ((start, min(_TILE_WIDTH, frame_count - start)) for start in range(0, frame_count, _TILE_WIDTH))


# Indices are cast to unsigned where numba's handling of negative indices would prevent vectorization.


@jit
def _transform_tile(workspace: Floats, twiddles: Floats) -> Floats:
    """Apply Pease's constant-geometry FFT along axis 0 of `workspace[0]`, and return the tile with the result."""
    source: Floats = workspace[0]
    target: Floats = workspace[1]
    fft_size = len(source)
    quarter, span = fft_size // 4, 1
    while span <= quarter:
        radix4 = target.reshape(quarter, 4 * _TILE_WIDTH)
        for row in range(quarter):
            exponent = row & -span
            cos1, sin1 = twiddles[exponent, 0], twiddles[exponent, 1]
            cos2, sin2 = twiddles[2 * exponent, 0], twiddles[2 * exponent, 1]
            cos3, sin3 = twiddles[3 * exponent, 0], twiddles[3 * exponent, 1]
            a, b, c, d = row, row + quarter, row + 2 * quarter, row + 3 * quarter
            for re in range(_LANE_COUNT):
                im = re + _LANE_COUNT
                sum_ac_re, sum_ac_im = source[a, re] + source[c, re], source[a, im] + source[c, im]
                diff_ac_re, diff_ac_im = source[a, re] - source[c, re], source[a, im] - source[c, im]
                sum_bd_re, sum_bd_im = source[b, re] + source[d, re], source[b, im] + source[d, im]
                diff_bd_re, diff_bd_im = source[b, re] - source[d, re], source[b, im] - source[d, im]
                radix4[row, re], radix4[row, im] = sum_ac_re + sum_bd_re, sum_ac_im + sum_bd_im
                x, y = diff_ac_re + diff_bd_im, diff_ac_im - diff_bd_re
                radix4[row, _TILE_WIDTH + re], radix4[row, _TILE_WIDTH + im] = x * cos1 - y * sin1, x * sin1 + y * cos1
                x, y = sum_ac_re - sum_bd_re, sum_ac_im - sum_bd_im
                radix4[row, 2 * _TILE_WIDTH + re] = x * cos2 - y * sin2
                radix4[row, 2 * _TILE_WIDTH + im] = x * sin2 + y * cos2
                x, y = diff_ac_re - diff_bd_im, diff_ac_im + diff_bd_re
                radix4[row, 3 * _TILE_WIDTH + re] = x * cos3 - y * sin3
                radix4[row, 3 * _TILE_WIDTH + im] = x * sin3 + y * cos3
        source, target = target, source
        span *= 4
    if span == fft_size:
        return source
    radix2 = target.reshape(fft_size // 2, 2 * _TILE_WIDTH)
    for row in range(fft_size // 2):
        for column in range(source.shape[1]):
            x, y = source[row, column], source[row + fft_size // 2, column]
            radix2[row, column], radix2[row, _TILE_WIDTH + column] = x + y, x - y
    return target


@jit
def _load_frames(samples: Floats, window: Floats, workspace: Floats) -> None:
    """Fill `workspace[0]` with windowed frames. Each sample is transposed once, although two frames contain it."""
    hop_length = len(window) // 2
    hop_count = len(samples) // hop_length
    tile = workspace[0]
    transposed = workspace[1].reshape(-1)[: hop_length * _TRANSPOSE_STRIDE].reshape(hop_length, _TRANSPOSE_STRIDE)
    for column in range(hop_count):
        for row in range(hop_length):
            transposed[row, column] = samples[np.uint64(column * hop_length + row)]
    for row in range(hop_length):
        for column in range(hop_count, _TILE_WIDTH + 1):
            transposed[row, np.uint64(column)] = 0
        first_half_weight, second_half_weight = window[row], window[hop_length + row]
        for column in range(tile.shape[1]):
            tile[row, column] = first_half_weight * transposed[row, column]
        for column in range(tile.shape[1]):
            tile[hop_length + row, column] = second_half_weight * transposed[row, column + 1]


@jit
def _load_columns(columns: Floats, first_frame: int, width: int, tile: Floats) -> None:
    for row in range(len(tile)):
        copy_count = width if row < len(columns) else 0
        for column in range(copy_count):
            tile[row, column] = columns[row, np.uint64(first_frame + column)]
        for column in range(copy_count, _TILE_WIDTH):
            tile[row, np.uint64(column)] = 0


@jit
def _load_powers(magnitudes: Floats, weights: Floats, first_frame: int, width: int, tile: Floats) -> None:
    """Fill `tile` with symmetric power spectra. Their transforms are real, so its two halves do not mix."""
    for row in range(len(magnitudes)):
        weight, mirror_row = weights[row], -row % len(tile)
        for column in range(width):
            value = magnitudes[row, np.uint64(first_frame + column)]
            tile[row, column] = weight * value * value
        for column in range(width, _TILE_WIDTH):
            tile[row, np.uint64(column)] = 0
        for column in range(tile.shape[1]):
            tile[mirror_row, column] = tile[row, column]


@jit
def _store_magnitudes(
    tile: Floats, output_rows: Ints, floor: np.float32, output: Floats, first_frame: int, width: int
) -> None:
    """Separate the two real frames of each lane by conjugate symmetry, and write their magnitudes to `output`."""
    powers = np.empty(_TILE_WIDTH, np.float32)
    half = np.float32(0.5)
    for row in range(len(output)):
        positive, negative = output_rows[row], output_rows[-row]
        for re in range(_LANE_COUNT):
            im = re + _LANE_COUNT
            sum_re, sum_im = tile[positive, re] + tile[negative, re], tile[positive, im] + tile[negative, im]
            diff_re, diff_im = tile[positive, re] - tile[negative, re], tile[positive, im] - tile[negative, im]
            powers[re] = sum_re * sum_re + diff_im * diff_im
            powers[im] = diff_re * diff_re + sum_im * sum_im
        for column in range(width):
            output[row, np.uint64(first_frame + column)] = max(half * np.sqrt(powers[column]), floor)


@jit
def _store_rows(tile: Floats, output_rows: Ints, output: Floats, first_frame: int, width: int) -> None:
    for row in range(len(output)):
        source = output_rows[row]
        for column in range(width):
            output[row, np.uint64(first_frame + column)] = tile[source, column]
