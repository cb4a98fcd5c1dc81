from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from mirex_submit.audio.analysis import SAMPLE_RATE
from mirex_submit.audio.extract import extract_features
from mirex_submit.datatypes.clips import Clip, Waveform
from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.midi.extract import extract_features as extract_midi_features
from mirex_submit.model_selection import embedding
from mirex_submit.model_selection.graph import label_components
from mirex_submit.model_selection.recordings import find_recording_pairs
from mirex_submit.model_selection.training_index import TrainingSetIndex
from tests.audio.io.factories import write_with_pyav
from tests.audio.signals import make_noise, make_tone
from tests.midi.factories import encode_midi, make_part, write_midi

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SONG_COUNT = 24


@cache
def make_song(seed, seconds=16):
    """Return random chords, with a timbre, scale and tempo that depend on `seed`."""
    rng = np.random.default_rng(seed)
    times = np.arange(round(rng.uniform(0.25, 0.5) * SAMPLE_RATE)) / SAMPLE_RATE
    fundamentals_hz = rng.uniform(110, 220) * 2 ** (rng.choice(24, 10, replace=False) / 12)
    partials = np.sin(2 * np.pi * np.multiply.outer(np.outer(fundamentals_hz, times), np.arange(1, 7)))
    notes = partials @ rng.random(6) * np.exp(-rng.uniform(1, 6) * times)
    samples = ((rng.random((4 * seconds + 1, 10)) ** 6) @ notes).ravel()[: seconds * SAMPLE_RATE]
    noise = np.convolve(rng.standard_normal(len(samples)), rng.standard_normal(4), "same")
    return (samples / samples.std() + 0.01 * noise) / 20


def extract_waveform(samples):
    return extract_features(Waveform(samples, SAMPLE_RATE), ())


@cache
def extract_excerpt(seed, start, end, seconds=16):
    return extract_waveform(make_song(seed, seconds)[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)])


def extract_segments(starts, song_count=SONG_COUNT):
    """Return the features of 3 s segments, and (song, segment) indices."""
    indices = [(song, segment) for song in range(song_count) for segment in range(len(starts))]
    return [extract_excerpt(song, starts[segment], starts[segment] + 3) for song, segment in indices], np.array(indices)


def make_clips(count, paths=None, **fields):
    paths = paths or [f"/music/{np.random.default_rng(index).bytes(6).hex()}.wav" for index in range(count)]
    return [Clip(path, path, **{name: values[i] for name, values in fields.items()}) for i, path in enumerate(paths)]


def detect_recordings(clip_features, paths=None, metadata=None, **fields):
    clips = make_clips(len(clip_features), paths, **fields)
    pairs = find_recording_pairs(clips, FeatureBlocks.from_clips(clip_features), metadata or [{}] * len(clips))
    return label_components(pairs, len(clips)).tolist()


def compute_pair_recall(detected, songs):
    is_expected = np.triu(np.equal.outer(songs, songs), 1)
    return np.equal.outer(detected, detected)[is_expected].mean()


@pytest.mark.parametrize("interval", [(0.02, 10), (2, 10), (0, 8), (3.33, 6.4), (6.07, 16)])
def test_shared_audio_is_found_at_any_offset(interval):
    clips = [extract_excerpt(0, 0, 10), extract_excerpt(1, 0, 10), extract_excerpt(0, *interval)]
    assert detect_recordings(clips) == [0, 1, 0]


@pytest.mark.parametrize("start", [5, 27.3, 61.1])
def test_excerpt_is_found_in_a_long_file(start):
    assert detect_recordings([extract_excerpt(0, 0, 80, 80), extract_excerpt(0, start, start + 8, 80)]) == [0, 0]


@pytest.mark.parametrize(("suffix", "codec"), [("mp3", "libmp3lame"), ("aac", "aac")])
def test_reencoded_excerpt_is_found(tmp_path, suffix, codec):
    path = write_with_pyav(tmp_path / f"excerpt.{suffix}", make_song(0)[55_555:166_666] / 3, codec, bit_rate=32_000)
    assert detect_recordings([extract_excerpt(0, 0, 10), extract_features(str(path), ())]) == [0, 0]


def test_common_opening_is_not_a_common_recording():
    openings = [np.concatenate([make_song(0)[:SAMPLE_RATE], make_song(seed)]) for seed in (1, 2)]
    assert detect_recordings([extract_waveform(samples) for samples in openings]) == [0, 1]


def test_silence_noise_tones_and_clicks_match_nothing():
    signals = [np.zeros(SAMPLE_RATE)] * 3 + [make_noise(3, seed) / 9 for seed in range(6)]
    signals += [make_tone([110 * 1.3**index], 0.3, 3) for index in range(6)] + [make_noise(0.2, 7), make_noise(0.6, 8)]
    assert detect_recordings([extract_waveform(signal) for signal in signals]) == list(range(len(signals)))


def test_features_without_audio_have_no_pairs():
    assert find_recording_pairs(make_clips(2), FeatureBlocks(2, {}), [{}] * 2).shape == (0, 2)


@pytest.mark.parametrize(
    "pattern",
    [
        "song{song}.{segment}",
        "genre.{song:05}.{segment}",
        "{title}_seg{segment:03}",
        "{title} (part {number})",
        "{title}_{start:.1f}-{end:.1f}s",
        "{title}_a{letter}",
        "{title}/{segment:03}",
        "{title}/chunk{number}",
        "{segment:03}_{title}",
        "part{segment}/{title}",
        "class{segment}/Q{segment}_{title}_{segment}",
    ],
)
def test_segmenter_names_are_confirmed(pattern):
    clips, indices = extract_segments([0, 6, 12], 8)
    paths = [
        f"/music/{pattern}.wav".format(
            song=song,
            title="abcdefgh"[song] * 4,
            segment=segment,
            number=segment + 1,
            letter="abc"[segment],
            start=6 * segment,
            end=6 * segment + 3,
        )
        for song, segment in indices
    ]
    assert detect_recordings(clips, paths) == indices[:, 0].tolist()


