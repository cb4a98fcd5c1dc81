"""The executors, worker processes and progress bars of one call."""

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from mirex_submit.errors import UsageError
from mirex_submit.parallel.blas import limit_blas_threads
from mirex_submit.parallel.fault_tolerant_map import Pool
from mirex_submit.parallel.threads import Executor, SerialExecutor, ThreadExecutor

if TYPE_CHECKING:
    from mirex_submit.parallel.processes import ProcessPool

Item = TypeVar("Item")


class RuntimeConfig(NamedTuple):
    """The options that never change a result."""

    cache_directory: str | None = None
    job_count: int | None = None  # None: every core that the process may use
    scheduler_address: str | None = None
    quiet: bool = False

    def get_job_count(self) -> int:
        if self.job_count:
            return self.job_count
        from loky import cpu_count

        return int(cpu_count())


@dataclass
class Runtime:
    config: RuntimeConfig
    executor: Executor
    nested_executor: Executor  # for use within a task of `executor`
    cluster: Pool | None = None
    _process_pool: "ProcessPool | None" = None

    def get_process_pool(self, task_count: int, max_process_count: int | None = None) -> Pool:
        """Return worker processes for tasks that may crash. Running ones are reused, with what they have loaded."""
        if self.cluster:
            return self.cluster
        from mirex_submit.parallel.processes import ProcessPool

        limit = min(filter(None, (max_process_count, self.config.get_job_count())))
        if not (self._process_pool and min(limit, task_count) <= self._process_pool.get_worker_count() <= limit):
            self.stop_processes()
            self._process_pool = ProcessPool(min(limit, task_count))
        return self._process_pool

    def start_processes(self, task_count: int, module_name: str) -> None:
        """Let local workers start and import a module while the caller does other work."""
        if not self.cluster:
            pool = self.get_process_pool(task_count)
            for _ in range(pool.get_worker_count()):
                pool.submit(_import_module, module_name)

    def stop_processes(self) -> None:
        if self._process_pool:
            self._process_pool.close()
            self._process_pool = None

    def run_in_worker(self, function: Callable[[], Item]) -> Item:
        pool = self.get_process_pool(self.config.get_job_count())
        try:
            return pool.submit(function).result()
        except pool.worker_failure_type as error:
            raise UsageError("a worker process crashed or was killed while loading an encoder.") from error

    def show_progress(self, items: Iterable[Item], total: int, title: str, *, unit: str = "clip") -> Iterator[Item]:
        """Yield the items, with a progress bar on stderr after the first second."""
        if self.config.quiet or total < 2 or sys.stderr is None:
            return iter(items)
        from tqdm import tqdm

        interval = 0.2 if sys.stderr.isatty() else 10  # seconds; a log file needs few updates
        return iter(tqdm(items, title, total, leave=False, unit=unit, mininterval=interval, delay=1, smoothing=0.05))


def _import_module(name: str) -> None:
    importlib.import_module(name)


@contextmanager
def open_runtime(config: RuntimeConfig) -> Iterator[Runtime]:
    with ExitStack() as stack:
        stack.enter_context(limit_blas_threads())
        if config.scheduler_address:
            from mirex_submit.parallel.cluster import DaskExecutor

            cluster = stack.enter_context(closing(DaskExecutor(config.scheduler_address)))
            yield Runtime(config, cluster, SerialExecutor(), cluster)
        else:
            threads = stack.enter_context(closing(ThreadExecutor(config.get_job_count())))
            runtime = Runtime(config, threads, threads)
            stack.callback(runtime.stop_processes)
            yield runtime
