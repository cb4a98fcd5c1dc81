"""Onset detection, tempo estimation and beat tracking on an onset envelope (frames,) in dB."""

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit

_CANDIDATE_BPMS = np.geomspace(40, 208, 661)  # 0.25% apart
# Log-normal around 120 BPM, with a standard deviation of 1.4 octaves (Ellis 2007).
_TEMPO_PRIOR = np.exp(-0.5 * (np.log2(_CANDIDATE_BPMS / 120) / 1.4) ** 2)
_PERIOD_MULTIPLES = np.arange(1, 9)  # two bars
_LAGS_PER_FRAME = 4
_ONSET_THRESHOLD_DB = 1.0  # above the moving average; stationary noise seldom exceeds it
_TIGHTNESS = 100.0  # the weight of the penalty on beat intervals that differ from the period


def find_local_maxima(values: Floats, threshold: float) -> Ints:
    """Return the indices of the interior local maxima of `values` that exceed `threshold`."""
    interior = values[1:-1]
    return np.flatnonzero((interior > values[:-2]) & (interior >= values[2:]) & (interior > threshold)) + 1


def detect_onsets(envelope: Floats) -> Ints:
    """Return the indices of the frames at which `envelope` peaks above its moving average."""
    return find_local_maxima(_subtract_moving_average(envelope), _ONSET_THRESHOLD_DB)


def estimate_tempo(envelope: Floats, frame_rate: float) -> float:
    """Return the BPM that maximizes the autocorrelation at multiples of its period, or 0 without periodicity."""
    novelty = np.maximum(_subtract_moving_average(envelope), 0)
    if novelty.max() < _ONSET_THRESHOLD_DB / 10:
        return 0.0
    fft_size = 1 << (2 * len(novelty)).bit_length()
    power = abs(np.fft.rfft(novelty - novelty.mean(), fft_size)) ** 2
    autocorrelation = np.fft.irfft(power, _LAGS_PER_FRAME * fft_size)[: _LAGS_PER_FRAME * len(novelty)]
    lags = np.outer(_PERIOD_MULTIPLES, _LAGS_PER_FRAME * 60 * frame_rate / _CANDIDATE_BPMS)
    scores = np.interp(lags, np.arange(len(autocorrelation)), autocorrelation, right=0).sum(axis=0) * _TEMPO_PRIOR
    return float(_CANDIDATE_BPMS[scores.argmax()]) if scores.max() > 0 else 0.0


def track_beats(envelope: Floats, period: float) -> Ints:
    """Return the frame indices of beats about `period` frames apart, by dynamic programming (Ellis 2007)."""
    intervals = np.arange(round(period / 2), round(2 * period) + 1)
    scores = envelope.astype(np.float64) / envelope.std()
    backlinks = np.full(len(envelope), -1)
    _link_beats(scores, intervals[0], _TIGHTNESS * np.log(intervals / period) ** 2, backlinks)
    last_period_start = max(len(scores) - round(period), 0)
    beats = [last_period_start + int(scores[last_period_start:].argmax())]
    while backlinks[beats[-1]] >= 0:
        beats.append(backlinks[beats[-1]])
    return np.array(beats[::-1])


def _subtract_moving_average(envelope: Floats, radius: int = 8) -> Floats:
    # scipy.ndimage.uniform_filter1d is equivalent, but importing it would delay every worker.
    width = 2 * radius + 1
    padded = envelope.take(np.arange(-radius, len(envelope) + radius), mode="clip")
    return np.asarray(envelope - np.convolve(padded, np.ones(width), "valid") / width)


@jit
def _link_beats(scores: Floats, min_interval: int, penalties: Floats, backlinks: Ints) -> None:
    """Add the best predecessor's score to each frame's, and record that predecessor in `backlinks`."""
    for frame in range(len(scores)):
        best_score, best_frame = 0.0, -1
        for offset in range(min(len(penalties), frame - min_interval + 1)):
            score = scores[np.uint64(frame - min_interval - offset)] - penalties[offset]
            if score > best_score:
                best_score, best_frame = score, frame - min_interval - offset
        scores[frame] += best_score
        backlinks[frame] = best_frame
