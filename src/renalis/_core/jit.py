"""The one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Reordered sums let loops vectorise; infinities and NaN keep their meaning.
_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: F) -> F:
    """Compile on first use, cache on disk and release the GIL."""
    compiled = numba.njit(function, nogil=True, fastmath=_MATH, error_model="numpy")
    with suppress(RuntimeError):  # neither the install nor the home folder can be written, as in some containers
        compiled.enable_caching()
    return cast(F, compiled)


def helper(function: F) -> F:
    """Compile a function that only kernels of the same file call, without wrappers for Python."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(function, fastmath=_MATH, error_model="numpy", **options))
