"""`renalis predict`."""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import renalis as rn
from renalis._r.session import resolve_backend
from renalis._util.errors import InputError
from renalis._util.files import atomic_write
from renalis._util.messages import info, quiet
from renalis.cli._shared import check_outputs, read_cohorts
from renalis.io._write import check_table_format


def run(arguments: Namespace) -> None:
    """Write the calls and, on request, their genes and their report."""
    outputs = [arguments.output, arguments.genes, arguments.report]
    check_outputs(outputs, [arguments.model, *arguments.inputs, *arguments.clinical, arguments.tx2gene])
    for path in filter(None, outputs[:2]):
        check_table_format(path)
    model = rn.models.load(arguments.model)
    drawing = {"n_jobs": arguments.jobs} | ({"backend": arguments.backend} if arguments.backend else {})
    if arguments.backend and not (arguments.report and getattr(model, "reference_", None) is not None):
        raise InputError(
            "--backend draws the dendrograms of a stage model's --report, and there are none; leave it out."
        )
    if arguments.backend == "r":
        resolve_backend("r", "pvclust")
    (adata,) = read_cohorts(arguments, [])
    tables = {arguments.output: (table := model.predict(adata))}
    if arguments.genes:
        with quiet():
            tables[arguments.genes] = model.explain(adata)
    piped = tables.pop(Path("-"), None)
    with ExitStack() as drafts:
        for path, rows in tables.items():
            rn.io.write_table(rows, drafts.enter_context(atomic_write(path)))
        if arguments.report:
            rn.report.cohort(adata, model, arguments.report, **drawing)
    if piped is not None:
        rn.io.write_table(piped, "-")
    calls, statuses = (
        ", ".join(f"{count} {name}" for name, count in values.value_counts().items())
        for values in (table["prediction"].fillna("without a call"), table["status"])
    )
    info(f"Wrote {arguments.output}: {calls}. Status: {statuses}.")
