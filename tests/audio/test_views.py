"""Saved models and caches depend on the views' values.

After an intended change, increment `schema.VERSION` and run `python -m tests.audio.test_views`.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soxr

from mirex_submit.audio import schema
from mirex_submit.audio.analysis import SAMPLE_RATE, SegmentAnalysis
from mirex_submit.audio.extract import extract_features
from mirex_submit.audio.feature_sets import extract_segment_features
from mirex_submit.audio.schema import get_column_names
from mirex_submit.datatypes.added_views import ADDED_VIEW_SETS
from mirex_submit.datatypes.features import ClipFeatures, FeatureBlocks
from mirex_submit.learn.fusion.model import train_fusion
from tests.audio.signals import analyze_samples, make_beats, make_music, make_noise, make_tone, midi_to_hz, write_audio
from tests.learn.factories import make_training_data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

STORED_PATH = Path(__file__).with_name("stored_views.json")
# Three patterns of 16 steps, and one in triple meter.
RHYTHMS = ("x..x..x...x.x...", "x.x.x...x...x...", "xx..x...xx......", "x...x.x.x...")
# Each has every note of the pentatonic scale equally often.
MELODIES = ((0, 2, 4, 7, 9), (9, 7, 4, 2, 0), (0, 7, 2, 9, 4))
PROGRESSIONS = ((0, 5, 7), (0, 7, 5))
NOISE = make_noise(15)


def extract_views(samples, feature_sets=("views2",)):
    return extract_segment_features(analyze_samples(samples), feature_sets)


def extract_named_values(samples, feature_sets=("views2",)):
    blocks = extract_views(samples, feature_sets)
    return {
        name: float(value)
        for block in blocks
        for name, value in zip(get_column_names(block), blocks[block], strict=True)
    }


def find_largest_column(values, prefix):
    return max((name for name in values if name.startswith(prefix)), key=values.get).removeprefix(prefix)


def make_drum_loop(pattern, bpm, seconds=12):
    samples = 1e-3 * make_noise(seconds + 1)
    drum_hit = make_noise(0.2, seed=1) * np.exp(-np.arange(SAMPLE_RATE // 5) / 500)
    for step, start in enumerate(np.arange(0, seconds * SAMPLE_RATE, 15 * SAMPLE_RATE / bpm).astype(int)):
        samples[start : start + len(drum_hit)] += drum_hit * (pattern[step % len(pattern)] == "x")
    return samples


@cache
def make_plucked_chord(notes, seconds):
    frequency_hz = np.outer(midi_to_hz(notes), [1, 2, 3]).ravel()
    samples = make_tone(frequency_hz, np.tile([1, 0.4, 0.2], len(notes)), seconds)
    return samples * np.exp(-np.linspace(0, 3, len(samples))) * np.minimum(np.arange(len(samples)) / 100, 1)


def make_chord_sequence(chords, tonic, seconds=0.3):
    steps = [make_plucked_chord(tuple(tonic + np.atleast_1d(chord)), seconds) for chord in chords]
    return np.resize(np.concatenate(steps), 9 * SAMPLE_RATE) + 1e-3 * make_noise(9)


def apply_fades(samples, seconds=1.5):
    ramp = np.minimum(np.arange(len(samples)) / (seconds * SAMPLE_RATE), 1)
    return samples * (ramp * ramp[::-1]) ** 2


def build_triads(roots, third=4):
    return [(root, root + third, root + 7) for root in roots]


def compute_transfer_accuracy(make_piece, patterns, train_settings, test_settings, block_name=None):
    """Return fusion's accuracy at classifying `patterns` at the tempi or in the keys of `test_settings`."""

    def make_dataset(settings):
        feature_sets = ["views" if block_name in schema.get_block_names("views") else "views2"]
        blocks = [
            extract_views(make_piece(pattern, setting), feature_sets) for setting in settings for pattern in patterns
        ]
        features = FeatureBlocks.from_clips(
            [
                ClipFeatures({block_name: clip_blocks[block_name]} if block_name else clip_blocks)
                for clip_blocks in blocks
            ]
        )
        return features, np.arange(len(features)) % len(patterns)

    (features, labels), (test_features, test_labels) = make_dataset(train_settings), make_dataset(test_settings)
    fit = train_fusion(make_training_data(features, labels))
    return np.mean(fit.predictor.decision_function(test_features).argmax(axis=1) == test_labels)


@pytest.mark.parametrize(("view", "min_accuracy"), [("views/rhythm_scale2", 1), ("views/metre2", 0.75), (None, 1)])
def test_rhythms_are_classified_at_unseen_tempi(view, min_accuracy):
    """The view depends on the estimated beat period, which is ambiguous in a syncopated rhythm."""
    assert compute_transfer_accuracy(make_drum_loop, RHYTHMS, (96, 102, 108), (118, 131), view) >= min_accuracy


