"""Start R when it is first needed, and call the bridge scripts with plain data."""

import builtins
import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from renalis._r import wire
from renalis._util.errors import BackendError, RError, check_choice
from renalis._util.messages import info, note

BACKENDS = ("python", "r", "auto")
RPY2_REMEDY = "install R, then run pip install rpy2==3.5.17 (R before 4.5) or pip install -U rpy2 (R 4.5 and later)"

# R is not safe for threads, on which joblib may run folds.
_ONE_THREAD_IN_R = threading.Lock()
_IN_WHEEL = Path(__file__).parent / "bridge"
BRIDGE = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "r_shims" / "bridge"
# The R package sets this when it starts Python.
r_answer: Callable | None = None


@cache
def _start() -> tuple[Any, Any]:
    """The rpy2 interface, and the R function through which every call goes."""
    library_path = os.environ.get("LD_LIBRARY_PATH")
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:  # a missing or mismatched R surfaces as one of many types
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        raise BackendError(f"R does not start ({cause}); {RPY2_REMEDY}.") from error
    finally:
        # rpy2 puts R's folders first, where a worker process could find another Python's library.
        os.environ.pop("LD_LIBRARY_PATH", None)
        os.environ.update({} if library_path is None else {"LD_LIBRARY_PATH": library_path})
    return rinterface, rinterface.baseenv["source"](str(BRIDGE / "guarded.R"), local=rinterface.baseenv["new.env"]())[0]


def _to_r(r: Any, value: Any) -> Any:
    if value is None or isinstance(value, r.Sexp):
        return r.NULL if value is None else value
    if isinstance(value, dict):
        items = r.ListSexpVector([_to_r(r, item) for item in value.values()])
        items.do_slot_assign("names", r.StrSexpVector(list(value)))
        return items
    array = np.asarray(value)
    if array.dtype.kind in "UO":
        return r.StrSexpVector([r.NA_Character if text is None else text for text in array.ravel().tolist()])
    if array.dtype == bool:
        return r.BoolSexpVector(array.ravel().tolist())
    vector = r.FloatSexpVector.from_memoryview(array.astype(float).ravel(order="F").data)
    if array.ndim > 1:
        vector.do_slot_assign("dim", r.IntSexpVector(array.shape))
    return vector


def _from_r(r: Any, value: Any) -> Any:
    if value.typeof == r.RTYPES.VECSXP:
        return {name: _from_r(r, item) for name, item in zip(value.names, value, strict=True)} if len(value) else {}
    if value.typeof == r.RTYPES.STRSXP:
        return np.array([None if text is r.NA_Character else text for text in value], dtype=object)
    if value.typeof not in (r.RTYPES.REALSXP, r.RTYPES.INTSXP, r.RTYPES.LGLSXP):
        return value
    doubles = r.baseenv["as.double"](value)
    numbers = np.array(doubles.memoryview()) if len(doubles) else np.empty(0)
    return wire.from_r_numbers(numbers, flags=value.typeof == r.RTYPES.LGLSXP)


def _calling_r() -> Callable:
    """wire.R's `answer`, in the R that runs this Python through reticulate."""
    global r_answer
    if r_answer is None:
        # reticulate's handle on R is a plain variable, which the user's own `r` may have replaced.
        named_r = (getattr(module, "r", None) for module in (sys.modules["__main__"], builtins))
        r = next((found for found in named_r if type(found).__name__ == "R"), None)
        if r is None:
            raise BackendError("Python's variable r hides reticulate's link to R; rename it and restart R.")
        r_answer = r["function(path) { sys.source(path, wire <- new.env()); wire$answer }"](str(BRIDGE / "wire.R"))
    return r_answer


def call(script: str, function: str, **arguments: Any) -> dict[str, Any]:
    """Run a bridge function on plain data. Lists return as dicts and vectors flat; other objects stay R's."""
    path = str(BRIDGE / f"{script}.R")
    if "rpytools" in sys.modules:  # reticulate's module; rpy2 would start a second R
        reply = wire.decode(_calling_r()(wire.encode({"script": path, "name": function, "arguments": arguments})))
    else:
        with _ONE_THREAD_IN_R:
            r, guarded = _start()
            reply = _from_r(r, guarded(path, function, _to_r(r, arguments)))
    for warning in reply["warnings"]:
        note(f"R warns in {script}: {warning}")
    if len(reply["error"]):
        raise RError(f"R stopped in {script}: {reply['error'][0]}")
    return reply["value"]


def versions(*packages: str) -> dict[str, str]:
    """Versions of R and of `packages`; empty for a package that does not load."""
    return {name: str(found[0]) for name, found in call("session", "versions", packages=packages).items()}


def package_remedy(package: str) -> str:
    """How to get an R package."""
    installer = "BiocManager::install" if package in ("TCGAbiolinks", "SummarizedExperiment") else "install.packages"
    return f'run {installer}("{package}") in R'


def require(package: str, otherwise: str | None = None) -> None:
    """Refuse to go on unless R has `package`; `otherwise` is what the user can do without it."""
    alternative = f", or {otherwise}" if otherwise else ""
    try:
        found = versions(package)[package]
    except BackendError as error:
        raise BackendError(f"{package} is needed, but {str(error).removesuffix('.')}{alternative}.") from error
    if not found:
        raise BackendError(f"R has no {package}; {package_remedy(package)}{alternative}.")


def resolve_backend(backend: str, package: str) -> str:
    """Settle on ``"python"`` or ``"r"`` for work that R does with `package`."""
    check_choice("backend", backend, BACKENDS)
    if backend == "python":
        return backend
    try:
        require(package, "use backend='python'")
    except BackendError as error:
        if backend == "r":
            raise
        info(f"Using the native version of {package}. {error}")
        return "python"
    info(f"Using {package} in R.")
    return "r"