def test_title_tags_are_confirmed():
    clips, indices = extract_segments([0, 6, 12], 8)
    metadata = [{"title": [f"Song {song}"]} for song in indices[:, 0]]
    assert detect_recordings(clips, metadata=metadata) == indices[:, 0].tolist()


@pytest.mark.parametrize("pattern", ["genre{0}.{1:05}", "album{0}/{1:02}", "album{0}/Track {1}", "song{0}_{1}"])
def test_numbered_distinct_recordings_stay_separate(pattern):
    clips, _ = extract_segments([0])
    paths = [f"/music/{pattern}.wav".format(index // 4, index % 4 + 1) for index in range(SONG_COUNT)]
    assert detect_recordings(clips, paths, [{"title": ["Untitled"]}] * SONG_COUNT) == list(range(SONG_COUNT))


@pytest.mark.parametrize("starts", [(0, 3, 6, 9, 12), (0, 6, 12)])
def test_segments_with_random_names_are_clustered(starts):
    clips, indices = extract_segments(starts)
    detected = detect_recordings(clips)
    assert compute_pair_recall(detected, indices[:, 0]) > 0.9
    assert len(set(detected)) > 0.75 * SONG_COUNT


def test_similarity_does_not_merge_different_artists():
    clips, _ = extract_segments([0, 6, 12])
    assert detect_recordings(clips, group=[str(index) for index in range(len(clips))]) == list(range(len(clips)))


def test_homogeneous_class_is_not_a_recording():
    clips, indices = extract_segments([0, 6, 12])
    paths = [f"/music/class{song}-{segment}.wav" for song, segment in indices]
    assert len(set(detect_recordings(clips, paths, label=indices[:, 0].astype(str)))) > 0.8 * len(clips)


def test_approximate_neighbors_include_the_nearest(monkeypatch):
    monkeypatch.setattr(embedding, "_MAX_EXHAUSTIVE_CLIP_COUNT", 0)
    rng = np.random.default_rng(0)
    points = rng.standard_normal((2000, 64)).repeat(2, axis=0) + 0.5 * rng.standard_normal((4000, 64))
    neighbors = embedding.find_neighbors(embedding.normalize_rows(points))
    assert np.mean(neighbors.indices[:, 0] == np.arange(4000) ^ 1) > 0.9


def test_overlapping_midi_excerpts_are_found(tmp_path):
    def extract_midi_excerpt(seed, start, end):
        rng = np.random.default_rng(seed)
        onsets, pitches = np.cumsum(rng.choice([3, 6, 12], 200))[start:end], rng.integers(48, 84, 200)[start:end]
        notes = [(int(onset - onsets[0]), 3, int(pitch)) for onset, pitch in zip(onsets, pitches, strict=True)]
        return extract_midi_features(write_midi(tmp_path, encode_midi(make_part(notes))), ["fingerprint"])

    excerpts = [(0, 0, 100), (1, 0, 100), (0, 63, 200), (1, 100, 200), (1, 0, 3)]
    assert detect_recordings([extract_midi_excerpt(*excerpt) for excerpt in excerpts]) == [0, 1, 0, 2, 3]


def find_overlap(clip_features, is_test, paths=None):
    """Return the overlap as {test index: training index}, both into `clip_features`."""
    clips, features = make_clips(len(clip_features), paths), FeatureBlocks.from_clips(clip_features)
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    index = TrainingSetIndex.from_clips(
        [clips[i] for i in train], ["label"] * len(train), features.take(train), [{}] * len(train)
    )
    overlap = index.find_overlap([clips[i] for i in test], features.take(test))
    return {test[test_index]: train[train_index] for test_index, train_index in overlap.items()}


def test_training_index_finds_shared_audio():
    clips = [extract_excerpt(*excerpt) for excerpt in [(0, 0, 10), (1, 0, 10), (2, 0, 10), (1, 2, 10), (1, 6.07, 16)]]
    assert find_overlap(clips, np.arange(5) > 1) == {3: 1, 4: 1}


@pytest.mark.parametrize("is_named", [True, False])
def test_training_index_reports_a_split_by_segment_but_not_by_song(is_named):
    clips, indices = extract_segments((0, 3, 6, 9, 12))
    songs, segments = indices.T
    paths = [f"/music/song{song}_{segment}.wav" for song, segment in indices] if is_named else None
    overlap = find_overlap(clips, segments == 2, paths)
    assert sum(songs[test] == songs[train] for test, train in overlap.items()) >= 0.9 * SONG_COUNT
    assert find_overlap(clips, songs % 3 == 0, paths) == {}


def test_training_index_without_excerpts_finds_paths_and_duplicates():
    clips, features = make_clips(2), FeatureBlocks.from_clips([extract_excerpt(seed, 0, 10) for seed in (0, 1)])
    index = replace(TrainingSetIndex.from_clips(clips, ["a", "b"], features, [{}] * 2), excerpts=None)
    assert index.find_overlap(clips[::-1]) == {0: 1, 1: 0}
    assert index.find_overlap([Clip("copy", "copy")], features.take([1])) == {0: 1}
