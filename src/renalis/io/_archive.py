"""Archives and pipes, laid out in a scratch folder of the cache."""

import re
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from renalis._util.errors import InputError
from renalis._util.files import cache_folder, readable, scratch_folder
from renalis._util.messages import progress
from renalis.io._limits import check_unpacked


def is_archive(path: Path) -> bool:
    """By its name, as a spreadsheet is a zip too."""
    return bool(re.search(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", path.name.lower()))


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Plain files only; links are passed over. Sizes are checked before anything is read."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as packed:
            entries = [entry for entry in packed.infolist() if not entry.is_dir()]
            check_unpacked(path, sum(entry.file_size for entry in entries), len(entries))
            yield from ((entry.filename, packed.open(entry)) for entry in entries)
        return
    with tarfile.open(path) as tape:
        total = 0
        for count, member in enumerate(tape, start=1):
            total += member.size
            check_unpacked(path, total, count)
            if member.isfile() and (content := tape.extractfile(member)):
                yield member.name, content


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A scratch folder in the cache with the archive's files."""
    with scratch_folder(cache_folder()) as scratch:
        folder = Path(scratch, path.name)
        folder.mkdir()
        with readable(path, "an archive"):
            for name, content in progress(_members(path), "Unpacking"):
                if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
                    raise InputError(
                        f"{path} holds {name!r}, which would land outside its folder; pack it again without."
                    )
                target = folder / PurePosixPath(name)
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("wb") as file:
                    shutil.copyfileobj(content, file)
        yield folder


@contextmanager
def on_disk(path: Path) -> Iterator[Path]:
    """`path` itself or, for a pipe or ``-``, which can be read only once, a copy."""
    if path.is_file() or path.is_dir():
        yield path
        return
    if not path.exists() and str(path) != "-":
        raise InputError(f"There is no file or folder {path}; check the path.")
    with scratch_folder(cache_folder()) as scratch:
        copy = scratch / (path.name if path.exists() else "stdin")
        with path.open("rb") if path.exists() else nullcontext(sys.stdin.buffer) as pipe, copy.open("wb") as file:
            while block := pipe.read(2**22):
                file.write(block)
                check_unpacked(copy, file.tell())
        yield copy
