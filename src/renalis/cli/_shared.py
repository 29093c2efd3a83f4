"""From options to samples and checked outputs."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import anndata

from renalis._util.errors import InputError
from renalis._util.files import check_writable
from renalis.io._context import OPTIONS, ReadContext
from renalis.io._read import read_inputs


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Before any work, refuse files that cannot be written or would replace an input or each other."""
    taken = {path.resolve() for path in inputs if path and str(path) != "-"}
    for output in filter(None, outputs):
        if str(output) != "-":
            check_writable(output)
        if output.resolve() in taken:
            raise InputError(f"{output} is already an input or output of this command; choose another name.")
        taken.add(output.resolve())


def read_cohorts(
    arguments: Namespace, labels: Sequence[str], *cohorts: tuple[Sequence[Path], str | None]
) -> list[anndata.AnnData]:
    """Read each cohort's files in its unit, or else the command's inputs. Every option must serve one of them."""
    options, found = {name: getattr(arguments, name) for name in OPTIONS}, []
    used: set[str] = set()
    for paths, unit in cohorts or [(arguments.inputs, arguments.unit)]:
        context = ReadContext(unit, **options, needed=labels, used=used)
        try:
            found.append(read_inputs(paths, arguments.clinical, context))
        except InputError as error:
            if not found:
                raise
            advice = " Its unit is --external-unit, or else --unit." * ("unit" in str(error))
            raise InputError(f"In the external cohort: {error}{advice}") from error
    context.check_all_used()
    return found
