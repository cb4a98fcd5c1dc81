"""Runs a submission's scripts on one fold, and measures the resources that its README reports."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mirex_submit.datatypes.clips import Clip, MediaType, TargetType
from mirex_submit.errors import UsageError
from mirex_submit.lists.writers import write_annotations, write_tsv
from mirex_submit.submission.scripts import Script, list_scripts

_MAX_WARM_UP_CLIP_COUNT = 30

# A child's peak memory starts from its parent's, so a small intermediate process starts the script.
_MEASURE_PEAK_MEMORY = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""


class ResourceUsage(NamedTuple):
    wall_seconds: float
    peak_memory_bytes: int  # of the largest process
    scratch_bytes: int  # on disk, after the script


class ResourceReport(NamedTuple):
    is_synthetic: bool
    clip_count: int
    test_clip_count: int
    output_count: int  # classes, tags or numeric targets
    thread_count: int
    usage_by_script: dict[str, ResourceUsage]


def measure_resources(
    submission_directory: Path,
    clips: Sequence[Clip] | None,
    media_type: MediaType,
    target_type: TargetType,
    jobs: int | None,
) -> ResourceReport:
    """Run the submission's scripts with the current interpreter, on `clips` or, if None, on synthetic clips."""
    from loky import cpu_count

    from mirex_submit.datatypes.targets import Targets
    from mirex_submit.submission.synthetic_clips import synthesize_clips

    thread_count, is_synthetic, scripts = jobs or cpu_count(), clips is None, list_scripts(target_type)
    with tempfile.TemporaryDirectory() as temporary_directory:
        clips = clips or synthesize_clips(Path(temporary_directory), media_type, target_type)
        clips = sorted(clips, key=lambda clip: clip.label or "")  # every third clip is then a stratified sample
        # The first calls include just-in-time compilation, which happens once and would dominate the measurement.
        warm_up_directory, fold_directory = Path(temporary_directory, "warm-up"), Path(temporary_directory, "fold")
        _write_fold(warm_up_directory, clips[:: len(clips) // _MAX_WARM_UP_CLIP_COUNT + 1], target_type)
        train_test_script = next(script for script in scripts if script.subcommand == "train-test")
        _run_script(submission_directory, train_test_script, warm_up_directory, thread_count)
        test_clip_count = _write_fold(fold_directory, clips, target_type)
        usage_by_script = {
            script.name: _measure_script(submission_directory, script, fold_directory, thread_count)
            for script in scripts
        }
    output_count = Targets.from_clips(clips, target_type).output_count
    return ResourceReport(is_synthetic, len(clips), test_clip_count, output_count, thread_count, usage_by_script)


def _write_fold(directory: Path, clips: Sequence[Clip], target_type: TargetType) -> int:
    """Write lists named after the scripts' positionals. Every third clip is a test clip; return their count."""
    test_clips = clips[2::3] or clips[:1]
    write_tsv(directory / "LIST", [[clip.path] for clip in clips])
    write_annotations(directory / "TRAIN", [clip for index, clip in enumerate(clips) if index % 3 != 2], target_type)
    write_tsv(directory / "TEST", [[clip.path] for clip in test_clips])
    return len(test_clips)


def _run_script(
    submission_directory: Path, script: Script, working_directory: Path, thread_count: int
) -> subprocess.CompletedProcess[str]:
    import_paths = [os.path.abspath(entry) for entry in [str(Path(__file__).parents[2]), *sys.path] if entry]
    command = ["bash", str(submission_directory / script.name), "-numThreads", str(thread_count), *script.positionals]
    return subprocess.run(
        [sys.executable, "-I", "-c", _MEASURE_PEAK_MEMORY, *command],
        cwd=working_directory,
        env=os.environ | {"MIREX_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(import_paths)},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def _measure_script(
    submission_directory: Path, script: Script, working_directory: Path, thread_count: int
) -> ResourceUsage:
    start_time = time.perf_counter()
    process = _run_script(submission_directory, script, working_directory, thread_count)
    wall_seconds = time.perf_counter() - start_time
    if process.returncode:  # unreadable clips cost nothing, so they would make the measurement too low
        raise UsageError(
            f"{script.name} exited with status {process.returncode}, so no submission was written. Its last output:\n"
            f"{process.stderr.strip()[-1000:]}"
        )
    scratch_bytes = sum(512 * path.stat().st_blocks for path in working_directory.glob("SCRATCH/**/*"))
    return ResourceUsage(wall_seconds, int(process.stdout), scratch_bytes)
