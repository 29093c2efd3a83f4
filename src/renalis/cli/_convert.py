"""`renalis convert`."""

from argparse import Namespace

import numpy as np

import renalis as rn
from renalis._data.survival import DAYS
from renalis._util.messages import info, note
from renalis.cli._shared import check_outputs, read_cohorts
from renalis.io._read import USUAL_LABELS
from renalis.io._write import check_format


def run(arguments: Namespace) -> None:
    """Read, change the unit on request, and write."""
    check_format(arguments.output)
    check_outputs([arguments.output], [*arguments.inputs, *arguments.clinical, arguments.tx2gene])
    (adata,) = read_cohorts(arguments, [*USUAL_LABELS, DAYS])
    if all(adata.shape):
        rn.pp.identify_genes(adata)
    if arguments.to:
        measured = ~np.isnan(adata.X) if isinstance(adata.X, np.ndarray) else True
        rn.pp.convert_unit(adata, arguments.to)
        converted = ~(np.isnan(adata.X) & measured).any(axis=0)
        if not converted.all():
            note(f"Those {(~converted).sum()} genes are left out of {arguments.output}.")
            adata = adata[:, converted].copy()
    rn.io.write(adata, arguments.output)
    info(f"Wrote {arguments.output}: {adata.n_obs} samples x {adata.n_vars} genes.")
