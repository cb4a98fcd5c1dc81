"""Tempo, onsets, and the loudness of the beats."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mirex_submit.audio.analysis import FRAME_RATE, HOP_LENGTH, SAMPLE_RATE, SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.audio.dsp.beats import detect_onsets, estimate_tempo, track_beats
from mirex_submit.audio.dsp.fft import compute_column_spectra
from mirex_submit.audio.dsp.filterbanks import apply_filterbank, build_rectangular_filterbank
from mirex_submit.audio.schema import BEAT_EDGES_HZ
from mirex_submit.datatypes.features import Floats, Ints

_STEP_LENGTH = 32  # samples: the resolution of a beat's onset time
_STEPS_PER_BEAT_WINDOW = round(0.05 * SAMPLE_RATE / _STEP_LENGTH)
_FFT_SIZE = 2048
_FILTERBANK = build_rectangular_filterbank(BEAT_EDGES_HZ, np.arange(_FFT_SIZE // 2 + 1) * SAMPLE_RATE / _FFT_SIZE)


def extract_rhythm_features(analysis: SegmentAnalysis) -> DescriptorValues:
    envelope = analysis.onset_envelope
    bpm = estimate_tempo(envelope, FRAME_RATE)
    beat_frames = track_beats(envelope, 60 * FRAME_RATE / bpm) if bpm else np.zeros(0, np.int64)
    windows = _extract_beat_windows(analysis.samples, beat_frames)
    bands = apply_filterbank(_FILTERBANK, compute_column_spectra(windows, _FFT_SIZE))
    return {
        "bpm": bpm,
        "onset_rate": len(detect_onsets(envelope)) * FRAME_RATE / len(envelope),
        "beats_loudness": np.square(windows).mean(axis=0),
        "beats_loudness_share": bands / (bands.sum(axis=0) + np.float32(1e-20)),
    }


def _extract_beat_windows(samples: Floats, beat_frames: Ints) -> Floats:
    """Return the 50 ms (samples, beats) that follow the onset nearest each beat.

    The onset lies within 25 ms of the center of the beat's frame. It maximizes the energy of the next 50 ms minus that
    of the previous 50 ms.
    """
    window_length, search_length = _STEPS_PER_BEAT_WINDOW * _STEP_LENGTH, 3 * _STEPS_PER_BEAT_WINDOW * _STEP_LENGTH
    starts = (beat_frames + 1) * HOP_LENGTH - search_length // 2
    starts = starts[(starts >= 0) & (starts + search_length <= len(samples))]
    if not len(starts):
        return np.zeros((window_length, 0), np.float32)
    steps = sliding_window_view(samples, search_length)[starts].reshape(len(starts), -1, _STEP_LENGTH)
    cumulative_energy = np.einsum("bsi,bsi->bs", steps, steps).cumsum(axis=1)
    before, onset, after = np.split(cumulative_energy, 3, axis=1)
    onsets = starts + (_STEPS_PER_BEAT_WINDOW + 1 + (after - 2 * onset + before).argmax(axis=1)) * _STEP_LENGTH
    return np.ascontiguousarray(sliding_window_view(samples, window_length)[onsets].T)
