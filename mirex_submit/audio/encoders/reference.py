"""The record that identifies an encoder in a saved model."""

from dataclasses import dataclass, field

from mirex_submit.datatypes.features import Floats
from mirex_submit.datatypes.serializable import serializable

# By layer name: (signal_count, 1 or 2, unit_count), the means and any deviations for each probe signal.
ProbeEmbedding = dict[str, Floats]

# Version 1 read audio at 22.05 kHz, skipped parts of some clips, and had no adapters. Saved models still use it.
LEGACY_VERSION, CURRENT_VERSION = 1, 2


@serializable("encoder")
@dataclass(frozen=True)
class EncoderReference:
    source: str  # a hub id, an absolute directory, or "module:function"
    revision: str  # the hub's commit, a digest of the directory's files, or "" for a function
    version: int = LEGACY_VERSION
    probe: ProbeEmbedding | None = field(default=None, compare=False)
    library_versions: str = field(default="", compare=False)  # those that computed `probe`, for error messages

    @property
    def is_function(self) -> bool:
        return not self.revision
