"""The `mirex-submit` command: runs a subcommand, prints its messages and sets the exit status."""

import gc
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import NoReturn

from mirex_submit.cli.commands import Command, Keywords
from mirex_submit.cli.parser import parse_command_line
from mirex_submit.cli.streams import guard_standard_streams, print_result
from mirex_submit.errors import LOGGER, NOTICE, UsageError, is_out_of_memory
from mirex_submit.parallel.blas import BLAS_THREAD_ENVIRONMENT

EXIT_SUCCESS, EXIT_PARTIAL, EXIT_FAILURE, EXIT_INTERRUPTED = 0, 1, 2, 130


def main() -> NoReturn:
    guard_standard_streams()
    os.environ.update(BLAS_THREAD_ENVIRONMENT)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = run_command_line(sys.argv[1:])
    except Exception:  # a bug: Python's own status of 1 would mean that the outputs were written
        traceback.print_exc()
        status = EXIT_FAILURE
    if status in (EXIT_FAILURE, EXIT_INTERRUPTED):
        gc.collect()  # closes any pool that the unfinished work still holds
        if sum(not thread.daemon for thread in threading.enumerate()) > 1:
            os._exit(status)  # a thread inside libsvm cannot be stopped, and a normal exit would wait for it
    sys.exit(status)


def run_command_line(argv: Sequence[str]) -> int:
    """Run a subcommand, and return its exit status."""
    command, keywords = parse_command_line(argv)
    level = logging.DEBUG if keywords.pop("verbose", False) else NOTICE if keywords.get("quiet") else logging.WARNING
    handler, previous_level = _StderrHandler(level), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(min(level, logging.WARNING))
    try:
        return _run_command(command, keywords)
    except KeyboardInterrupt:
        LOGGER.error("interrupted. A rerun resumes from the features in the scratch directory.")
        return EXIT_INTERRUPTED
    except Exception as error:
        if isinstance(error, UsageError):
            LOGGER.error(error)
        elif is_out_of_memory(error):
            LOGGER.error("not enough memory. Raise the memory limit, or use fewer --jobs or fewer clips.")
        elif isinstance(error, OSError):
            LOGGER.error(f"{error.filename}: {error.strerror}." if error.filename else error)
        else:
            raise
        return EXIT_FAILURE
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(previous_level)


def _run_command(command: Command, keywords: Keywords) -> int:
    for convert in command.converters:
        convert(keywords)
    result = resolve_name(f"mirex_submit.{command.function}")(**keywords)
    if command.prints_ranking and (cause := print_result(result.ranking())):
        if "truth" in keywords and "outdir" not in keywords:  # the ranking is the only output of this `score`
            raise UsageError(f"cannot write the ranking to stdout: {cause}.")
        LOGGER.warning(f"cannot write the ranking to stdout ({cause}); the output directory is complete.")
    return EXIT_PARTIAL if command.reads_clips and result.unreadable else EXIT_SUCCESS


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "error" if record.levelno >= logging.ERROR else "note"
        print(f"{prefix}: {record.getMessage()}", file=sys.stderr, flush=True)
