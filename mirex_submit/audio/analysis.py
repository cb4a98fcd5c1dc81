"""The intermediate arrays that descriptors and views share, each computed once, on first access.

Arrays are float32 and must not be modified. They have one row per frame, and most are transposed views: `array.T` is
C-contiguous with one column per frame, which is the layout that the compiled functions expect.
"""

from functools import cache, cached_property

import numpy as np

from mirex_submit.audio.dsp.fft import compute_stft_magnitudes
from mirex_submit.audio.dsp.filterbanks import apply_filterbank, build_dct_matrix
from mirex_submit.audio.dsp.peaks import Peaks, compute_circular_histogram, find_peaks
from mirex_submit.audio.dsp.yin import PitchTrack, track_pitch
from mirex_submit.datatypes.features import Floats

SAMPLE_RATE = 22050
TARGET_RMS = 0.1  # of a preprocessed segment
FRAME_LENGTH, HOP_LENGTH = 1024, 512
TONAL_FRAME_LENGTH, TONAL_HOP_LENGTH = 2048, 1024
FRAME_RATE = SAMPLE_RATE / HOP_LENGTH
TONAL_FRAME_RATE = SAMPLE_RATE / TONAL_HOP_LENGTH
MEL_BAND_COUNT, MFCC_COUNT, HPCP_BIN_COUNT = 40, 13, 36
BIN_WIDTH_HZ = SAMPLE_RATE / FRAME_LENGTH
BIN_FREQUENCIES_HZ = np.arange(FRAME_LENGTH // 2 + 1, dtype=np.float32) * np.float32(BIN_WIDTH_HZ)

# The spectrum above MAX_FREQUENCY_HZ depends on the resampler, and below white noise of NOISE_RMS on the bit depth.
MAX_FREQUENCY_HZ = 10000
NOISE_RMS = TARGET_RMS / 1000

_MEL_EDGES = np.linspace(0, np.log1p(MAX_FREQUENCY_HZ / 700), MEL_BAND_COUNT + 2)  # log(1 + Hz / 700)
MEL_EDGES_HZ = (700 * np.expm1(_MEL_EDGES)).astype(np.float32)


class SegmentAnalysis:
    """One preprocessed segment: mono float32 at SAMPLE_RATE with TARGET_RMS, zero-padded to one tonal frame."""

    def __init__(self, samples: Floats) -> None:
        padding = TONAL_FRAME_LENGTH - len(samples)
        self.samples = np.ascontiguousarray(np.pad(samples, (0, padding)) if padding > 0 else samples, np.float32)

    @cached_property
    def magnitude(self) -> Floats:
        """(frames, 513). A sine of amplitude 1 peaks at 1. Bins above MAX_FREQUENCY_HZ equal the noise floor."""
        return _compute_spectrogram(self.samples, FRAME_LENGTH)

    @cached_property
    def tonal_magnitude(self) -> Floats:
        """(tonal frames, 1025), with the scale and noise floor of `magnitude`."""
        return _compute_spectrogram(self.samples, TONAL_FRAME_LENGTH)

    @cached_property
    def log_mel(self) -> Floats:
        """(frames, 40): the power in each mel band, in dB."""
        return np.log(apply_filterbank(_build_mel_filterbank(), self.magnitude.T).T) * np.float32(10 / np.log(10))

    @cached_property
    def mfcc(self) -> Floats:
        """(frames, 13), including c0."""
        return (build_dct_matrix(MFCC_COUNT, MEL_BAND_COUNT) @ self.log_mel.T).T

    @cached_property
    def onset_envelope(self) -> Floats:
        """(frames,): the mean increase of the mel bands since the previous frame, in dB."""
        envelope = np.zeros(len(self.log_mel), np.float32)
        envelope[1:] = np.maximum(np.diff(self.log_mel.T), 0).mean(axis=0)
        return envelope

    @cached_property
    def pitch(self) -> PitchTrack:
        """The pitch and its confidence in each frame."""
        return track_pitch(self.magnitude.T, SAMPLE_RATE)

    @cached_property
    def peaks(self) -> Peaks:
        """The spectral peaks of `magnitude`."""
        max_hz = MAX_FREQUENCY_HZ - 2 * BIN_WIDTH_HZ
        return find_peaks(self.magnitude.T, bin_width_hz=BIN_WIDTH_HZ, min_hz=20, max_hz=max_hz)

    @cached_property
    def tonal_peaks(self) -> Peaks:
        """The spectral peaks of `tonal_magnitude` from 40 to 5000 Hz."""
        return find_peaks(self.tonal_magnitude.T, bin_width_hz=SAMPLE_RATE / TONAL_FRAME_LENGTH, min_hz=40, max_hz=5000)

    @cached_property
    def tonal_peak_octaves(self) -> Floats:
        """(slots, tonal frames): the frequencies of `tonal_peaks`, in octaves above C0."""
        ratios = self.tonal_peaks.frequencies_hz * np.float32(2**4.75 / 440)
        return np.asarray(np.log(ratios) * np.float32(1 / np.log(2)))

    @cached_property
    def tuning_cents(self) -> float:
        """The result of `estimate_tuning` for all tonal frames."""
        return self.estimate_tuning(frame_step=1)

    @cached_property
    def hpcp(self) -> Floats:
        """(tonal frames, 36): harmonic pitch class profiles, from the tuned C. A row's maximum is 1, or 0 if silent."""
        positions = self.tonal_peak_octaves - np.float32(self.tuning_cents / 1200)
        histogram = compute_circular_histogram(positions, self.tonal_peaks, HPCP_BIN_COUNT)
        profiles = _build_circular_smoother(HPCP_BIN_COUNT, 2) @ histogram.T
        return np.asarray(profiles / np.maximum(profiles.max(axis=0), np.float32(1e-12))).T

    def estimate_tuning(self, frame_step: int) -> float:
        """Return the mode of the tonal peaks' deviations from A440's semitones, in cents from -50 to 49."""
        peaks = Peaks._make(np.ascontiguousarray(field[..., ::frame_step]) for field in self.tonal_peaks)
        histogram = compute_circular_histogram(12 * self.tonal_peak_octaves[:, ::frame_step], peaks, 100).sum(axis=0)
        return float((np.argmax(histogram @ _build_circular_smoother(100, 15)) + 50) % 100 - 50)


def _compute_spectrogram(samples: Floats, frame_length: int) -> Floats:
    window = _build_window(frame_length)
    floor = NOISE_RMS * float(np.linalg.norm(window))
    bin_count = MAX_FREQUENCY_HZ * frame_length // SAMPLE_RATE + 1
    return compute_stft_magnitudes(samples, window, bin_count=bin_count, floor=floor).T


@cache
def _build_window(length: int) -> Floats:
    """Return the 62 dB Blackman-Harris window, scaled to a sum of 2."""
    phase = np.linspace(0, 2 * np.pi, length)
    window = 0.44959 - 0.49364 * np.cos(phase) + 0.05677 * np.cos(2 * phase)
    return np.asarray(2 * window / window.sum(), np.float32)


@cache
def _build_mel_filterbank() -> Floats:
    """Return (40, 513) triangular filters on the HTK mel scale, each with a sum of 1."""
    mels = np.log1p(BIN_FREQUENCIES_HZ / 700)
    filters = np.stack([np.interp(mels, _MEL_EDGES[band : band + 3], [0, 1, 0]) for band in range(MEL_BAND_COUNT)])
    return np.asarray(filters / filters.sum(axis=1, keepdims=True), np.float32)


@cache
def _build_circular_smoother(bin_count: int, radius: int) -> Floats:
    """Return the matrix that convolves a circular histogram with a raised cosine of `radius` bins."""
    indices = np.arange(bin_count)
    distances = (np.subtract.outer(indices, indices) + bin_count // 2) % bin_count - bin_count // 2
    return np.asarray(np.cos(np.pi / 2 * distances / radius) ** 2 * (abs(distances) < radius), np.float32)
