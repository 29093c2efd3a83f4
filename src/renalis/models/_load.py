"""Open a saved model of any kind, or one that ships with renalis."""

from pathlib import Path
from typing import Any

import numpy as np

from renalis._util.errors import InputError, listing
from renalis._util.files import StrPath
from renalis.models._base import Model
from renalis.models._file import read_model
from renalis.models._origin import OriginClassifier
from renalis.models._prognosis import CostHDL
from renalis.models._stage import StageClassifier

KINDS: dict[str, type[Model]] = {kind.kind: kind for kind in (StageClassifier, CostHDL, OriginClassifier)}
READY = {name: Path(__file__).with_name("ready") / f"{name}.renalis" for name in ("kirp-stage", "kirc-stage")}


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
            return KINDS[kind].restore(header, arrays)
    raise InputError(f"{path} holds a {kind!r} model, which this renalis does not know; upgrade renalis.")
