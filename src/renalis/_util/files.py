"""Writes that happen whole or not at all, and reads that fail with a message."""

import os
import platform
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from renalis._util.errors import InputError

StrPath = str | os.PathLike[str]
_WEEK = 7 * 24 * 3600


def check_writable(path: StrPath, *, folder: bool = False) -> Path:
    """Refuse a place that cannot take a file, or a `folder`; return the nearest folder that exists."""
    path = Path(path).resolve()
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        wanted = "folder" if folder else "plain file"
        raise InputError(f"{path} exists and is not a {wanted}; choose another name for the output.")
    existing = next(place for place in ([path, *path.parents] if folder else path.parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write {path}: {existing} is not a writable folder; choose another place.")
    return existing


@contextmanager
def readable(path: Path, what: str) -> Iterator[None]:
    """Report a library's failure to read `path` as bad input."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has exceptions of its own for a damaged file
        raise InputError(
            f"{path} is truncated, damaged or not {what} ({type(error).__name__}: {error}); get it again."
        ) from error


def _abandoned(scratch: Path, prefix: str) -> bool:
    """Whether its process is gone. Of another machine that shares the folder, only its age tells."""
    import psutil

    owner = scratch.name.removeprefix(prefix).partition("-")[0]
    return not psutil.pid_exists(int(owner)) if owner.isdecimal() else time.time() - scratch.stat().st_mtime > _WEEK


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that is removed afterwards or, if this process is killed, by the next that works there."""
    prefix = f".renalis-{zlib.crc32(platform.node().encode()):08x}-"
    for left in parent.glob(".renalis-*-*-*"):
        with suppress(OSError):  # another process may be clearing it too
            if _abandoned(left, prefix):
                shutil.rmtree(left)
    with TemporaryDirectory(prefix=f"{prefix}{os.getpid()}-", dir=parent) as scratch:
        yield Path(scratch)


@contextmanager
def atomic_write(path: StrPath, *, folder: bool = False) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    The files of a `folder` replace their namesakes; other files there stay.
    """
    target = Path(path).resolve()
    with scratch_folder(check_writable(target, folder=folder)) as scratch:
        draft = Path(scratch, target.name)
        if folder:
            draft.mkdir()
        yield draft
        written = [file for file in draft.rglob("*") if file.is_file()] if folder else [draft]
        moves = {file: target / file.relative_to(draft) for file in written}
        for destination in moves.values():
            check_writable(destination)
        for file, destination in moves.items():
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination)


def cache_folder(cache: StrPath | None = None) -> Path:
    """`cache`, else ``$RENALIS_CACHE``, else the user's cache folder."""
    folder = Path(cache or os.environ.get("RENALIS_CACHE") or platformdirs.user_cache_path("renalis")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()
