"""Where and on how many threads torch trains."""

import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

from renalis._util.errors import BackendError

R = TypeVar("R")

TORCH_REMEDY = "run pip install torch, or on an Intel Mac install pytorch from conda-forge"
_IDLE_SECONDS = 20


@cache
def _worker() -> ProcessPoolExecutor:
    # R's library path lists the system's folders, where the worker could find another Python's library.
    libraries = filter(None, [sysconfig.get_config_var("LIBDIR"), os.environ.get("LD_LIBRARY_PATH")])
    return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env={"LD_LIBRARY_PATH": os.pathsep.join(libraries)})


def stop_worker(*, kill: bool = False) -> None:
    """End the worker, if there is one. R leaves without telling Python, so the R package does this after each job."""
    if _worker.cache_info().currsize:
        _worker().shutdown(kill_workers=kill)
        _worker.cache_clear()


def in_torch_process(function: Callable[..., R], *arguments: Any) -> R:
    """Call `function`, in a worker process if R is in this one: torch beside R can abort it."""
    if find_spec("torch") is None:
        raise BackendError(f"This network trains in torch, which is not installed; {TORCH_REMEDY}.")
    if "rpy2.rinterface" not in sys.modules and "rpytools" not in sys.modules:  # the second is reticulate's
        return function(*arguments)
    try:
        return _worker().submit(function, *arguments).result()
    except BaseException as error:  # after an interrupt it would go on training
        stop_worker(kill=not isinstance(error, Exception))
        raise


@contextmanager
def one_torch_thread() -> Iterator[Callable[[], None]]:
    """Keep torch's arithmetic, and so the result, the same for any ``n_jobs``. New threads call what is yielded."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield lambda: torch.set_num_threads(1)
    finally:
        torch.set_num_threads(threads)
