"""Collects the warnings and errors of extraction, and logs each once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import ClipFeatures
from mirex_submit.errors import LOGGER, UsageError, format_count, format_truncated_list, log_warning
from mirex_submit.pipeline.extraction import ExtractionResult

_OFFLINE_WARNING = "is in an inaccessible directory, so its features come from the scratch directory"


class ClipLog:
    """Indices refer to `clips`, which has no repeated path."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._clips = clips
        self._warnings: dict[str, set[int]] = defaultdict(set)
        self.failures: dict[int, ExtractionResult] = {}

    @property
    def unreadable(self) -> dict[str, str]:
        return {self._clips[index].raw_path: self.failures[index].error for index in sorted(self.failures)}

    @property
    def offline_paths(self) -> list[str]:
        return [self._clips[index].path for index in sorted(self._warnings.get(_OFFLINE_WARNING, ()))]

    def filter_results(
        self, results: Iterable[tuple[int, ExtractionResult]], clip_indices: Sequence[int]
    ) -> Iterator[tuple[int, ClipFeatures]]:
        """Yield the index and features of each success. Result i belongs to the clip `clip_indices[i]`."""
        for result_index, result in results:
            index = clip_indices[result_index]
            if result.features is None:
                self.failures[index] = result
                continue
            for warning in result.features.warnings:
                self._warnings[warning].add(index)
            if result.is_offline:
                self._warnings[_OFFLINE_WARNING].add(index)
            yield index, result.features

    def log_problems(self) -> None:
        """Log the warnings and the unreadable clips. Raise UsageError if no clip is readable."""
        for failure in self.failures.values():
            if failure.traceback:
                LOGGER.debug(failure.traceback)
        if len(self.failures) == len(self._clips):
            causes = Counter(self.unreadable.values()).most_common()
            examples = {cause: path for path, cause in reversed(self.unreadable.items())}
            summaries = [
                f"{cause} ({format_count(count, 'clip')}, such as {examples[cause]})" for cause, count in causes
            ]
            raise UsageError(f"none of the clips could be read: {format_truncated_list(summaries, max_count=3)}")
        for warning, indices in sorted(self._warnings.items(), key=lambda item: (min(item[1]), item[0])):
            paths = [self._clips[index].raw_path for index in sorted(indices)]
            if len(paths) == 1:
                log_warning(f"{paths[0]} {warning}")
            else:
                log_warning(f"each of {len(paths):,} clips {warning}: {format_truncated_list(paths)}")
        for path, cause in self.unreadable.items():
            LOGGER.error("%s: %s", path, cause)
