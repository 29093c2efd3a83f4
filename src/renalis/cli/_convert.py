"""`renalis convert`."""

from argparse import Namespace

import renalis as rn
from renalis._util.messages import tell
from renalis.cli._shared import check_outputs, read_samples
from renalis.io._write import check_format


def run(arguments: Namespace) -> None:
    """Read, change the unit on request, and write."""
    check_format(arguments.output)
    check_outputs([arguments.output], [*arguments.inputs, *arguments.clinical])
    adata = read_samples(arguments.inputs, arguments)
    if arguments.to:
        rn.pp.convert_unit(adata, arguments.to)
    rn.io.write(adata, arguments.output)
    tell(f"Wrote {arguments.output}: {adata.n_obs} samples x {adata.n_vars} genes.")
