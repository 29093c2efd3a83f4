"""Start R when it is first needed, and call the bridge scripts with plain data."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from renalis._util.errors import BackendError, RError, check_choice
from renalis._util.messages import note, tell

BACKENDS = ("python", "r", "auto")
RPY2_REMEDY = "install R, then run pip install 'rpy2==3.5.17' (R before 4.5) or pip install rpy2 (R 4.5 and later)"

_IN_WHEEL = Path(__file__).parent / "bridge"
_BRIDGE = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "r_shims" / "bridge"


@cache
def _start() -> tuple[Any, Any]:
    """The rpy2 interface, and the R function through which every call goes."""
    if "rpytools" in sys.modules:
        raise BackendError("rpy2 cannot run inside reticulate; use backend='python'.")
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:  # a missing or mismatched R surfaces as one of many types
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        raise BackendError(f"R does not start ({cause}); {RPY2_REMEDY}, or use backend='python'.") from error
    return rinterface, rinterface.baseenv["source"](str(_BRIDGE / "guarded.R"), local=rinterface.baseenv["new.env"]())[
        0
    ]


def _to_r(r: Any, value: Any) -> Any:
    if value is None:
        return r.NULL
    array = np.asarray(value)
    if array.dtype.kind == "U":
        return r.StrSexpVector(array.ravel().tolist())
    vector = r.FloatSexpVector.from_memoryview(array.astype(float).ravel(order="F").data)
    if array.ndim > 1:
        vector.do_slot_assign("dim", r.IntSexpVector(array.shape))
    return vector


def call(script: str, function: str, **arguments: Any) -> dict[str, np.ndarray]:
    """Run a bridge function on numbers and strings; its named results return flat, in R's column order."""
    r, guarded = _start()
    r_arguments = r.baseenv["list"](**{name: _to_r(r, value) for name, value in arguments.items()})
    error, warnings, value = guarded(str(_BRIDGE / f"{script}.R"), function, r_arguments)
    for warning in warnings:
        note(f"R warns in {script}: {warning}")
    if len(error):
        raise RError(f"R stopped in {script}: {error[0]}")
    return {name: np.array(list(r.baseenv["as.vector"](item))) for name, item in zip(value.names, value, strict=True)}


def versions(*packages: str) -> dict[str, str]:
    """Versions of R and of `packages`; empty for a package that does not load."""
    return {name: str(found[0]) for name, found in call("session", "versions", packages=packages).items()}


def package_remedy(package: str) -> str:
    """How to get an R package."""
    installer = "BiocManager::install" if package == "TCGAbiolinks" else "install.packages"
    return f'run {installer}("{package}") in R'


def resolve_backend(backend: str, package: str) -> str:
    """Settle on ``"python"`` or ``"r"`` for work that R does with `package`."""
    check_choice("backend", backend, BACKENDS)
    if backend == "python":
        return backend
    try:
        if not versions(package)[package]:
            raise BackendError(f"R has no {package}; {package_remedy(package)}, or use backend='python'.")
    except BackendError as error:
        if backend == "r":
            raise
        tell(f"Using the native version of {package}. {error}")
        return "python"
    tell(f"Using {package} in R.")
    return "r"
