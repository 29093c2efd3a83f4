"""`renalis doctor`."""

import platform
import re
from argparse import Namespace
from importlib import metadata

from renalis._core.torch_runs import TORCH_REMEDY
from renalis._r.session import RPY2_REMEDY, package_remedy, versions
from renalis._util.errors import RenalisError

_R_PACKAGES = ("glmnet", "pvclust", "TCGAbiolinks", "SummarizedExperiment")


def _installed(package: str, remedy: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return f"missing: {remedy}"


def run(arguments: Namespace) -> None:
    """Print a line per part. R is optional, so its absence is no failure."""
    required = [re.split(r"[^\w-]", line)[0] for line in metadata.requires("renalis") or [] if "extra" not in line]
    lines = {"Python": platform.python_version()}
    lines |= {package: _installed(package, f"run pip install {package}") for package in ["renalis", *required]}
    lines["torch"] = _installed("torch", f"only the networks need it; {TORCH_REMEDY}")
    lines["rpy2"] = _installed("rpy2", f"only backend 'r' needs it; {RPY2_REMEDY}")
    try:
        lines |= {name: found or f"missing: {package_remedy(name)}" for name, found in versions(*_R_PACKAGES).items()}
    except RenalisError as error:
        lines["R"] = str(error)
        lines |= {name: f"not checked; once R works, {package_remedy(name)}" for name in _R_PACKAGES}
    for name, state in lines.items():
        print(f"{name:<22}{state}")
