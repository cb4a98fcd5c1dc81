"""A clip as a list names it. This module does not import numpy, so that list errors are reported quickly."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from mirex_submit.datatypes.features import Floats

MediaType = Literal["audio", "midi"]
TargetType = Literal["multiclass", "multilabel", "regression"]
Subset = Literal["train", "validation", "test"]

MEDIA_TYPE_NAMES: dict[MediaType, str] = {"audio": "audio", "midi": "MIDI"}


class Waveform(NamedTuple):
    """Audio in memory, in librosa's layout."""

    samples: "Floats"  # (sample_count,) or (channel_count, sample_count)
    sample_rate: int


ClipSource = str | Waveform  # a file's absolute path, or samples


class Clip(NamedTuple):
    """One entry of a list."""

    raw_path: str  # as written in the list, and as repeated in outputs
    path: str  # absolute and normalized: the clip's identity
    label: str | None = None  # multiclass
    group: str | None = None
    source_location: str = ""  # "train.txt:14", for messages
    values: Mapping[str, float] | None = None  # multilabel: 1 or 0 by tag, 0 if absent; regression: by target name
    subset: Subset | None = None  # from a split column
    waveform: Waveform | None = None  # if set, `path` is only a name

    @property
    def source(self) -> ClipSource:
        return self.path if self.waveform is None else self.waveform


def get_distinct_clips(clips: Iterable[Clip]) -> list[Clip]:
    """Return the last entry of each path, in order of first occurrence."""
    return list({clip.path: clip for clip in clips}.values())
