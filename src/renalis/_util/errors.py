"""Exceptions whose message names the cause and the remedy, and the checks that raise them."""

from collections.abc import Collection, Iterable
from numbers import Integral, Real


class RenalisError(Exception):
    """Base of every error that renalis raises on purpose."""


class InputError(RenalisError, ValueError):
    """Data, a setting or a file cannot be used as given."""


class BackendError(RenalisError, RuntimeError):
    """R, rpy2 or an R package is needed and does not work here."""


class TrainingError(RenalisError, RuntimeError):
    """A network's loss diverged, or it does not fit in memory."""


class DownloadError(RenalisError, RuntimeError):
    """The GDC could not be reached, or did not give what it listed. `status` is its HTTP refusal, if any."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RError(RenalisError, RuntimeError):
    """R code stopped; the message is R's own."""


def listing(items: Iterable[object], limit: int = 5) -> str:
    """Name the first few items for a message."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest if names else "none"


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a setting that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is not known; use one of {listing(choices, len(choices))}.")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    """Refuse a setting that is not a whole number of at least `minimum`."""
    if not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name}={value!r} cannot be used; give a whole number of at least {minimum}.")


def check_fraction(name: str, value: object, *, zero: bool = False, one: bool = False) -> None:
    """Refuse a setting outside (0, 1); `zero` and `one` admit the ends."""
    inside = isinstance(value, Real) and 0 < float(value) < 1
    if not (inside or (zero and value == 0) or (one and value == 1)):
        interval = f"{'[' if zero else '('}0, 1{']' if one else ')'}"
        raise InputError(f"{name}={value!r} cannot be used; give a number in {interval}.")
