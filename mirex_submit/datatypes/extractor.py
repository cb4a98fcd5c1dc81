"""What the extraction loop needs from a source of features."""

from collections.abc import Sequence
from typing import Protocol

from mirex_submit.datatypes.clips import ClipSource
from mirex_submit.datatypes.features import ClipFeatures
from mirex_submit.errors import ClipError


class Extractor(Protocol):
    """Audio descriptors, MIDI features or an encoder. It is pickled and runs in worker processes."""

    @property
    def cache_key(self) -> str:
        """Text that changes whenever the values do: a name, versions and parameters."""

    @property
    def feature_sets(self) -> frozenset[str]:
        """The requested feature sets. The name of every block starts with one of them."""

    @property
    def max_process_count(self) -> int | None:
        """A limit on the worker processes, such as 1 for a model on a GPU."""

    def extract_features(
        self, sources: Sequence[ClipSource], feature_sets: frozenset[str]
    ) -> list[ClipFeatures | ClipError]:
        """Return a result per source. `feature_sets` are the requested ones that the cache does not have.

        A UsageError stops the run. A result must not depend on the other sources in the batch.
        """
