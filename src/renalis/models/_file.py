"""The model file: a zip of one JSON header and plain arrays, as `numpy.savez` writes it. Nothing is pickled."""

import json
import zipfile
import zlib
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from io import BytesIO
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from renalis._data.migrations import FORMAT_VERSION, upgraded_model
from renalis._util.errors import InputError
from renalis._util.files import StrPath, atomic_write

_HEADER = "model.json"
_MAX_BYTES = 2**31
_SCALARS: dict[Any, type] = {float: Real, str: str}
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError, ValueError, AttributeError,
    ArithmeticError,
)  # fmt: skip


def _fits_half_precision(array: np.ndarray) -> bool:
    def exact(part: np.ndarray) -> bool:
        return bool((np.abs(part) < 2**15).all()) and np.array_equal(part.astype(np.float16), part)

    return array.dtype == np.float32 and exact(array.flat[:100]) and exact(array)


def _encoded(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, in which each array of numbers is the `name` under which it went to `arrays`."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        halved = _fits_half_precision(value)
        arrays[name] = value.astype(np.float16) if halved else value
        return {"array": name}
    if isinstance(value, pd.DataFrame):
        columns = [_encoded(column.to_numpy(), f"{name}.{at}", arrays) for at, (_, column) in enumerate(value.items())]
        return {"table": columns, "columns": value.columns.tolist(), "index": value.index.tolist()}
    if isinstance(value, Mapping) or is_dataclass(value):
        items = value if isinstance(value, Mapping) else vars(value)
        nodes = {key: _encoded(item, f"{name}.{key}", arrays) for key, item in items.items()}
        return {"part": "dict" if isinstance(value, Mapping) else type(value).__name__, "fields": nodes}
    if isinstance(value, list | tuple | np.ndarray):
        return [
            item if isinstance(item, str) else _encoded(item, f"{name}.{at}", arrays) for at, item in enumerate(value)
        ]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(node: Any, arrays: Mapping[str, np.ndarray], parts: Mapping[str, type]) -> Any:
    if isinstance(node, list):
        return [item if isinstance(item, str) else _decoded(item, arrays, parts) for item in node]
    if not isinstance(node, dict):
        return node
    if "array" in node:
        array = arrays[node["array"]]
        return array.astype(np.float32) if array.dtype == np.float16 else array
    if "table" in node:
        return pd.DataFrame(
            dict(zip(node["columns"], _decoded(node["table"], arrays, parts), strict=True)), node["index"]
        )
    part = parts[node["part"]](**{key: _decoded(item, arrays, parts) for key, item in node["fields"].items()})
    for field in fields(part) if is_dataclass(part) else ():
        if not isinstance(getattr(part, field.name), _SCALARS.get(field.type, object)):
            raise TypeError(f"{field.name} is no {field.type}")
    return part


def write_model(path: StrPath, kind: str, saved: Mapping[str, Any]) -> None:
    """Write the file whole or not at all. The same model gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}
    nodes = {name: _encoded(saved[name], name.removesuffix("_"), arrays) for name in sorted(saved)}
    text = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, "model": nodes}, indent=1)
    if sum(array.nbytes for array in arrays.values()) + len(text) > _MAX_BYTES:
        raise InputError("A model file holds at most 2 GiB; train on fewer genes or with narrower layers.")
    with atomic_write(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


@contextmanager
def read_model(
    path: StrPath, parts: Mapping[str, type], kinds: Container[str], only: Container[str] | None = None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield which of the `kinds` it is, and what was saved, or `only` that, built of `parts` alone.

    Whatever the block finds amiss in that is reported as damage.
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                    raise ValueError("it unpacks to more than 2 GiB")
                header = json.loads(archive.read(_HEADER))
                version, kind = header["format_version"], header["kind"]
                if version <= FORMAT_VERSION and kind in kinds:
                    names = [name for name in archive.namelist() if name != _HEADER]
                    arrays = {name.removesuffix(".npy"): np.load(BytesIO(archive.read(name))) for name in names}
                    nodes = upgraded_model(header, arrays)
                    nodes = {name: node for name, node in nodes.items() if only is None or name in only}
                    yield kind, {name: _decoded(node, arrays, {"dict": dict, **parts}) for name, node in nodes.items()}
                    return
        except _DAMAGE as error:
            raise InputError(
                f"{path} is truncated, damaged or not a renalis model ({type(error).__name__}: {error}); "
                "copy it again, or train it anew."
            ) from error
    raise InputError(
        f"{path} holds a {kind!r} model of format version {version}, from a newer renalis; upgrade renalis."
    )
