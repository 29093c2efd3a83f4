"""Log lines and progress bars, hushed inside steps that repeat."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

logger = logging.getLogger("renalis")
_hushed = ContextVar("hushed", default=False)


@contextmanager
def hushed() -> Iterator[None]:
    """Hide bars and demote messages, so that fifteen folds do not say one thing fifteen times."""
    token = _hushed.set(True)
    try:
        yield
    finally:
        _hushed.reset(token)


def tell(message: str, level: int = logging.INFO) -> None:
    """Log what a step did."""
    logger.log(logging.DEBUG if _hushed.get() else level, message)


def note(message: str) -> str:
    """Log something that the user should know about a result, and return it to be stored there."""
    tell(message, logging.WARNING)
    return message


def progress(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """Show a bar on a terminal once a loop has run for a second."""
    return tqdm(items, desc=title, total=total, delay=1, leave=False, disable=True if _hushed.get() else None)
