"""Log lines and progress bars, quiet inside steps that repeat."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

logger = logging.getLogger("renalis")
_quiet = ContextVar("quiet", default=False)


@contextmanager
def quiet() -> Iterator[None]:
    """Hide bars and demote messages, so that fifteen folds do not say one thing fifteen times."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def info(message: str, level: int = logging.INFO) -> None:
    """Log what a step did."""
    logger.log(logging.DEBUG if _quiet.get() else level, message)


def note(message: str) -> str:
    """Log something that the user should know about a result, and return it to be stored there."""
    info(message, logging.WARNING)
    return message


def _someone_watches() -> bool:
    """On a terminal, in a notebook, or where the R package or the user says so; not in a log file."""
    if wanted := os.environ.get("RENALIS_PROGRESS"):
        return wanted != "0"
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def progress(items: Iterable[T], title: str | None, total: int | None = None) -> Iterable[T]:
    """Show a bar once a loop has run for a second. A loop without a `title` is part of one that has."""
    if title is None or _quiet.get() or not _someone_watches():
        return items
    return tqdm(items, desc=title, total=total, delay=1, leave=False)
