"""Threads for training, whose expensive steps (BLAS, libsvm, numba) release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol):
    """Runs tasks. No result may depend on the number of workers."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `function(item)` for each item, in order. Large data belongs in `function`, which is sent once."""


class SerialExecutor:
    """Runs tasks in the calling thread."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return map(function, items)


class ThreadExecutor:
    """A thread pool that supports nested calls: one fold's grid search uses the threads that other folds leave idle."""

    def __init__(self, job_count: int) -> None:
        self._thread_state = threading.local()
        self._max_pending_count = 8 * job_count  # bounds the results that are held in memory
        self._pool = ThreadPoolExecutor(job_count, initializer=setattr, initargs=(self._thread_state, "in_pool", True))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        pending: deque[tuple[Item, Future[Result]]] = deque()
        try:
            for item in items:
                pending.append((item, self._pool.submit(function, item)))
                if len(pending) == self._max_pending_count:
                    yield self._pop_result(function, pending)
            while pending:
                yield self._pop_result(function, pending)
        finally:
            for _, future in pending:
                future.cancel()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _pop_result(self, function: Callable[[Item], Result], pending: deque[tuple[Item, Future[Result]]]) -> Result:
        # A pool thread that only waited could deadlock the pool, so it runs the tasks that have not started.
        for index in range(len(pending) if hasattr(self._thread_state, "in_pool") else 0):
            if pending[0][1].done():
                break
            item, future = pending[index]
            if future.cancel():
                pending[index] = item, Future()
                pending[index][1].set_result(function(item))
        return pending.popleft()[1].result()
