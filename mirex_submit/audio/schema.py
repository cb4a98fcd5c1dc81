"""The blocks of each audio feature set, and their columns. See docs/descriptors.md and docs/views.md.

Importing this module does not import numba.
"""

from functools import cache
from itertools import combinations_with_replacement, pairwise
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from mirex_submit.datatypes.added_views import ADDED_VIEW_SETS, ADDED_VIEWS
from mirex_submit.datatypes.features import FINGERPRINT, FINGERPRINT_SIZE, get_feature_set

if TYPE_CHECKING:
    from mirex_submit.audio.views.base import View

VERSION = 1  # of the values; saved models and the cache depend on it
GAUSSIAN = "gaussian/mfcc"

# d1 and d2 are the absolute first and second differences.
STATISTICS = ("mean", "var", "min", "max", "d1_mean", "d1_var", "d2_mean", "d2_var")
BARK_EDGES_HZ = (
    *(0, 50, 100, 150, 200, 300, 400, 510, 630, 770, 920, 1080, 1270),
    *(1480, 1720, 2000, 2320, 2700, 3150, 3700, 4400, 5300, 6400, 7700, 9500),
)
BEAT_EDGES_HZ = (20, 150, 400, 3200, 7000)
_MFCC_NAMES = tuple(f"c{index}" for index in range(13))


class Descriptor(NamedTuple):
    name: str
    unit: str
    parts: tuple[str, ...] = ()  # the names of its components, if it has several
    is_series: bool = True  # one value per frame or beat, reduced to STATISTICS; otherwise one per segment

    @property
    def columns(self) -> tuple[str, ...]:
        names = tuple(f"{self.name}.{part}" for part in self.parts) or (self.name,)
        return tuple(f"{name}.{statistic}" for name in names for statistic in STATISTICS) if self.is_series else names


def _format_band_names(edges_hz: tuple[int, ...]) -> tuple[str, ...]:
    return (*(f"{low}-{high}Hz" for low, high in pairwise(edges_hz)), f"above-{edges_hz[-1]}Hz")


TABLE1 = {
    "table1/bark": (
        Descriptor("bark_bands", "power", _format_band_names(BARK_EDGES_HZ)),
        Descriptor("bark_spread", "bands²"),
        Descriptor("bark_skewness", "ratio"),
        Descriptor("bark_kurtosis", "ratio"),
        Descriptor("spectral_crest", "ratio"),
    ),
    "table1/mfcc": (Descriptor("mfcc", "dB", _MFCC_NAMES),),
    "table1/energy": (
        Descriptor("spectral_energy", "power"),
        Descriptor("hfc", "power·Hz"),
        Descriptor("spectral_decrease", "power/Hz"),
        Descriptor("spectral_flux", "amplitude"),
    ),
    "table1/shape": (
        Descriptor("spectral_spread", "Hz²"),
        Descriptor("spectral_skewness", "ratio"),
        Descriptor("spectral_kurtosis", "ratio"),
        Descriptor("spectral_rolloff", "Hz"),
        Descriptor("strong_peak", "amplitude/decade"),
        Descriptor("zero_crossing_rate", "1/sample"),
    ),
    "table1/roughness": (Descriptor("spectral_complexity", "peaks"), Descriptor("dissonance", "0 to 1")),
    "table1/pitch": (
        Descriptor("pitch", "Hz"),
        Descriptor("pitch_confidence", "0 to 1"),
        Descriptor("pitch_salience", "0 to 1"),
    ),
    "table1/sfx": (
        Descriptor("inharmonicity", "ratio"),
        Descriptor("odd_to_even", "ratio"),
        Descriptor("tristimulus", "0 to 1", ("first", "second", "third")),
        Descriptor("pitch_centroid", "0 to 1", is_series=False),
    ),
    "table1/rhythm": (
        Descriptor("bpm", "1/min", is_series=False),
        Descriptor("onset_rate", "1/s", is_series=False),
        Descriptor("beats_loudness", "power"),
        Descriptor("beats_loudness_share", "0 to 1", _format_band_names(BEAT_EDGES_HZ)),
    ),
    "table1/tonal": (
        Descriptor("tuning_frequency", "Hz", is_series=False),
        Descriptor("key_strength", "correlation", is_series=False),
        Descriptor("chords_strength", "correlation"),
    ),
}

