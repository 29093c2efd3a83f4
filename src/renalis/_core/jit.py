"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Reordered sums let loops vectorise; infinities and NaN keep their meaning.
_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: F) -> F:
    """Compile on first use, cache on disk and release the GIL."""
    return cast(F, numba.njit(function, cache=True, nogil=True, fastmath=_MATH, error_model="numpy"))


def helper(function: F) -> F:
    """Compile a function that only kernels of the same file call, without wrappers for Python."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(function, fastmath=_MATH, error_model="numpy", **options))
