"""The Python end of the R package: one call, which takes and gives plain data."""

import logging
import os
import re
import warnings
from logging.handlers import BufferingHandler
from typing import Any

import numpy as np

from renalis._core.torch_runs import stop_worker
from renalis._r.session import BRIDGE
from renalis._r.wire import decode, encode
from renalis._reticulate import _jobs
from renalis._util.errors import RenalisError
from renalis.io._context import OPTIONS

BRIDGE_FOLDER = str(BRIDGE)


def show_progress() -> None:
    """A console such as RStudio's is no terminal, yet has a reader. The variable also reaches torch's worker."""
    os.environ.setdefault("RENALIS_PROGRESS", "1")


def _setting(value: Any) -> Any:
    """R has no scalars, and writes whole numbers as doubles."""
    if not isinstance(value, np.ndarray):
        return value
    items = [int(item) if isinstance(item, float) and item.is_integer() else item for item in value.tolist()]
    return items[0] if len(items) == 1 else items


def _in_r_terms(message: str) -> str:
    """Advice that names only a flag of the command line gets R's argument instead."""
    for name in ("unit", "clinical", *OPTIONS):
        if f"{name}=" not in message:
            message = re.sub(rf"(?<= )--{name.replace('_', '-')}(?![\w-])", f"{name}=", message)
    return message


def answer(message: list[bytearray]) -> list[bytearray]:
    """Run a function of `_jobs`. Its errors and notes come back as text, for R to raise as conditions."""
    request = decode(message)
    settings = {name: _setting(value) for name, value in request["settings"].items() if value is not None}
    logger, heard = logging.getLogger("renalis"), BufferingHandler(capacity=10**6)
    heard.setLevel(logging.WARNING)
    logger.addHandler(heard)
    reply: dict[str, Any] = {}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_: logger.warning("%s", text)
            reply["value"] = getattr(_jobs, request["job"][0])(**request["data"], **settings)
    except (RenalisError, OSError, MemoryError, TypeError) as error:  # the last is an unknown option
        reply["error"] = {"kind": type(error).__name__, "message": _in_r_terms(" ".join(str(error).split()))}
    finally:
        logger.removeHandler(heard)
        stop_worker()
    notes = np.array(list(dict.fromkeys(_in_r_terms(record.getMessage()) for record in heard.buffer)), dtype=object)
    return encode(reply | {"notes": notes})
