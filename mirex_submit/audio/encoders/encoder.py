"""The protocol that Hugging Face models and user functions implement, and its loader for worker processes."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from mirex_submit.audio.encoders.pooling import Moments, pool_moments
from mirex_submit.audio.encoders.reference import EncoderReference
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError


class Encoder(Protocol):
    sample_rate: int | None  # None: the file's own
    code_digest: str  # of a function's bytecode

    @property
    def max_process_count(self) -> int | None:
        """The maximum number of processes that load this encoder, or None for no limit."""

    def compute_moments(self, segment: Waveform) -> Iterator[Moments]:
        """Yield the moments of each window of one mono segment."""


class EncoderLoader(NamedTuple):
    """The arguments that load an encoder in another process."""

    reference: EncoderReference
    trust_remote_code: bool = False
    working_directory: str = ""  # searched for a function's module
    pickled_function: bytes | None = None
    run_id: str = ""  # makes a long-lived worker load a function again in each run


@lru_cache(maxsize=1)  # encoders run sequentially, and each may take gigabytes
def load_encoder(loader: EncoderLoader) -> Encoder:
    if loader.reference.is_function:
        from mirex_submit.audio.encoders.function import FunctionEncoder

        return FunctionEncoder(loader)
    from mirex_submit.audio.encoders.adapters.runner import HuggingFaceEncoder

    return HuggingFaceEncoder(loader)


def embed_segments(encoder: Encoder, segments: Iterable[Waveform]) -> dict[str, Floats]:
    """Return each layer's means and any deviations over all the segments, as (1 or 2, unit_count)."""
    with np.errstate(over="ignore", invalid="ignore"):
        layers = pool_moments(moments for segment in segments for moments in encoder.compute_moments(segment))
    for name, statistics in layers.items():
        if not np.isfinite(statistics).all():
            raise ClipError(f"layer {name} contains NaN or infinity")
    return layers
