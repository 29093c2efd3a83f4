"""Get a model of any kind: a new one, a saved one, or one that ships with renalis."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from renalis._util.errors import InputError, check_choice, listing
from renalis._util.files import StrPath
from renalis.models._base import Model
from renalis.models._file import read_model
from renalis.models._origin import OriginClassifier
from renalis.models._prognosis import CostHDL
from renalis.models._stage import StageClassifier

KINDS: dict[str, type[Model]] = {kind.kind: kind for kind in (StageClassifier, CostHDL, OriginClassifier)}
READY = {name: Path(__file__).with_name("ready") / f"{name}.renalis" for name in ("kirp-stage", "kirc-stage")}


def new_model(task: str, method: str | None = None, **settings: Any) -> Model:
    """An untrained model for ``"stage"``, ``"prognosis"`` or ``"origin"``; ``"paper"`` is a method of each."""
    check_choice("task", task, KINDS)
    if unknown := settings.keys() - {field.name for field in fields(KINDS[task])}:
        raise InputError(f"A model of {task} has no setting {listing(sorted(unknown))}; check the spelling.")
    if method not in (None, "default"):
        settings |= {"solver": "full" if method == "paper" else method} if task == "prognosis" else {"method": method}
    return KINDS[task](**settings)


def _from_version_1(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Version 1 held only the paper's stager, with no calibration and no check for foreign samples."""
    genes, panel = header["genes"], np.array(header["genes"]["panel"])
    header |= {"classes": ["early", "late"], "card": {}, "scale": header["scale"] | {"unit": header["unit"]}}
    arrays["means"], arrays["centroids"] = np.empty(len(panel)), np.empty((0, panel.sum()))
    arrays["means"][np.logical_or(genes["substage_early"], genes["substage_late"])] = arrays["reference"].mean(axis=0)
    arrays["means"][panel] = arrays["mean"]
    arrays["learner.activation"] = np.array(header["search"]["activation"][0])
    for name in [name for name in arrays if name in ("mean", "sd") or name.startswith("layer_")]:
        arrays[f"learner.{name.replace('layer_', 'layers.')}"] = arrays.pop(name)


def _from_version_2(header: dict[str, Any]) -> None:
    """Version 2 saved the settings that its method ignored, and every stager's training patients."""
    settings = header["settings"]
    ignored = {
        "ordinal": ["networks", "n_subsamples", "n_fits", "min_frequency", "drop_zeros", "backend"],
        "ranks": ["n_genes", "k", "n_trees", "weighted", "weights_per_tree"],
        "rowspace": ["calibrate"],
        "full": ["rank"],
    }.get(settings.get("method") or settings.get("solver"), [])
    for name in [*ignored, *["noise"] * (settings.get("autoencoder") != "denoising")]:
        settings.pop(name, None)
    if settings.get("method") == "ordinal":
        settings["store_patients"] = True


def load(path: StrPath) -> Model:
    """Read a model that ``model.save`` or ``renalis train`` wrote, or a ready one by its name.

    The ready models are ``"kirp-stage"`` and ``"kirc-stage"``. Loading runs no code from the file.
    """
    if not Path(path).is_file():
        if str(path) not in READY:
            raise InputError(
                f"There is no model file {path}; check the path, make one with renalis train, or name a ready "
                f"model: {listing(READY)}."
            )
        path = READY[str(path)]
    with read_model(path) as (header, arrays):
        kind = header["kind"]
        if kind in KINDS:
            if header["format_version"] == 1:
                _from_version_1(header, arrays)
            if header["format_version"] <= 2:
                _from_version_2(header)
            return KINDS[kind].restore(header, arrays)
    raise InputError(f"{path} holds a {kind!r} model, which this renalis does not know; upgrade renalis.")
