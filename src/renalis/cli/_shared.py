"""From options to samples, models and checked outputs."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import anndata

from renalis import io, models
from renalis._core.network import TABLE_4
from renalis._util.errors import InputError
from renalis._util.files import check_writable


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Before any work, refuse files that cannot be written or would replace an input or each other."""
    taken = {path.resolve() for path in inputs if path}
    for output in filter(None, outputs):
        check_writable(output)
        if output.resolve() in taken:
            raise InputError(f"{output} is already an input or output of this command; choose another name.")
        taken.add(output.resolve())


def read_samples(paths: Sequence[Path], arguments: Namespace, unit: str | None = None) -> anndata.AnnData:
    """Read the files and pool them on the genes that they share."""
    labels = [arguments.label] if "label" in arguments else []
    return io.read(
        paths, unit or arguments.unit, arguments.clinical, patient_column=arguments.patient_column, label_columns=labels
    )


def new_model(arguments: Namespace) -> models.StageClassifier:
    """The untrained model that the options describe."""
    if arguments.networks != "table4" and not arguments.networks.isdecimal():
        raise InputError(f"--networks {arguments.networks} cannot be used; give a number or table4.")
    return models.StageClassifier(
        method=arguments.method,
        backend=arguments.backend,
        networks=TABLE_4 if arguments.networks == "table4" else int(arguments.networks),
        n_fits=arguments.lasso_fits,
        store_sample_ids=getattr(arguments, "store_sample_ids", False),
        seed=arguments.seed,
        n_jobs=arguments.jobs,
    )
