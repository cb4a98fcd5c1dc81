"""Views of chords, chord progressions and the mode. All are invariant to transposition."""

from itertools import product

import numpy as np

from mirex_submit.audio.views.base import PERCENTILE_NAMES, Parts, define_view, format_pairs, format_product
from mirex_submit.audio.views.frame_features import NOTE_COUNT, NOTE_HOP, FrameFeatures, cache_per_segment, fold_octaves
from mirex_submit.audio.views.statistics import (
    EPSILON,
    average_frames,
    compute_matrix_log,
    compute_means,
    compute_percentiles,
    normalize_l1,
    normalize_l2,
    subtract_mean,
)
from mirex_submit.datatypes.features import Floats


def _find_normal_form(pitch_classes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the most compact rotation of `pitch_classes`, transposed to start at 0."""
    rotations = (tuple(sorted((pitch_class - root) % 12 for pitch_class in pitch_classes)) for root in pitch_classes)
    return min(rotations, key=lambda rotation: rotation[::-1])


def _build_templates(*interval_sets: tuple[int, ...]) -> Floats:
    """Return (12 · interval_sets, 12) pitch class counts: each set on each root."""
    counts = [np.bincount(intervals, minlength=12) for intervals in interval_sets]
    return np.array([np.roll(count, root) for count in counts for root in range(12)], np.float32)


_SEMITONES = np.arange(12)
_TRANSPOSED = (_SEMITONES[:, None] + _SEMITONES) % 12  # [root, interval] is a pitch class
_INTERVAL_ONE_HOT = np.eye(12, dtype=np.float32)[(_SEMITONES - _SEMITONES[:, None]).ravel() % 12]  # (144, 12)
_BASS_NOTES, _TREBLE_NOTES = slice(36), slice(48, None)  # below C4, and from C5

_CHORD_TYPES = {
    "major": (0, 4, 7),
    "minor": (0, 3, 7),
    "diminished": (0, 3, 6),
    "augmented": (0, 4, 8),
    "suspended": (0, 5, 7),
    "seventh": (0, 4, 7, 10),
    "minor_seventh": (0, 3, 7, 10),
    "major_seventh": (0, 4, 7, 11),
    "diminished_seventh": (0, 3, 6, 9),
    "half_diminished": (0, 3, 6, 10),
    "fifth": (0, 7),
    "unison": (0,),
    "major_third": (0, 4),
    "minor_third": (0, 3),
}
_CHORD_TEMPLATES = normalize_l2(_build_templates(*_CHORD_TYPES.values()).T).T
_CHORD_GROUP_SIZES = (2, 5)  # note frames

# The multisets of three pitch classes, up to transposition. The first is (0, 0, 0).
_TRICHORDS = sorted({_find_normal_form((0, *intervals)) for intervals in product(range(12), repeat=2)})
_TRICHORD_NAMES = ["-".join(map(str, trichord)) for trichord in _TRICHORDS[1:]]
_TRICHORD_INDICES = _TRANSPOSED[:, _TRICHORDS] @ (144, 12, 1)  # (roots, trichords), into a flat (12, 12, 12) array
_TRICHORD_GROUP_SIZES = {"notes": (1, 4, 24), "partials": (1, 24)}  # note frames
# The fraction of a note's amplitude that is subtracted from its harmonics, by their interval in semitones.
_HARMONIC_WEIGHTS = {12: 0.6, 19: 0.5, 24: 0.2, 28: 0.3, 31: 0.1, 34: 0.2}
_HARMONIC_MATRIX = sum(weight * np.eye(NOTE_COUNT, k=-interval) for interval, weight in _HARMONIC_WEIGHTS.items())
_HARMONIC_SUPPRESSION = (np.eye(NOTE_COUNT) - _HARMONIC_MATRIX).astype(np.float32)

# A key profile counts its scale once, its triad twice and its tonic three times.
_MAJOR_KEY, _MINOR_KEY = (0, 2, 4, 5, 7, 9, 11, 0, 4, 7, 0), (0, 2, 3, 5, 7, 8, 10, 0, 3, 7, 0)
_KEY_TEMPLATES = normalize_l2(subtract_mean(_build_templates(_MAJOR_KEY, _MINOR_KEY)).T).T
_MODES = ("major", "minor")
_MOTION_LAGS = (0, 1, 2, 3, 5, 8, 12, 20, 32, 50)  # note frames
_VOICE_LAGS = (2, 4)  # note frames


@cache_per_segment
def _get_outer_chroma(frames: FrameFeatures) -> list[Floats]:
    """Return the (12, note frames) chroma of the bass and of the treble."""
    return [normalize_l1(fold_octaves(frames.notes[register]), 1e-3) for register in (_BASS_NOTES, _TREBLE_NOTES)]


@cache_per_segment
def _get_key_correlations(frames: FrameFeatures) -> Floats:
    """Return the correlation (modes, tonics) of the mean chroma with each key profile."""
    mean_chroma = subtract_mean(compute_means(frames.chroma)[None]).T
    return (_KEY_TEMPLATES @ normalize_l2(mean_chroma, 1e-3)).reshape(2, 12)


def _apply_softmax(scores: Floats, inverse_temperature: float) -> Floats:
    """Return the softmax along axis 0. Unlike an argmax, it does not flip when a file is re-encoded."""
    return normalize_l1(np.exp(inverse_temperature * (scores - scores.max(axis=0))))


def _correlate_intervals(first: Floats, second: Floats) -> Floats:
    """Return the mean product of two (12, frames) series at each interval from `first` up to `second`."""
    return np.asarray((first @ second.T).ravel() @ _INTERVAL_ONE_HOT / first.shape[1])


@define_view(
    format_product("frames{}.{}", _CHORD_GROUP_SIZES, [*_CHORD_TYPES, *format_product("fit.{}", PERCENTILE_NAMES)])
)
def extract_chords(frames: FrameFeatures) -> Parts:
    parts = []
    for group_size in _CHORD_GROUP_SIZES:
        similarities = _CHORD_TEMPLATES @ normalize_l2(average_frames(frames.chroma, group_size))
        type_fractions = compute_means(_apply_softmax(similarities, 25)).reshape(-1, 12).sum(axis=1)
        parts += [np.sqrt(type_fractions), compute_percentiles(similarities.max(axis=0))]
    return parts


@define_view(
    format_product("notes.frames{}.{}", _TRICHORD_GROUP_SIZES["notes"], _TRICHORD_NAMES),
    format_product("partials.frames{}.{}", _TRICHORD_GROUP_SIZES["partials"], _TRICHORD_NAMES),
)
def extract_trichords(frames: FrameFeatures) -> Parts:
    fundamentals = np.maximum(_HARMONIC_SUPPRESSION @ frames.notes, 0)
    chromas = {"notes": normalize_l1(fold_octaves(fundamentals), 1e-4), "partials": frames.chroma}
    return [
        _compute_trichord_moments(average_frames(chromas[source], group_size))
        for source, group_sizes in _TRICHORD_GROUP_SIZES.items()
        for group_size in group_sizes
    ]


def _compute_trichord_moments(chroma: Floats) -> Floats:
    """Return the third moment of each trichord, summed over the roots, relative to that of a single pitch class."""
    centered = chroma - chroma.mean(axis=0)
    moments = ((centered[:, None] * centered).reshape(144, -1) @ centered.T).take(_TRICHORD_INDICES).sum(axis=0)
    return np.asarray(moments[1:] / (abs(moments[0]) + 0.1 * np.vdot(centered, centered) / 12 + EPSILON))


@define_view(
    format_product("{}.then_{}.up{}", _MODES, _MODES, range(12)),
    format_product("{}.up{}", ("major.with_major", "major.with_minor", "minor.with_minor"), range(12)),
)
def extract_progressions(frames: FrameFeatures) -> Parts:
    """Return the transitions between triads 0.56 s apart, and their co-occurrence in the segment, by root interval."""
    similarities = _CHORD_TEMPLATES[:24] @ normalize_l2(average_frames(frames.chroma, 3))
    triads = _apply_softmax(similarities, 20).reshape(2, 12, -1)
    major, minor = compute_means(triads)[..., None]
    transitions = [(first[:, :-2], second[:, 2:]) for first in triads for second in triads]
    co_occurrences = [(major, major), (major, minor), (minor, minor)]
    return [np.sqrt(_correlate_intervals(*pair)) for pair in transitions + co_occurrences]


@define_view(format_product("lag{}.up{}", _MOTION_LAGS, range(12))[1:])
def extract_harmonic_motion(frames: FrameFeatures) -> Parts:
    """Return the chroma's autocorrelation at each lag and interval, normalized by that at lag 0 and interval 0."""
    centered = frames.chroma - frames.chroma.mean(axis=0)
    frame_count = centered.shape[1]
    products = [_correlate_intervals(centered[:, : frame_count - lag], centered[:, lag:]) for lag in _MOTION_LAGS]
    return [np.concatenate(products)[1:] / (products[0][0] + EPSILON)]


@define_view(format_pairs("degree{}", range(12)), format_product("degree{}.mean", range(12)))
def extract_scale_degrees(frames: FrameFeatures) -> Parts:
    """Return the chroma's log-covariance and mean, rotated to the major tonic of the best matching diatonic scale."""
    major, minor = _get_key_correlations(frames)
    tonic_weights = _apply_softmax(major + np.roll(minor, 3), 40)
    covariance = frames.windowing.compute_covariance(np.sqrt(frames.chroma), NOTE_HOP)
    covariances = covariance[_TRANSPOSED[:, :, None], _TRANSPOSED[:, None]]
    return [
        compute_matrix_log(np.einsum("k,kij->ij", tonic_weights, covariances), 1e-3),
        tonic_weights @ compute_means(frames.chroma)[_TRANSPOSED],
    ]


@define_view(format_product("{}.{}", ("major_fit", "minor_fit", "all", "bass", "treble"), range(12)), ["majorness"])
def extract_mode(frames: FrameFeatures) -> Parts:
    correlations = _get_key_correlations(frames)
    profiles = np.vstack([correlations, *map(compute_means, (frames.chroma, *_get_outer_chroma(frames)))])
    tonic_weights = _apply_softmax(correlations.max(axis=0), 40)
    return [tonic_weights @ profiles[:, _TRANSPOSED], correlations[0].max(keepdims=True) - correlations[1].max()]


@define_view(
    format_product("{}.up{}", ("bass.all", "bass.treble", "treble.all"), range(12)),
    format_product("{}.lag{}.up{}", ("bass", "treble"), _VOICE_LAGS, range(12)),
)
def extract_voices(frames: FrameFeatures) -> Parts:
    """Return the harmonic intervals against the bass and the treble, and the melodic intervals of each."""
    bass, treble = _get_outer_chroma(frames)
    # Powers of the chroma emphasize its strongest pitch class.
    bass_squared, treble_squared = normalize_l1(bass * bass), normalize_l1(treble * treble)
    voices = normalize_l1(bass_squared * bass), normalize_l1(treble_squared * treble)
    pairs = (bass_squared, frames.chroma), (bass_squared, treble), (treble_squared, frames.chroma)
    return [
        *(_correlate_intervals(*pair) for pair in pairs),
        *(np.sqrt(_correlate_intervals(voice[:, :-lag], voice[:, lag:])) for voice in voices for lag in _VOICE_LAGS),
    ]
