"""The model file: a zip of one JSON header and plain arrays, as `numpy.savez` writes it. Nothing is pickled."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from io import BytesIO
from pathlib import Path
from typing import Any, get_origin

import numpy as np

from renalis._util.errors import InputError
from renalis._util.files import StrPath, atomic_write

FORMAT_VERSION = 3
_HEADER = "model.json"
_MAX_BYTES = 2**31
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError, ValueError, AttributeError,
)  # fmt: skip


def pack(prefix: str, part: Any) -> dict[str, np.ndarray]:
    """The fields of a dataclass of arrays, numbers and lists of arrays, each under a name of its own."""
    arrays: dict[str, np.ndarray] = {}
    for name, value in ({} if part is None else vars(part)).items():
        if isinstance(value, list):
            arrays |= {f"{prefix}.{name}.{at}": item for at, item in enumerate(value)}
        elif value is not None:
            arrays[f"{prefix}.{name}"] = np.asarray(value)
    return arrays


def unpack(kind: type, prefix: str, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `pack`."""
    if not any(name.startswith(f"{prefix}.") for name in arrays):
        return None
    values: dict[str, Any] = {}
    for field in fields(kind):
        key = f"{prefix}.{field.name}"
        if get_origin(field.type) is list:
            values[field.name] = [arrays[f"{key}.{at}"] for at in range(sum(name.startswith(key) for name in arrays))]
        elif key in arrays:
            values[field.name] = arrays[key][()]
    return kind(**values)


def write_model(path: StrPath, kind: str, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write the file whole or not at all. The same model gives the same bytes."""
    text = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **header}, default=np.generic.item, indent=1)
    if sum(array.nbytes for array in arrays.values()) + len(text) > _MAX_BYTES:
        raise InputError("A model file holds at most 2 GiB; train on fewer genes or with narrower layers.")
    with atomic_write(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


@contextmanager
def read_model(path: StrPath) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and the arrays. Whatever the block finds amiss in them is reported as damage."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                    raise ValueError("it unpacks to more than 2 GiB")
                header = json.loads(archive.read(_HEADER))
                version = header["format_version"]
                if version <= FORMAT_VERSION:
                    names = [name for name in archive.namelist() if name != _HEADER]
                    yield (
                        header,
                        {name.removesuffix(".npy"): np.load(BytesIO(archive.read(name))) for name in names},
                    )
                    return
        except _DAMAGE as error:
            raise InputError(
                f"{path} is truncated, damaged or not a renalis model ({type(error).__name__}: {error}); "
                "copy it again, or train it anew."
            ) from error
    raise InputError(
        f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this renalis "
        "reads; upgrade renalis."
    )
