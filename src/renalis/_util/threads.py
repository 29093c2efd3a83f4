"""Threads for kernels that release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from renalis._util.errors import InputError
from renalis._util.messages import progress

T = TypeVar("T")
R = TypeVar("R")

# Both look through the system on every call, which would outweigh a small bootstrap.
_cores = cache(cpu_count)
_native_pools = cache(ThreadpoolController)


def worker_count(n_jobs: int) -> int:
    """Read `n_jobs` as joblib does: -1 is every core, -2 all but one."""
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs={n_jobs!r} cannot be used; give a number of cores, or -1 for all.")
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def thread_map(function: Callable[[T], R], items: Sequence[T], n_jobs: int, title: str) -> list[R]:
    """Apply `function` to each item, in order. BLAS gets one thread, so results ignore `n_jobs`."""
    with _native_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(worker_count(n_jobs)) as pool:
        return list(progress(pool.map(function, items), title, len(items)))
