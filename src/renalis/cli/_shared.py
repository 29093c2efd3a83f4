"""From options to samples and checked outputs."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import anndata

from renalis import io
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


def read_samples(
    paths: Sequence[Path], arguments: Namespace, unit: str | None = None, labels: Sequence[str] = ()
) -> anndata.AnnData:
    """Read the files and pool them on the genes that they share."""
    return io.read(
        paths, unit or arguments.unit, arguments.clinical, patient_column=arguments.patient_column, label_columns=labels
    )
