"""From the options of `train` and `evaluate` to a model and its labelled samples."""

from argparse import Namespace
from collections.abc import Sequence

from anndata import AnnData

from renalis._core.networks.network import TABLE_4
from renalis._data.survival import DAYS, VITAL_LABEL, check_event_label, horizon_name, horizon_of
from renalis._util.errors import InputError
from renalis.cli._shared import read_cohorts
from renalis.models._base import Model
from renalis.models._load import KINDS, new_model

# Each model setting, under the option that gives it.
_SETTINGS = {
    "project": "project", "networks": "networks", "lasso_fits": "n_fits", "store_sample_ids": "store_sample_ids",
    "store_patients": "store_patients", "backend": "backend",
    "loss": "loss", "autoencoder": "autoencoder", "epochs": "epochs", "learning_rate": "learning_rate",
    "device": "device", "checkpoint": "checkpoint",
    "covariate": "covariates", "n_genes": "n_genes", "alpha": "alpha", "metastases": "metastases",
}  # fmt: skip


def model_of(arguments: Namespace) -> Model:
    """The untrained model that the options describe."""
    known = KINDS[arguments.task]().get_params()
    settings = {"seed": arguments.seed, "n_jobs": arguments.jobs}
    for option, name in _SETTINGS.items():
        # Native code is what every task runs.
        if (value := getattr(arguments, option, None)) is not None and (option, value) != ("backend", "python"):
            if name not in known or (option == "n_genes" and arguments.task != "survival"):
                raise InputError(f"--{option.replace('_', '-')} does not apply to {arguments.task}; leave it out.")
            settings[name] = value
    if networks := settings.get("networks"):
        if networks != "table4" and not networks.isdecimal():
            raise InputError(f"--networks {networks} cannot be used; give a number or table4.")
        settings["networks"] = TABLE_4 if networks == "table4" else int(networks)
    return new_model(arguments.task, method=arguments.method, **settings)


def check_no_settings(arguments: Namespace) -> None:
    """A trained model has its own."""
    if given := [
        name.replace("_", "-") for name in ("method", *_SETTINGS) if getattr(arguments, name, None) is not None
    ]:
        raise InputError(f"--{given[0]} is for training, and --model scores a model as it is; leave it out.")


def labelled_samples(arguments: Namespace, usual_label: str, columns: Sequence[str] = ()) -> tuple[list[AnnData], str]:
    """The samples, then any external ones; and the column that holds their classes. The model also reads `columns`."""
    if arguments.horizon is not None and (arguments.label or arguments.task != "prognosis"):
        raise InputError("--horizon makes the label of a prognosis; give it with that task, and without --label.")
    label = arguments.label or (usual_label if arguments.horizon is None else horizon_name(arguments.horizon))
    if arguments.task == "survival":
        check_event_label(label)
        columns = [DAYS, *columns]
    cohorts = [(arguments.inputs, arguments.unit)]
    if getattr(arguments, "external", None):
        cohorts.append((arguments.external, arguments.external_unit or arguments.unit))
    needed = [label] if horizon_of(label) is None else [label, VITAL_LABEL, DAYS]
    return read_cohorts(
        arguments, [*needed, *columns, *filter(None, [getattr(arguments, "batch", None)])], *cohorts
    ), label
