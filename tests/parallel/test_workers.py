import os
import signal
from contextlib import closing

import pytest

from mirex_submit.parallel.fault_tolerant_map import map_with_crash_isolation
from mirex_submit.parallel.processes import ProcessPool
from mirex_submit.parallel.threads import ThreadExecutor


@pytest.mark.parametrize("job_count", [1, 3])
def test_nested_tasks_finish_in_order(job_count):
    with closing(ThreadExecutor(job_count)) as executor:
        rows = executor.map(lambda row: list(executor.map(lambda column: row * column, range(40))), range(30))
        assert list(rows) == [[row * column for column in range(40)] for row in range(30)]


def test_thread_executor_submits_a_bounded_number_of_tasks_ahead():
    items = iter(range(1000))
    with closing(ThreadExecutor(2)) as executor:
        assert next(executor.map(abs, items)) == 0
    assert next(items) < 100


def test_task_exception_is_raised_in_the_caller():
    with closing(ThreadExecutor(2)) as executor, pytest.raises(ZeroDivisionError):
        list(executor.map(lambda number: 1 / number, [1, 0, 2]))


def test_only_the_items_that_crash_their_worker_fail():
    def square_batch(numbers):
        if {7, 30} & set(numbers):
            os.kill(os.getpid(), signal.SIGKILL)
        return [number**2 for number in numbers]

    with closing(ProcessPool(2)) as pool:
        actual = sorted(map_with_crash_isolation(pool, square_batch, range(40)))
    assert actual == [(number, None if number in (7, 30) else number**2) for number in range(40)]
