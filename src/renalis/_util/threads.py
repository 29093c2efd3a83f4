"""Threads for kernels that release the GIL."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from numbers import Integral
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from renalis._util.errors import InputError
from renalis._util.messages import progress

T = TypeVar("T")
R = TypeVar("R")

# Few enough to stay in the cache between the passes over them.
_BLOCK_VALUES = 2**20
# More would only wait for memory.
_MOST_BLOCK_WORKERS = 4

# Both look through the system on every call, which would outweigh a small job.
_cores = cache(cpu_count)


@lru_cache(1)
def _native_pools(n_modules: int) -> ThreadpoolController:
    """Looked for anew after an import, which may have brought another BLAS."""
    return ThreadpoolController()


def worker_count(n_jobs: int) -> int:
    """Read `n_jobs` as joblib does: -1 is every core, -2 all but one."""
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs={n_jobs!r} cannot be used; give a number of cores, or -1 for all.")
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def one_blas_thread() -> AbstractContextManager[object]:
    """For many small products, whose threads would wait for each other on a busy machine."""
    return _native_pools(len(sys.modules)).limit(limits=1, user_api="blas")


def thread_map(function: Callable[[T], R], items: Sequence[T], n_jobs: int, title: str | None) -> list[R]:
    """Apply `function` to each item, in order. BLAS gets one thread, so results ignore `n_jobs`."""
    workers = min(worker_count(n_jobs), len(items))
    with one_blas_thread():
        if workers <= 1:
            return list(progress(map(function, items), title, len(items)))
        with ThreadPoolExecutor(workers) as pool:
            return list(progress(pool.map(function, items), title, len(items)))


def map_blocks(
    function: Callable[[slice], R], shape: tuple[int, ...], title: str | None = None, least: int = 1
) -> list[R]:
    """Apply `function` to slices of the first axis of a large matrix, each of at `least` so many rows."""
    step = max(least, _BLOCK_VALUES // max(shape[1], 1))
    blocks = [slice(start, min(start + step, shape[0])) for start in range(0, max(shape[0], 1), step)]
    return thread_map(function, blocks, min(_cores(), _MOST_BLOCK_WORKERS), title)
