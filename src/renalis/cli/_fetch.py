"""`renalis fetch`."""

from argparse import Namespace

from renalis import io
from renalis._util.messages import info
from renalis.cli._shared import check_outputs
from renalis.io._write import check_format


def run(arguments: Namespace) -> None:
    """Download and write."""
    check_format(arguments.output)
    check_outputs([arguments.output], [])
    options = {name: getattr(arguments, name) for name in ("site", "unit", "cache", "offline", "url")}
    options["backend"] = arguments.backend or "python"
    adata = io.fetch_tcga(arguments.projects, **options)
    io.write(adata, arguments.output)
    info(
        f"Wrote {arguments.output}: {adata.n_obs} samples x {adata.n_vars} genes from "
        f"{adata.uns['gdc']['data_release']}."
    )
