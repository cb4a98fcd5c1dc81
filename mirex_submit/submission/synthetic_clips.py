"""Random clips of MIREX's duration and format, only for measuring time and memory."""

from pathlib import Path
from typing import Any

import numpy as np

from mirex_submit.datatypes.clips import Clip, MediaType, TargetType
from mirex_submit.datatypes.features import Ints

CLIP_COUNT = 60

_MAX_NOTES_PER_BEAT = 3
_SAMPLE_RATE, _DURATION_SECONDS = 22050, 30
_BAR_COUNT, _TICKS_PER_BEAT = 100, 96


def synthesize_clips(directory: Path, media_type: MediaType, target_type: TargetType) -> list[Clip]:
    """Write the clips. Their annotations depend on the number of notes per beat."""
    rng = np.random.default_rng(0)
    clips = []
    for index in range(CLIP_COUNT):
        notes_per_beat = 1 + index * _MAX_NOTES_PER_BEAT // CLIP_COUNT
        path = str(directory / f"{index}.{'mid' if media_type == 'midi' else 'wav'}")
        chords = rng.integers(0, 12, (4 * _BAR_COUNT * notes_per_beat, 3)) + np.array([72, 57, 40])
        if media_type == "midi":
            _write_midi(path, chords, notes_per_beat)
        else:
            _write_audio(path, chords[: 2 * _DURATION_SECONDS * notes_per_beat], rng)
        label = f"density-{notes_per_beat}"
        if target_type == "multiclass":
            clips.append(Clip(path, path, label))
        elif target_type == "multilabel":
            clips.append(Clip(path, path, values={label: 1, "subdivided": notes_per_beat > 1}))
        else:
            clips.append(Clip(path, path, values={"density": notes_per_beat, "pitch": float(chords.mean())}))
    return clips


def _write_audio(path: str, chords: Ints, rng: np.random.Generator) -> None:
    import soundfile

    times = np.arange(_SAMPLE_RATE * _DURATION_SECONDS // len(chords), dtype=np.float32) / _SAMPLE_RATE
    frequencies_hz = (440 * 2 ** ((chords - 69) / 12)).astype(np.float32)
    sawtooth_waves = (frequencies_hz[:, :, None] * times % 1 - 0.5).sum(axis=1)
    noise_bursts = rng.standard_normal(sawtooth_waves.shape, np.float32) * np.exp(-40 * times)
    soundfile.write(path, (0.15 * (sawtooth_waves * np.exp(-4 * times) + noise_bursts)).ravel(), _SAMPLE_RATE)


def _write_midi(path: str, chords: Ints, notes_per_beat: int) -> None:
    import symusic

    score: Any = symusic.Score(_TICKS_PER_BEAT)
    duration_ticks = _TICKS_PER_BEAT // notes_per_beat
    for pitches in chords.T.tolist():
        track: Any = symusic.Track()
        for index, pitch in enumerate(pitches):
            track.notes.append(symusic.Note(index * duration_ticks, duration_ticks, pitch, 80))
        score.tracks.append(track)
    score.dump_midi(path)