@pytest.mark.parametrize("view", ["views/intervals", "views/harmonic_motion2", None])
def test_melodies_of_the_same_notes_are_classified_in_unseen_keys(view):
    assert compute_transfer_accuracy(make_chord_sequence, MELODIES, (60, 62, 65), (57, 68), view) == 1


@pytest.mark.parametrize("view", ["views/progressions2", "views/voices2"])
def test_chord_order_is_classified_in_unseen_keys(view):
    def make_progression(roots, tonic):
        return make_chord_sequence(build_triads(roots), tonic, 0.6)

    assert compute_transfer_accuracy(make_progression, PROGRESSIONS, (50, 52), (49, 53), view) == 1


@pytest.mark.parametrize("tonic", [55, 60, 63.3])
@pytest.mark.parametrize(("mode", "third"), [("major", 4), ("minor", 3)])
def test_chord_type_and_mode_are_detected_in_any_key_and_tuning(mode, third, tonic):
    values = extract_named_values(
        make_chord_sequence(build_triads((0, 5, 7, 0), third), tonic, 0.75), ["views", "views2"]
    )
    assert (
        find_largest_column({name: values[name] for name in values if ".fit." not in name}, "chords.frames2.") == mode
    )
    assert (values["mode2.majorness"] > 0) == (mode == "major")
    assert (values["trichords2.notes.frames1.0-4-7"] > values["trichords2.notes.frames1.0-3-7"]) == (mode == "major")


@pytest.mark.parametrize("step", [2, -3])
def test_intervals_peak_at_the_melodic_step(step):
    assert (
        find_largest_column(
            extract_named_values(make_chord_sequence(step * np.arange(6), 72), ["views"]), "intervals.lags5-10."
        )
        == f"{step:+}"
    )


def test_tempo_peaks_at_the_beat_period():
    assert find_largest_column(extract_named_values(make_beats(60 / 0.44)), "tempo2.all.") == "439ms"


def test_modulation_peaks_at_the_tremolo_rate():
    tremolo = make_noise(8) * (1 + 0.8 * make_tone([6], seconds=8))
    assert find_largest_column(extract_named_values(tremolo), "modulation2.power.band2.") == "6Hz"


def test_wavering_peaks_at_the_vibrato_rate():
    phase = 2 * np.pi * np.cumsum(1100 + 8 * make_tone([5.5], seconds=8)) / SAMPLE_RATE
    assert (
        find_largest_column(extract_named_values(np.sin(phase) + 1e-3 * make_noise(8)), "wavering2.glide.620-1360Hz.")
        == "5.5Hz"
    )


@pytest.mark.parametrize("note", [57, 70])
def test_note_levels_and_strongest_note_peak_at_the_pitch(note):
    values = extract_named_values(make_tone(midi_to_hz([note + 0.2]), seconds=7))
    assert find_largest_column(values, "note_levels.level.from") == str(note - note % 3)
    assert find_largest_column(values, "strongest_note.from") == str(note - (note - 1) % 3)
    assert values["strongest_note.step0"] == pytest.approx(1, abs=0.01)


def test_loudness_views_separate_a_low_tone_from_high_bursts():
    tone, bursts = extract_named_values(make_tone([300], seconds=7)), extract_named_values(make_beats(120, 7, 4300))
    assert find_largest_column(tone, "sustain.sustained.band") == "2"
    assert find_largest_column(bursts, "sustain.transient.band") == "14"
    assert bursts["flux.change.band7.p95"] > 10 * tone["flux.change.band7.p95"]
    assert tone["spectral_shape.centroid.p50"] < 0.4 < bursts["spectral_shape.centroid.p95"]
    for values, frequency_khz in (tone, 0.3), (bursts, 4.3):
        assert np.exp(values["power.d0.mean.hfc"] - values["power.d0.mean.power"]) == pytest.approx(frequency_khz, 0.1)


def test_drift_grows_with_the_lag_in_a_crescendo():
    values = extract_named_values(make_noise(6) * 10 ** (np.linspace(0, 24, 6 * SAMPLE_RATE) / 20))  # 4 dB per second
    for lag in (8, 16):
        assert np.exp(values[f"drift.lag{lag}.band8"]) == pytest.approx(4 * 0.186 * lag, rel=0.05)


@pytest.mark.parametrize("slope", [40, -40])
def test_glide_has_the_sign_of_the_frequency_slope(slope):
    phase = 2 * np.pi * np.cumsum(1150 + slope * np.linspace(-4, 4, 8 * SAMPLE_RATE)) / SAMPLE_RATE
    assert extract_named_values(np.sin(phase))["glide2.signed.930-1360Hz.p50"] * np.sign(slope) > 0.1


