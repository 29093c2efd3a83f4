"""Writes that happen whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from renalis._util.errors import InputError

StrPath = str | os.PathLike[str]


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
def staged(path: StrPath, *, folder: bool = False) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    The files of a `folder` replace their namesakes; other files there stay.
    """
    target = Path(path).resolve()
    with TemporaryDirectory(prefix=".renalis-", dir=check_writable(target, folder=folder)) as scratch:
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
