"""Values as they cross reticulate; r_shims/bridge/wire.R is the other end, and describes the form."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

# As in wire.R.
_PIECE_LENGTH = 2**27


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
        pieces = np.split(array.ravel(order="F"), range(_PIECE_LENGTH, array.size, _PIECE_LENGTH))
        numbers = [blob(8 * len(piece)) for piece in pieces]
        for at, piece in zip(numbers, pieces, strict=True):
            np.frombuffer(blobs[at - 1])[:] = piece
        return {"type": "flags" if array.dtype == bool else "numbers", "blobs": numbers, "shape": array.shape}

    header = bytearray(json.dumps(node(value)).encode())
    return [header, *blobs]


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
                pieces = [np.frombuffer(message[at]) for at in node["blobs"]]
                numbers = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
                return from_r_numbers(numbers, flags=node["type"] == "flags")
        return None

    return value(json.loads(message[0]))


def from_r_numbers(numbers: np.ndarray, *, flags: bool) -> np.ndarray:
    """R's doubles, changed in place; `flags` become booleans unless one is missing."""
    missing = np.isnan(numbers)
    numbers[missing] = np.nan  # R's NA is a signalling NaN
    return numbers.astype(bool) if flags and not missing.any() else numbers
