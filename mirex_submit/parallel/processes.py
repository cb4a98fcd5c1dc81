"""Local worker processes. They are spawned by loky, so a script needs no `__main__` guard and may use threads."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any, TypeVar, cast

from loky import ProcessPoolExecutor

from mirex_submit.parallel.allocator import retain_freed_memory
from mirex_submit.parallel.blas import BLAS_THREAD_ENVIRONMENT

Result = TypeVar("Result")

# By default loky restarts a worker that grows by 300 MB, as one does when it loads an encoder.
_LOKY_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class ProcessPool:
    """A pool that restarts after a worker dies."""

    worker_failure_type: type[Exception] = BrokenExecutor

    def __init__(self, process_count: int) -> None:
        self._process_count = process_count
        self._executor = self._start_executor()

    def get_worker_count(self) -> int:
        return self._process_count

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        with _defer_sigint():
            try:
                return self._executor.submit(function, *arguments)
            except BrokenExecutor:
                self._executor = self._start_executor()
                return self._executor.submit(function, *arguments)

    def close(self) -> None:
        # An idle worker has no unsaved state, and killing it skips numba's slow shutdown.
        self._executor.shutdown(wait=True, kill_workers=True)  # type: ignore[call-arg]

    def _start_executor(self) -> Executor:
        environment = BLAS_THREAD_ENVIRONMENT | _LOKY_ENVIRONMENT
        executor = ProcessPoolExecutor(
            self._process_count, initializer=_initialize_worker, initargs=(os.getpid(),), env=environment
        )
        return cast(Executor, executor)


@contextmanager
def _defer_sigint() -> Iterator[None]:
    """Defer SIGINT until the block exits. Workers spawned in it inherit the mask, and their parent stops them."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    resource_tracker.ensure_running()  # starting it later would unblock SIGINT
    with ExitStack() as stack:
        handler = signal.getsignal(signal.SIGINT)
        if callable(handler) and threading.current_thread() is threading.main_thread():
            # The mask covers only this thread, but Python runs the handler here whichever thread gets the signal.
            received_signals: list[int] = []
            stack.callback(lambda: signal.raise_signal(signal.SIGINT) if received_signals else None)
            stack.callback(signal.signal, signal.SIGINT, handler)
            signal.signal(signal.SIGINT, lambda number, _: received_signals.append(number))
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
        yield


def _initialize_worker(parent_pid: int) -> None:
    """Configure the allocator, ignore SIGINT, and exit if the parent process is killed."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    retain_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch_parent, daemon=True).start()
