"""How much input is accepted. All of TCGA, 12,000 x 61,000, lies within each limit."""

from pathlib import Path

from renalis._util.errors import InputError

MAX_SAMPLES = 20_000
MAX_GENES = 250_000
MAX_VALUES = 10**9
MAX_LINE_BYTES = 2**24
MAX_UNPACKED_BYTES = 2**36
MAX_MEMBERS = 100_000
# Expression data shrink up to about twenty times. Small files are let off.
MAX_EXPANSION, _HARMLESS_BYTES = 200, 2**28


def check_shape(source: object, first: int, second: int, *, samples_first: bool = False) -> None:
    """Refuse a matrix past the limits, whichever way round it lies unless `samples_first`."""
    samples, genes = (first, second) if samples_first else sorted((first, second))
    if samples > MAX_SAMPLES or genes > MAX_GENES or samples * genes > MAX_VALUES:
        raise InputError(
            f"{source} holds at least {first:,} x {second:,} values, past the limit of {MAX_SAMPLES:,} samples, "
            f"{MAX_GENES:,} genes and {MAX_VALUES:,} values; give a part of it."
        )


def check_unpacked(path: Path, unpacked_bytes: int, members: int = 1) -> None:
    """Refuse a packed file that expands past the limits."""
    allowed = min(MAX_UNPACKED_BYTES, max(_HARMLESS_BYTES, MAX_EXPANSION * path.stat().st_size))
    if unpacked_bytes > allowed or members > MAX_MEMBERS:
        raise InputError(
            f"{path} expands past the limit of {MAX_EXPANSION} times its size, {MAX_UNPACKED_BYTES >> 30} GiB and "
            f"{MAX_MEMBERS:,} files; unpack it yourself and give the files that you need."
        )