def test_a_loop_repeats_more_than_new_music():
    column = "part_repetition2.middle.period.max"
    assert (
        extract_named_values(np.tile(make_music(3), 4))[column]
        > 0.8
        > 0.5
        > extract_named_values(make_music(12))[column]
    )


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(1),
        np.zeros(7 * SAMPLE_RATE),
        make_noise(0.003) / 10,
        make_noise(5.9) / 10,
        np.eye(1, SAMPLE_RATE, 9000)[0],
        make_tone([50]) / 7,
    ],
    ids=["one sample", "silence", "3 ms", "just under 6 s", "a click", "hum"],
)
@pytest.mark.parametrize("feature_set", ["views", "views2", *ADDED_VIEW_SETS])
def test_every_column_is_finite_and_named(samples, feature_set):
    blocks = extract_segment_features(SegmentAnalysis(samples.astype(np.float32)), [feature_set])
    names = [name for block in blocks for name in get_column_names(block)]
    assert len(set(names)) == len(names) < 5000
    for block, values in blocks.items():
        assert (values.shape, values.dtype) == ((len(get_column_names(block)),), np.float32)
        assert np.isfinite(values).all(), block


def compute_relative_distances(first, second, other):
    """Return each view's distance from `first` to `second`, divided by that from `first` to `other`."""
    return np.array(
        [np.linalg.norm(first[name] - second[name]) / np.linalg.norm(first[name] - other[name]) for name in other]
    )


def test_a_resampled_16_bit_copy_has_nearly_the_same_views(tmp_path):
    original = write_audio(tmp_path / "original.wav", make_music(8))
    copy = write_audio(tmp_path / "copy.wav", soxr.resample(make_music(8), SAMPLE_RATE, 48000) / 2, 48000, "PCM_16")
    first, second = (extract_features(str(path), ["views2"]).blocks for path in (original, copy))
    distances = compute_relative_distances(first, second, extract_views(make_music(8, seed=1)))
    assert np.median(distances) < 0.02
    assert distances.max() < 0.5  # nothing glides in either piece, so they hardly differ in that view


def test_views_of_a_loop_do_not_depend_on_its_repeat_count():
    loop = make_music(4)
    assert (
        compute_relative_distances(
            extract_views(np.tile(loop, 4)),
            extract_views(np.tile(loop, 10)),
            extract_views(make_drum_loop(RHYTHMS[0], 100)),
        ).max()
        < 0.3
    )


@pytest.mark.parametrize(
    ("view", "statistic"),
    [
        ("part_repetition", "best_match"),
        ("part_repetition", "best_passage"),
        ("pulse", "deviation"),
        ("rhythm_scale", "scale"),
        ("modulation", "variation"),
    ],
)
def test_noise_has_the_same_expected_values_at_any_duration(view, statistic):
    """The bias of the view over a whole segment shows that the test detects a dependence on the duration."""

    def compute_bias(block_name):
        is_selected = [statistic in name for name in get_column_names(block_name)]
        short, long = (extract_noise_views(seconds).blocks[block_name][:, is_selected].mean() for seconds in (10, 30))
        return abs(long - short)

    assert compute_bias(f"views/{view}2") < compute_bias(f"views/{view}") / 4


@cache
def extract_noise_views(seconds):
    clips = (extract_views(make_noise(seconds, seed), ["views", "views2"]) for seed in range(120 // seconds))
    return FeatureBlocks.from_clips([ClipFeatures(blocks) for blocks in clips])


def test_fades_do_not_change_the_levels():
    original, faded = (extract_views(samples, ["views", "views2"]) for samples in (NOISE, apply_fades(NOISE)))
    assert abs(faded["views/levels"] - original["views/levels"]).max() > 5  # dB
    assert abs(faded["views/levels2"] - original["views/levels2"]).max() < 1


def test_views2_does_not_track_the_pitch():
    analysis = analyze_samples(make_music(8))
    assert tuple(extract_segment_features(analysis, ["views2"])) == schema.get_block_names("views2")
    assert not {"pitch", "peaks"} & set(vars(analysis))


def compute_projections():
    """Return eight random projections of each view's columns."""
    projections = {}
    faded_music = apply_fades(make_music(20))
    for block, values in (extract_views(make_music(8), ["views"]) | extract_views(faded_music)).items():
        projection = np.random.RandomState(0).standard_normal((8, len(values))) @ values / np.sqrt(len(values))
        projections[block] = [float(f"{value:.4g}") for value in projection]
    return projections


def test_values_match_the_stored_values():
    stored, values = json.loads(STORED_PATH.read_text()), compute_projections()
    assert stored.pop("version") == schema.VERSION
    assert list(values) == list(stored)
    tolerances = {block: 5e-3 * np.abs(stored[block]).max() for block in stored}
    assert [block for block in stored if not np.allclose(values[block], stored[block], 0, tolerances[block])] == []


if __name__ == "__main__":
    lines = (f'"{key}": {value}' for key, value in ({"version": schema.VERSION} | compute_projections()).items())
    STORED_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
