"""From the options of `train` and `evaluate` to a model and its labelled samples."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from anndata import AnnData

from renalis import pp
from renalis._core.network import TABLE_4
from renalis._data.survival import horizon_name
from renalis._util.errors import InputError
from renalis.cli._shared import read_samples
from renalis.models._base import Model
from renalis.models._load import KINDS, new_model

# Each model setting, under the option that gives it.
_SETTINGS = {
    "project": "project", "networks": "networks", "lasso_fits": "n_fits", "store_sample_ids": "store_sample_ids",
    "loss": "loss", "autoencoder": "autoencoder", "epochs": "epochs", "learning_rate": "learning_rate",
    "device": "device", "checkpoint": "checkpoint",
}  # fmt: skip


def model_of(arguments: Namespace) -> Model:
    """The untrained model that the options describe."""
    known = {field.name for field in fields(KINDS[arguments.task])}
    settings = {"seed": arguments.seed, "n_jobs": arguments.jobs} | (
        {"backend": arguments.backend} if "backend" in known else {}
    )
    for option, name in _SETTINGS.items():
        if (value := getattr(arguments, option, None)) is not None:
            if name not in known:
                raise InputError(f"--{option.replace('_', '-')} does not apply to {arguments.task}; leave it out.")
            settings[name] = value
    if networks := settings.get("networks"):
        if networks != "table4" and not networks.isdecimal():
            raise InputError(f"--networks {networks} cannot be used; give a number or table4.")
        settings["networks"] = TABLE_4 if networks == "table4" else int(networks)
    of_paper = "networks" in settings or "n_fits" in settings
    return new_model(arguments.task, arguments.method or ("paper" if of_paper else None), **settings)


def labelled_samples(paths: Sequence[Path], arguments: Namespace, unit: str | None = None) -> tuple[AnnData, str]:
    """The samples, and the column that holds their classes."""
    if arguments.horizon is not None and (arguments.label or arguments.task != "prognosis"):
        raise InputError("--horizon makes the label of a prognosis; give it with that task, and without --label.")
    label = arguments.label or KINDS[arguments.task].default_label
    adata = read_samples(paths, arguments, unit, [label])
    if arguments.horizon is None:
        return adata, label
    pp.horizon_label(adata, arguments.horizon)
    return adata, horizon_name(arguments.horizon)
