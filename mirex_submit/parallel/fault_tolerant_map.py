"""Maps a batch function over items in worker processes, so that an item that crashes its worker fails alone."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_BATCH_SIZE = 16


class Pool(Protocol):
    """Worker processes, local or on a cluster."""

    @property
    def worker_failure_type(self) -> type[Exception]:
        """The exception of a task whose worker died."""

    def get_worker_count(self) -> int: ...

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]: ...


def map_with_crash_isolation(
    pool: Pool, process_batch: Callable[[list[Item]], list[Result]], items: Sequence[Item]
) -> Iterator[tuple[int, Result | None]]:
    """Yield each item's index and result in order of completion. The result is None if the item crashes a worker."""
    queue = deque(range(len(items)))
    retry_queue: deque[int] = deque()
    running: dict[Future[list[Result]], list[int]] = {}

    def submit_batch(indices: list[int]) -> Future[list[Result]]:
        return pool.submit(process_batch, [items[index] for index in indices])

    while queue or running or retry_queue:
        worker_count = pool.get_worker_count()
        while queue and not retry_queue and len(running) < 2 * worker_count:
            # Batches shrink towards the end, so that the workers finish together.
            batch_size = max(1, min(_MAX_BATCH_SIZE, len(queue) // (4 * worker_count)))
            indices = [queue.popleft() for _ in range(batch_size)]
            running[submit_batch(indices)] = indices
        if running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                indices = running.pop(future)
                try:
                    yield from zip(indices, future.result(), strict=True)
                except pool.worker_failure_type:
                    retry_queue.extend(indices)
        else:
            index = retry_queue.popleft()
            try:
                yield index, submit_batch([index]).result()[0]
            except pool.worker_failure_type:
                yield index, None
