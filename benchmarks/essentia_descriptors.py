"""Essentia's side of benchmarks/descriptors.py, which runs it with an interpreter that has Essentia.

Reads preprocessed segments from one .npz file and prints, for each, the mean of every descriptor as JSON.
"""

import json
import sys
from collections import defaultdict

import essentia.standard as es
import numpy as np

SAMPLE_RATE = 22050
BARK_EDGES_HZ = [
    0,
    50,
    100,
    150,
    200,
    300,
    400,
    510,
    630,
    770,
    920,
    1080,
    1270,
    1480,
    1720,
    2000,
    2320,
    2700,
    3150,
    3700,
]
BARK_EDGES_HZ += [4400, 5300, 6400, 7700, 9500, SAMPLE_RATE / 2]
MOMENT_NAMES = ("spread", "skewness", "kurtosis")


def iterate_spectra(samples, frame_length):
    window, spectrum = es.Windowing(type="blackmanharris62"), es.Spectrum()
    for frame in es.FrameGenerator(samples, frame_length, frame_length // 2, startFromZero=True):
        yield frame, spectrum(window(frame))


def iterate_frame_descriptors(samples):
    bands = es.FrequencyBands(frequencyBands=BARK_EDGES_HZ, sampleRate=SAMPLE_RATE)
    bark_moments, moments = es.CentralMoments(range=len(BARK_EDGES_HZ) - 2), es.CentralMoments(range=SAMPLE_RATE / 2)
    shape, crest, zcr, decrease = (
        es.DistributionShape(),
        es.Crest(),
        es.ZeroCrossingRate(),
        es.Decrease(range=SAMPLE_RATE / 2),
    )
    mfcc = es.MFCC(inputSize=513, sampleRate=SAMPLE_RATE, highFrequencyBound=11000)
    yin = es.PitchYinFFT(frameSize=1024, sampleRate=SAMPLE_RATE)
    peaks = es.SpectralPeaks(sampleRate=SAMPLE_RATE, minFrequency=20, maxFrequency=SAMPLE_RATE / 2, maxPeaks=250)
    harmonic_peaks, dissonance = es.HarmonicPeaks(), es.Dissonance()
    inharmonicity, even_to_odd, tristimulus = es.Inharmonicity(), es.OddToEvenHarmonicEnergyRatio(), es.Tristimulus()
    spectral_algorithms = {
        "spectral_energy": es.Energy(),
        "hfc": es.HFC(sampleRate=SAMPLE_RATE),
        "spectral_flux": es.Flux(),
        "spectral_rolloff": es.RollOff(sampleRate=SAMPLE_RATE),
        "strong_peak": es.StrongPeak(),
        "spectral_complexity": es.SpectralComplexity(sampleRate=SAMPLE_RATE),
        "pitch_salience": es.PitchSalience(sampleRate=SAMPLE_RATE),
    }
    for frame, spectrum in iterate_spectra(samples, 1024):
        row = {name: algorithm(spectrum) for name, algorithm in spectral_algorithms.items()}
        bark = bands(spectrum)
        row |= zip([f"bark_{name}" for name in MOMENT_NAMES], shape(bark_moments(bark)), strict=True)
        row |= zip([f"spectral_{name}" for name in MOMENT_NAMES], shape(moments(spectrum)), strict=True)
        row |= {"bark_bands": bark, "spectral_crest": crest(bark), "mfcc": mfcc(spectrum)[1]}
        row |= {"zero_crossing_rate": zcr(frame), "spectral_decrease": decrease(spectrum**2)}
        row["pitch"], row["pitch_confidence"] = yin(spectrum)
        frequencies_hz, amplitudes = peaks(spectrum)
        row["dissonance"] = dissonance(
            frequencies_hz[frequencies_hz < 5000][:100], amplitudes[frequencies_hz < 5000][:100]
        )
        harmonics = harmonic_peaks(frequencies_hz, amplitudes, row["pitch"])
        row |= {"inharmonicity": inharmonicity(*harmonics), "tristimulus": tristimulus(*harmonics)}
        row["odd_to_even"] = 1 / max(even_to_odd(*harmonics), 1e-3)  # Essentia counts harmonics from zero
        yield row


def compute_tonal_descriptors(samples):
    find_peaks, estimate_tuning = (
        es.SpectralPeaks(sampleRate=SAMPLE_RATE, minFrequency=40, maxFrequency=5000, maxPeaks=250),
        es.TuningFrequency(),
    )
    peaks = [find_peaks(spectrum) for _, spectrum in iterate_spectra(samples, 2048)]
    tuning = [estimate_tuning(*frame)[0] for frame in peaks][-1]
    profile = es.HPCP(frame_length=36, sampleRate=SAMPLE_RATE, referenceFrequency=tuning, bandPreset=False)
    profiles = np.array([profile(*frame) for frame in peaks])
    return {
        "tuning_frequency": tuning,
        "key_strength": es.Key(pcpSize=36)(profiles.mean(axis=0))[2],
        "chords_strength": np.mean(es.ChordsDetection(hopSize=1024, sampleRate=SAMPLE_RATE)(profiles)[1]),
    }


def compute_rhythm_descriptors(samples):
    # The rhythm algorithms require 44.1 kHz.
    upsampled = es.Resample(inputSampleRate=SAMPLE_RATE, outputSampleRate=2 * SAMPLE_RATE)(samples)
    bpm, beats = es.RhythmExtractor2013(method="degara")(upsampled)[:2]
    edges = [20, 150, 400, 3200, 7000, SAMPLE_RATE]
    loudness, band_ratios = es.BeatsLoudness(beats=beats, frequencyBands=edges)(upsampled)
    return {
        "bpm": bpm,
        "onset_rate": es.OnsetRate()(upsampled)[1],
        "beats_loudness": np.mean(loudness),
        "beats_loudness_share": np.mean(band_ratios, axis=0),
    }


def compute_descriptor_means(samples):
    series = defaultdict(list)
    for row in iterate_frame_descriptors(samples):
        for name, value in row.items():
            series[name].append(value)
    means = {name: np.mean(values, axis=0) for name, values in series.items()}
    means["pitch_centroid"] = es.Centroid()(np.array(series["pitch"], np.float32))
    means |= compute_tonal_descriptors(samples) | compute_rhythm_descriptors(samples)
    return {name: np.atleast_1d(value).tolist() for name, value in means.items()}


if __name__ == "__main__":
    json.dump([compute_descriptor_means(samples) for samples in np.load(sys.argv[1]).values()], sys.stdout)
