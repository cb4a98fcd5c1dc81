import os
import signal

import pytest

from mirex_submit.errors import UsageError
from mirex_submit.parallel.runtime import RuntimeConfig, open_runtime
from mirex_submit.pipeline import extraction


def test_extraction_stops_if_every_clip_crashes_its_worker(monkeypatch):
    class CrashingExtractor:
        cache_key = "crashing"
        feature_sets = frozenset({"none"})
        max_process_count = 1

        def extract_features(self, sources, feature_sets):
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(extraction, "MAX_INITIAL_CRASH_COUNT", 2)
    with open_runtime(RuntimeConfig(quiet=True)) as runtime, pytest.raises(UsageError, match=r"first 2 clips.*memory"):
        list(extraction.extract_with_cache(["clip.wav"] * 1000, CrashingExtractor(), runtime))
