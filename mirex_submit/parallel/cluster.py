"""A Dask cluster in place of the local threads and processes."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from mirex_submit.errors import UsageError, log_warning
from mirex_submit.parallel.allocator import retain_freed_memory
from mirex_submit.parallel.blas import limit_blas_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_TIMEOUT_SECONDS = 3


class DaskExecutor:
    """Implements both `Executor` and `Pool`. It cannot be sent within a task."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise UsageError("--scheduler needs Dask. In the checkout, run: pip install '.[cluster]'") from error
        self.worker_failure_type: type[Exception] = distributed.KilledWorker
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"--scheduler {address}: cannot connect to a Dask scheduler ({error}). Start one with "
                "`dask scheduler`, and pass the address that it prints."
            ) from error
        if not self._client.nthreads():
            log_warning(f"waiting for a worker to join {address}; `dask worker {address}` starts one")
            self._client.wait_for_workers(1)
        self._executor = self._client.get_executor(pure=False)

    def get_worker_count(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = self._executor.submit(_run_task, function, *arguments)
        return future

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        # The function is sent as a task, which the scheduler can rerun. Scattered data would be lost with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            function_future = self._client.submit(_return_argument, _Pickled(function), pure=False)
        futures = [self._client.submit(_run_mapped_task, function_future, _Pickled(item), pure=False) for item in items]
        try:
            for future in futures:
                yield future.result().value
        except self.worker_failure_type as error:
            raise UsageError(f"a task killed each worker that ran it. Give the workers more memory. {error}") from error

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


@dataclass(frozen=True)
class _Pickled:
    """A value that is sent as one pickle.

    Dask's own format delivers unaligned arrays, on which numpy takes other code paths that change the last bits.
    """

    value: Any

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _load_pickled, (cloudpickle.dumps(self.value),)


def _load_pickled(data: bytes) -> _Pickled:
    return _Pickled(pickle.loads(data))


def _run_mapped_task(function: _Pickled, item: _Pickled) -> _Pickled:
    return _Pickled(_run_task(function.value, item.value))


def _return_argument(argument: Item) -> Item:
    return argument


@cache
def _initialize_worker() -> None:
    limit_blas_threads()
    retain_freed_memory()


def _run_task(function: Callable[..., Result], *arguments: Any) -> Result:
    _initialize_worker()
    return function(*arguments)
