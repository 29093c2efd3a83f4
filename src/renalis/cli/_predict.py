"""`renalis predict`."""

from argparse import Namespace
from contextlib import ExitStack

import renalis as rn
from renalis._r.session import resolve_backend
from renalis._util.files import staged
from renalis._util.messages import hushed, tell
from renalis.cli._shared import check_outputs, read_samples


def run(arguments: Namespace) -> None:
    """Write the calls and, on request, their genes and their report."""
    outputs = [arguments.output, arguments.genes, arguments.report]
    check_outputs(outputs, [arguments.model, *arguments.inputs, *arguments.clinical])
    if arguments.backend == "r":
        resolve_backend("r", "pvclust")
    model = rn.models.load(arguments.model)
    adata = read_samples(arguments.inputs, arguments)
    table = model.predict(adata)
    with ExitStack() as drafts:
        rn.io.write_table(table, drafts.enter_context(staged(arguments.output)))
        if arguments.genes:
            with hushed():
                rn.io.write_table(model.explain(adata), drafts.enter_context(staged(arguments.genes)))
        if arguments.report:
            rn.report.cohort(adata, model, arguments.report, backend=arguments.backend, n_jobs=arguments.jobs)
    calls, statuses = (
        ", ".join(f"{count} {name}" for name, count in values.value_counts().items())
        for values in (table["prediction"].fillna("without a call"), table["status"])
    )
    tell(f"Wrote {arguments.output}: {calls}. Status: {statuses}.")
