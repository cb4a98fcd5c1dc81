"""Single-threaded BLAS. A matrix product's last bits depend on its thread count, and results must not."""

import os
from contextlib import AbstractContextManager, nullcontext

BLAS_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, unless the environment already does. Exiting the context restores the limit."""
    if BLAS_THREAD_ENVIRONMENT.items() <= os.environ.items():
        return nullcontext()
    import scipy.linalg  # noqa: F401  (the limit applies only to libraries that are already loaded)
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit
