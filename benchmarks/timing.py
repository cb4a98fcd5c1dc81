"""Helpers that the benchmarks share: timing whole processes, reading and writing lists, and printing tables."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from loky import cpu_count

BIN = Path(__file__).resolve().parents[1] / "bin"
CORE_COUNT = cpu_count()

# A small intermediate process runs the command, because on Linux a child's peak memory starts from its parent's.
_MEASURE_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class ProcessCost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # of the process and its workers
    megabytes: float  # the peak of the largest of them


def measure_process(*argv: object, expected_status: int = 0, run_count: int = 1) -> ProcessCost:
    """Run a command, and return the cost of its median run."""
    costs = []
    for _ in range(run_count):
        process = subprocess.run(
            [sys.executable, "-c", _MEASURE_SCRIPT, *map(str, argv)], capture_output=True, text=True
        )
        status, wall_seconds, cpu_seconds, peak = map(float, process.stdout.split())
        if status != expected_status:
            raise SystemExit(f"{argv} exited with status {status}:\n{process.stderr}")
        costs.append(ProcessCost(wall_seconds, cpu_seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)))
    return sorted(costs)[run_count // 2]


def measure_command(*argv: object, **options: int) -> ProcessCost:
    return measure_process(BIN / "mirex-submit", *argv, **options)


def measure_call(function, *arguments, **keywords):
    """Return the wall-clock seconds and the result."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")


def read_column(path: Path, index: int) -> list[str]:
    return [line.split("\t")[index] for line in path.read_text(encoding="utf-8").splitlines()]


def write_list(path: Path, *columns: list) -> Path:
    path.write_text("".join("\t".join(map(str, cells)) + "\n" for cells in zip(*columns, strict=True)), "utf-8")
    return path