# Each view's "module:function" in audio/views, which declares its columns, and its description.
# Saved models depend on the blocks of a released feature set, so a new view goes in ADDED_VIEWS.
_VIEWS = {
    "views/levels": ("timbre:extract_levels", "percentiles of 20 mel bands"),
    "views/cepstrum": ("timbre:extract_cepstrum", "mean, deviation and rate of change of 40 cepstral coefficients"),
    "views/timbre": ("timbre:extract_timbre", "covariance of 20 cepstral coefficients"),
    "views/timbre_change": ("timbre:extract_timbre_change", "covariance of cepstral changes over 140 ms"),
    "views/rise_and_fall": (
        "timbre:extract_rectified_delta_covariance",
        "covariance of the rises and falls of 10 bands",
    ),
    "views/onset_timbre": ("timbre:extract_onset_timbre", "spectral shape of the onsets"),
    "views/changes": ("timbre:extract_level_change_moments", "moments of level changes over 23 to 740 ms"),
    "views/dynamics": ("timbre:extract_dynamics", "percentiles of the level, its changes and the crest factor"),
    "views/ripples": ("modulation:extract_spectrotemporal_modulation", "spectro-temporal modulation spectrum"),
    "views/modulation": ("modulation:extract_modulation", "amplitude modulation of 5 bands from 0.3 to 14 Hz"),
    "views/contrast": ("texture:extract_contrast", "spectral contrast in 12 bands"),
    "views/contrast_links": ("texture:extract_contrast_covariance", "covariance of spectral contrast and level"),
    "views/steadiness_links": ("texture:extract_stability_covariance", "covariance of partial stability and growth"),
    "views/glide": ("texture:extract_glide", "rate of frequency change of the partials"),
    "views/glide_links": ("texture:extract_glide_covariance", "covariance of glide, partial stability and level"),
    "views/wavering": ("texture:extract_vibrato_spectra", "modulation spectra of glide and stability, as in vibrato"),
    "views/tempo": ("rhythm:extract_tempo", "onset autocorrelation at lags from 0.09 to 2.9 s"),
    "views/pulse": ("rhythm:extract_pulse", "range of the onset autocorrelation per octave of lags"),
    "views/rhythm_scale": ("rhythm:extract_rhythm_scale", "tempo-invariant scale transform of the rhythm"),
    "views/metre": ("rhythm:extract_meter", "onset correlations at fractions and multiples of the beat"),
    "views/gaps": ("rhythm:extract_inter_onset_intervals", "histograms of inter-onset intervals and their ratios"),
    "views/chords": ("harmony:extract_chords", "proportions of 14 chord types"),
    "views/trichords": ("harmony:extract_trichords", "third moments of all sets of three pitch classes"),
    "views/progressions": ("harmony:extract_progressions", "transitions between triads, by root interval"),
    "views/harmonic_motion": ("harmony:extract_harmonic_motion", "chroma autocorrelation by lag and interval"),
    "views/scale_degrees": ("harmony:extract_scale_degrees", "mean and covariance of the scale degrees"),
    "views/mode": ("harmony:extract_mode", "key profile correlations, relative to the tonic"),
    "views/voices": ("harmony:extract_voices", "harmonic and melodic intervals of the bass and treble"),
    "views/voicing": ("melody:extract_voicing", "intervals above the notes of each octave"),
    "views/intervals": ("melody:extract_intervals", "intervals between successive and simultaneous notes"),
    "views/registers": ("melody:extract_registers", "covariance of half-octave bands"),
    "views/lead": ("melody:extract_predominant_pitch", "histograms of the predominant pitch and its steps"),
    "views/repetition": ("repetition:extract_repetition", "self-similarity of notes, chroma and levels"),
    "views/part_repetition": ("repetition:extract_part_repetition", "self-similarity of registers, onsets and timbre"),
}

# The length-invariant views, which `fusion` reads. The omitted views cost CPU time and add no accuracy to this set.
_OMITTED_VIEWS = ("views/chords", "views/intervals", "views/lead", "views/repetition")
_VIEWS2 = {
    **{f"{name}2": entry for name, entry in _VIEWS.items() if name not in _OMITTED_VIEWS},
    "views/spectral_shape": ("loudness:extract_spectral_shape", "loudness, centroid, spread, flatness and flux"),
    "views/flux": ("loudness:extract_flux", "percentiles of the spectral flux in 10 bands"),
    "views/power": ("loudness:extract_power", "variation of the power, the high-frequency content and the flux"),
    "views/sustain": ("loudness:extract_sustain", "sustained and transient loudness in 20 bands"),
    "views/note_levels": ("melody:extract_note_levels", "level and rate of change of the notes, by pitch"),
    "views/strongest_note": ("melody:extract_strongest_note", "pitch, steps and salience of the strongest note"),
    "views/drift": ("repetition:extract_drift", "change of levels, notes and onsets over 0.4 to 5 s"),
}
_ALL_VIEWS = _VIEWS | _VIEWS2 | ADDED_VIEWS

FEATURE_SETS = {
    "table1": tuple(TABLE1),
    "gaussian": (GAUSSIAN,),
    "views": tuple(_VIEWS),
    "views2": tuple(_VIEWS2),
    **ADDED_VIEW_SETS,
}
BLOCK_DESCRIPTIONS = {
    **{name: ", ".join(item.name.replace("_", " ") for item in descriptors) for name, descriptors in TABLE1.items()},
    GAUSSIAN: "mean and covariance of 13 MFCCs",
    **{name: description for name, (_, description) in _ALL_VIEWS.items()},
}


def get_block_names(feature_set: str) -> tuple[str, ...]:
    """Return the block names of one of FEATURE_SETS, or () for any other `feature_set`."""
    return FEATURE_SETS.get(feature_set, ())


@cache
def load_view(block_name: str) -> "View":
    """Import and return the view of a block such as "views/tempo"."""
    view: View = resolve_name(f"mirex_submit.audio.views.{_ALL_VIEWS[block_name][0]}")
    return view


def get_column_names(block_name: str) -> tuple[str, ...]:
    """Return the name of each column of a block."""
    if get_feature_set(block_name) == "views":
        return tuple(f"{block_name.removeprefix('views/')}.{name}" for name in load_view(block_name).column_names)
    if block_name == GAUSSIAN:
        pairs = combinations_with_replacement(_MFCC_NAMES, 2)
        return (*(f"mfcc_mean.{name}" for name in _MFCC_NAMES), *(f"mfcc_cov.{row}.{column}" for row, column in pairs))
    if block_name == FINGERPRINT:
        return tuple(f"fingerprint.{index}" for index in range(FINGERPRINT_SIZE))
    return tuple(column for descriptor in TABLE1[block_name] for column in descriptor.columns)
