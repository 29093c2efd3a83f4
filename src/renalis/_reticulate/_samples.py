"""What the R package sends as samples, models and results, and the way back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import models
from renalis._data.survival import DAYS, DAYS_PER_UNIT, VITAL_LABEL
from renalis._data.values import lies_by_gene
from renalis._util.errors import InputError, check_choice
from renalis._util.messages import note
from renalis.io._context import ReadContext
from renalis.io._read import read_inputs
from renalis.io.formats.experiment import assays_of
from renalis.io.formats.sample_files import are_whole

GIVEN_LABEL = "label"


def _by_sample(values: np.ndarray, names: np.ndarray | None, adata: AnnData) -> np.ndarray:
    """In order, or by their `names`."""
    if names is None and len(values) != adata.n_obs:
        raise InputError(f"There are {len(values)} labels for {adata.n_obs} samples; give one for each.")
    return values if names is None else pd.Series(values, names).reindex(adata.obs_names).to_numpy()


def _read(x: dict[str, Any], context: ReadContext, as_given: bool) -> AnnData:
    clinical = x["clinical"]
    clinical = clinical if clinical is None or isinstance(clinical, pd.DataFrame) else list(clinical)
    if "paths" in x:
        return read_inputs(list(map(Path, x["paths"])), clinical, context)
    assays = assays_of(x, x["source"][0], context, as_given=as_given)
    assays.usual_unit = assays.usual_unit or ("scaled" if as_given else None)
    for decision in context.summary:  # R shows only notes
        note(decision)
    return read_inputs([assays], clinical, context)


def cohorts_of(*cohorts: dict[str, Any], needed: Sequence[str] = (), as_given: bool = False) -> list[AnnData]:
    """Each from ``paths`` or the parts of an object, with its ``reading`` options, ``clinical`` tables and ``labels``.

    Every reading option must serve one of them. Rows that are taken `as_given` need neither ids nor a unit.
    """
    found: list[AnnData] = []
    used: set[str] = set()
    for x in cohorts:
        options = {name: value[0] for name, value in x["reading"].items()}
        context = ReadContext(**options, needed=needed, used=used)
        found.append(_labelled(_read(x, context, as_given), x["labels"]))
    context.check_all_used()
    return found


def samples_of(x: dict[str, Any], needed: Sequence[str] = (), *, as_given: bool = False) -> AnnData:
    """The same for one cohort."""
    return cohorts_of(x, needed=needed, as_given=as_given)[0]


def _labelled(adata: AnnData, labels: dict[str, Any] | None) -> AnnData:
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


def as_integers(counts: np.ndarray) -> np.ndarray:
    """Whole counts as R's integers, which take half the room of its doubles. They may overwrite the given ones."""

    def blocks(x: np.ndarray) -> list[np.ndarray]:
        return np.array_split(x.T if lies_by_gene(counts) else x, counts.size // 2**17 + 1)

    if counts.dtype.kind != "f" or not all(are_whole(block) for block in blocks(counts) if block.size):
        return counts
    whole = counts.view(np.int32) if counts.dtype == np.float32 else np.empty_like(counts, np.int32)
    for source, target in zip(blocks(counts), blocks(whole), strict=True):
        target[:] = source.astype(np.int32)
    return whole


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
