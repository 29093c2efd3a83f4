"""Where and on how many threads torch trains."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import Parallel, delayed

R = TypeVar("R")


def apart_from_r(function: Callable[..., R], *arguments: Any, **options: Any) -> R:
    """Call `function`, in a worker process if R is in this one: torch beside R can abort it."""
    if "rpy2.rinterface" in sys.modules or "rpytools" in sys.modules:  # the second is reticulate's
        return Parallel(n_jobs=2, backend="loky", max_nbytes=None)([delayed(function)(*arguments, **options)])[0]
    return function(*arguments, **options)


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
