"""The extraction loop for every `Extractor`: from the cache where possible, otherwise in worker processes."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from mirex_submit.datatypes.clips import ClipSource
from mirex_submit.datatypes.extractor import Extractor
from mirex_submit.datatypes.features import ClipFeatures
from mirex_submit.errors import ClipError, UsageError, is_out_of_memory, log_warning
from mirex_submit.parallel.fault_tolerant_map import map_with_crash_isolation
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.storage.cache import CacheEntry, FeatureCache
from mirex_submit.storage.digest_index import DigestIndex, FileState, compute_file_state, get_file_signature, is_offline

MAX_INITIAL_CRASH_COUNT = 12  # each costs a restart of the workers
_EMPTY_ENTRY = CacheEntry(frozenset(), ClipFeatures({}))


class ExtractionResult(NamedTuple):
    features: ClipFeatures | None  # may have more blocks than were requested
    error: str = ""  # why `features` is None
    traceback: str = ""  # of an unexpected exception
    cache_error: str = ""  # why the features could not be cached
    is_offline: bool = False


def extract_with_cache(
    sources: Sequence[ClipSource], extractor: Extractor, runtime: Runtime, *, cache_only: bool = False
) -> Iterator[tuple[int, ExtractionResult]]:
    """Yield each source's index and result, in any order.

    With `cache_only` the results have no blocks, and a failure to write the cache is an error instead of a warning.
    """
    directory = runtime.config.cache_directory
    task = _ExtractionTask(extractor, directory, cache_only)
    warning_logged = False
    for index, result in runtime.show_progress(_run_task(task, sources, runtime), len(sources), "extracting"):
        if result.cache_error and not warning_logged:
            message = f"cannot write features to the scratch directory {directory} ({result.cache_error})."
            if cache_only:
                raise UsageError(f"{message} Free some space or choose another directory; a rerun resumes.")
            log_warning(f"{message} Continuing without caching.")
            warning_logged = True
        yield index, result


def _run_task(
    task: "_ExtractionTask", sources: Sequence[ClipSource], runtime: Runtime
) -> Iterator[tuple[int, ExtractionResult]]:
    uncached_indices: list[int] = []
    for index, source in enumerate(sources):
        # After the first miss, workers start anyway, and they hash the remaining files in parallel.
        if result := task.read_cached(source, may_hash=not uncached_indices):
            yield index, result
        else:
            uncached_indices.append(index)
    if not uncached_indices:
        return
    pool = runtime.get_process_pool(len(uncached_indices), task.extractor.max_process_count)
    uncached_sources = [sources[index] for index in uncached_indices]
    has_result = False
    for count, (index, result) in enumerate(map_with_crash_isolation(pool, task.extract_batch, uncached_sources), 1):
        has_result |= result is not None
        if count == MAX_INITIAL_CRASH_COUNT and not has_result:
            raise UsageError(
                f"a worker process crashed or was killed on each of the first {count} clips, most likely for lack of "
                "memory. Raise the memory limit, or use fewer --jobs."
            )
        yield uncached_indices[index], result or ExtractionResult(None, "its worker process crashed or was killed")


@dataclass(frozen=True)
class _ExtractionTask:
    extractor: Extractor
    cache_directory: str | None
    cache_only: bool

    def read_cached(self, source: ClipSource, *, may_hash: bool) -> ExtractionResult | None:
        """Return the cached result, if it is complete and current. `may_hash` also looks up a new path by content."""
        if not (self.cache_directory and isinstance(source, str)):
            return None
        digest_index = DigestIndex(self.cache_directory)
        state, signature = digest_index.read_state(source), get_file_signature(source)
        offline = state is not None and signature is None and is_offline(source, state)
        is_indexed = state is not None and (offline or state.signature == signature)
        if not is_indexed:
            state = compute_file_state(source) if may_hash else None
        entry = self._read_entry(state)
        if state is None or not self.extractor.feature_sets <= entry.feature_sets:
            return None
        if not is_indexed:
            with suppress(OSError):  # the next run hashes the file again
                digest_index.write_state(source, state)
        return self._make_result(entry.features)._replace(is_offline=offline)

    def extract_batch(self, sources: list[ClipSource]) -> list[ExtractionResult]:
        """Run in a worker process. An unexpected exception fails only the clip that causes it."""
        try:
            return self._extract_missing_features(sources)
        except UsageError:
            raise
        except Exception as error:
            if len(sources) > 1:
                return [result for source in sources for result in self.extract_batch([source])]
            cause = "not enough memory" if is_out_of_memory(error) else f"{type(error).__name__}: {error}"
            return [ExtractionResult(None, cause.strip().splitlines()[0][:300], traceback.format_exc())]

    def _extract_missing_features(self, sources: list[ClipSource]) -> list[ExtractionResult]:
        states = [
            compute_file_state(source) if self.cache_directory and isinstance(source, str) else None
            for source in sources
        ]
        entries = list(map(self._read_entry, states))
        missing_sets = [self.extractor.feature_sets - entry.feature_sets for entry in entries]
        extracted: dict[int, ClipFeatures | ClipError] = {}
        for feature_sets in set(missing_sets) - {frozenset()}:
            indices = [index for index, missing in enumerate(missing_sets) if missing == feature_sets]
            batch = self.extractor.extract_features([sources[index] for index in indices], feature_sets)
            extracted.update(zip(indices, batch, strict=True))
        return [
            self._store_features(source, states[index], entries[index], extracted.get(index))
            for index, source in enumerate(sources)
        ]

    def _store_features(
        self, source: ClipSource, state: FileState | None, entry: CacheEntry, extracted: ClipFeatures | ClipError | None
    ) -> ExtractionResult:
        if isinstance(extracted, ClipError):
            return ExtractionResult(None, str(extracted))
        if extracted is not None:
            warnings = tuple(dict.fromkeys(entry.features.warnings + extracted.warnings))
            features = replace(extracted, blocks=entry.features.blocks | extracted.blocks, warnings=warnings)
            entry = CacheEntry(entry.feature_sets | self.extractor.feature_sets, features)
        result = self._make_result(entry.features)
        # If the file changed after it was hashed, the features may not be those of the hashed content.
        if state and self.cache_directory and isinstance(source, str) and state.signature == get_file_signature(source):
            try:
                if extracted is not None:
                    FeatureCache(self.cache_directory, self.extractor.cache_key).write_entry(state.digest, entry)
                DigestIndex(self.cache_directory).write_state(source, state)
            except OSError as error:
                return result._replace(cache_error=error.strerror or str(error))
        return result

    def _read_entry(self, state: FileState | None) -> CacheEntry:
        if state is None or self.cache_directory is None:
            return _EMPTY_ENTRY
        return FeatureCache(self.cache_directory, self.extractor.cache_key).read_entry(state.digest) or _EMPTY_ENTRY

    def _make_result(self, features: ClipFeatures) -> ExtractionResult:
        return ExtractionResult(replace(features, blocks={}) if self.cache_only else features)
