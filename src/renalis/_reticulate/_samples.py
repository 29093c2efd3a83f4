"""What the R package sends as samples, models and results, and the way back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import models
from renalis._data.survival import DAYS, DAYS_PER_UNIT, VITAL_LABEL
from renalis._util.errors import InputError, check_choice
from renalis.io._context import ReadContext
from renalis.io._read import read_inputs
from renalis.io.formats.assays import Assays
from renalis.io.formats.experiment import assays_of

GIVEN_LABEL = "label"


def _by_sample(values: np.ndarray, names: np.ndarray | None, adata: AnnData) -> np.ndarray:
    """In order, or by their `names`."""
    if names is None and len(values) != adata.n_obs:
        raise InputError(f"There are {len(values)} labels for {adata.n_obs} samples; give one for each.")
    return values if names is None else pd.Series(values, names).reindex(adata.obs_names).to_numpy()


def samples_of(x: dict[str, Any], default_unit: str | None = None) -> AnnData:
    """From ``paths`` or the parts of a matrix, with its ``given_unit``, ``clinical`` tables and ``labels``."""
    unit, clinical, labels = x["given_unit"], x["clinical"], x["labels"]
    unit = None if unit is None else unit[0]
    clinical = clinical if clinical is None or isinstance(clinical, pd.DataFrame) else list(clinical)
    options = {name: value[0] for name, value in x["reading"].items()}
    context = ReadContext(unit, **options, needed=list(x["needed"]))
    if "paths" in x:
        inputs: list[Path | Assays] = list(map(Path, x["paths"]))
    else:
        inputs = [assays := assays_of(x, "The matrix")]
        assays.usual_unit = assays.usual_unit or default_unit
    adata = read_inputs(inputs, clinical, context)
    context.check_all_used()
    if labels is not None and "time" in labels:
        check_choice("time_unit", time_unit := labels["time_unit"][0], DAYS_PER_UNIT)
        adata.obs[VITAL_LABEL] = _by_sample(labels["values"], labels["names"], adata)
        adata.obs[DAYS] = _by_sample(labels["time"], labels["names"], adata) * DAYS_PER_UNIT[time_unit]
    elif labels is not None:
        values = pd.Series(labels["values"])
        if values.dtype == float and (values.dropna() % 1 == 0).all():
            values = values.map(lambda number: f"{number:.0f}", na_action="ignore")
        adata.obs[GIVEN_LABEL] = _by_sample(values.to_numpy(), labels["names"], adata)
    return adata


@contextmanager
def _scratch_file(name: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="renalis-") as folder:
        yield Path(folder, name)


def written(write: Callable[[Path], object], name: str) -> bytes:
    """The file that `write` makes. R keeps such bytes, which survive ``saveRDS`` as no Python object would."""
    with _scratch_file(name) as path:
        write(path)
        return path.read_bytes()


def opened(data: bytes, read: Callable[[Path], Any], name: str) -> Any:
    """The inverse of `written`."""
    with _scratch_file(name) as path:
        path.write_bytes(data)
        return read(path)


def model_of(model: bytes | np.ndarray) -> models.Model:
    """From the bytes of its file, or from a path or a ready model's name."""
    return opened(model, models.load, "model") if isinstance(model, bytes) else models.load(model[0])
