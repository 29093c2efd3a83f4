"""Values as they cross reticulate; r_shims/bridge/wire.R is the other end, and describes the form."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

# As in wire.R.
_PIECE_BYTES = 2**30
_STRIP = 256


@dataclass(frozen=True)
class RObject:
    """An R object that Python only hands back, as R serialised it."""

    data: bytes


def plain_vector(values: Any) -> np.ndarray:
    """Flags, numbers with NaN, or text with None: the vectors that R has."""
    if isinstance(values, pd.Series | pd.Index) and values.dtype.kind in "biuf":
        return values.to_numpy(bool) if values.dtype == bool else values.to_numpy(float, na_value=np.nan)
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        return array
    return np.array([None if pd.isna(value) else str(value) for value in array.ravel()], dtype=object)


def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """A matrix that must be turned goes a strip at a time, which stays in the cache."""
    step = _STRIP if source.ndim > 1 and not source.flags.c_contiguous else max(1, source.shape[-1])
    for start in range(0, source.shape[-1], step):
        target[..., start : start + step] = source[..., start : start + step]


def encode(value: Any) -> list[bytearray]:
    """A scalar arrives in R as a vector of one."""
    blobs: list[bytearray] = []

    def blob(data: Any) -> int:
        blobs.append(bytearray(data))
        return len(blobs)

    def node(x: Any) -> dict[str, Any]:
        if x is None:
            return {"type": "null"}
        if isinstance(x, bytes):
            return {"type": "bytes", "blob": blob(x)}
        if isinstance(x, RObject):
            return {"type": "object", "blob": blob(x.data)}
        if isinstance(x, pd.DataFrame):
            index = None if x.index.dtype.kind == "i" else x.index
            return {"type": "table", "columns": node(dict(x.items())), "index": node(index), "rows": len(x)}
        if isinstance(x, Mapping):
            return {"type": "list", "names": [str(name) for name in x], "items": [node(item) for item in x.values()]}
        array = plain_vector(x)
        if array.dtype == object:
            return {"type": "text", "values": array.tolist()}
        narrow = array.ndim > 1 and array.dtype in (np.float32, np.int32)
        dtype, rows, numbers = array.dtype if narrow else np.dtype(float), np.atleast_1d(array).T, []
        step = max(1, _PIECE_BYTES // max(1, dtype.itemsize * rows[:1].size))
        for piece in np.split(rows, range(step, len(rows), step)):
            numbers.append(blob(dtype.itemsize * piece.size))
            _copy(piece, np.frombuffer(blobs[-1], dtype).reshape(piece.shape))
        kind = "flags" if array.dtype == bool else "numbers"
        return {"type": kind, "dtype": dtype.name, "blobs": numbers, "shape": array.shape}

    # No second list: `node` keeps this one alive, and clearing the message must free the numbers.
    blobs.insert(0, bytearray(json.dumps(node(value)).encode()))
    return blobs


def decode(message: Sequence[bytearray]) -> Any:
    """Vectors and matrices arrive flat, and lists as dicts."""

    def value(node: dict[str, Any]) -> Any:
        match node["type"]:
            case "bytes":
                return bytes(message[node["blob"]])
            case "object":
                return RObject(bytes(message[node["blob"]]))
            case "text":
                return np.array(node["values"], dtype=object)
            case "list":
                return dict(zip(node["names"] or range(len(node["items"])), map(value, node["items"]), strict=True))
            case "table":
                return pd.DataFrame(value(node["columns"]), value(node["index"]))
            case "numbers" | "flags":
                pieces = [np.frombuffer(message[at], node["dtype"]) for at in node["blobs"]]
                numbers = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
                return numbers if node["dtype"] == "int32" else from_r_numbers(numbers, flags=node["type"] == "flags")
        return None

    return value(json.loads(message[0]))


def from_r_numbers(numbers: np.ndarray, *, flags: bool) -> np.ndarray:
    """R's doubles, changed in place; `flags` become booleans unless one is missing."""
    missing = np.isnan(numbers)
    numbers[missing] = np.nan  # R's NA is a signalling NaN
    return numbers.astype(bool) if flags and not missing.any() else numbers
