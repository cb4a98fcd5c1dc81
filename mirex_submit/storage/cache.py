"""The feature cache. Entries are addressed by file content, so that moved, renamed and copied files share them."""

import os
from typing import NamedTuple

from mirex_submit.datatypes.features import ClipFeatures
from mirex_submit.storage.digest_index import get_shard_path
from mirex_submit.storage.serialization import CorruptFileError, read_container, write_container

_SIGNATURE = b"mirex-submit.ftr"
_FORMAT_VERSION = 2


class CacheEntry(NamedTuple):
    feature_sets: frozenset[str]  # those computed so far
    features: ClipFeatures


class FeatureCache(NamedTuple):
    directory: str
    key: str  # the extractor's `cache_key`

    def read_entry(self, digest: str) -> CacheEntry | None:
        """Return the entry for the file content with this digest, or None if it is absent or corrupt."""
        try:
            content = read_container(self._get_entry_path(digest), {})
        except (OSError, CorruptFileError):
            return None
        features = ClipFeatures(
            content["blocks"], tuple(content["warnings"]), content["metadata"], content["properties"]
        )
        return CacheEntry(frozenset(content["feature_sets"]), features)

    def write_entry(self, digest: str, entry: CacheEntry) -> None:
        content = {"feature_sets": sorted(entry.feature_sets)} | vars(entry.features)
        write_container(self._get_entry_path(digest), _SIGNATURE, _FORMAT_VERSION, content, durable=False)

    def _get_entry_path(self, digest: str) -> str:
        return get_shard_path(os.path.join(self.directory, "features"), f"{_FORMAT_VERSION} {self.key} {digest}")
