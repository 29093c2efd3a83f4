"""`renalis predict`."""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import renalis as rn
from renalis._data.slots import read_account
from renalis._r.session import resolve_backend
from renalis._util.errors import InputError
from renalis._util.files import atomic_write
from renalis._util.messages import info
from renalis.cli._shared import check_outputs, read_cohorts
from renalis.io._write import check_table_format


def run(arguments: Namespace) -> None:
    """Write the calls and, on request, their genes and their report."""
    outputs = [arguments.output, arguments.genes, arguments.report]
    check_outputs(
        outputs, [arguments.model, *arguments.inputs, *arguments.clinical, arguments.tx2gene, arguments.gene_sets]
    )
    for path in filter(None, outputs[:2]):
        check_table_format(path)
    model = rn.models.load(arguments.model)
    if arguments.report or arguments.backend:
        from renalis.report._predictions import draws_dendrograms, of_results

        if arguments.backend and not (arguments.report and draws_dendrograms(model)):
            raise InputError(
                "--backend draws the dendrograms of a stage model's --report, and there are none; leave it out."
            )
    drawing: dict[str, Any] = {"n_jobs": arguments.jobs} | (
        {"backend": resolve_backend(arguments.backend, "pvclust")} if arguments.backend else {}
    )
    (adata,) = read_cohorts(arguments, model.clinical_columns)
    results = model.apply(
        adata,
        n_genes=10 if arguments.genes or arguments.report else None,
        features=bool(arguments.report),
        gene_sets=arguments.gene_sets,
    )
    table = results.table
    if (sets := results.pathways) is not None:
        named = (sets["gene_set"] + " " + sets["level"]).groupby(sets["sample"]).agg("|".join)
        table = table.assign(pathways=table["sample"].map(named))
    tables = {arguments.output: table} | ({arguments.genes: results.genes} if arguments.genes else {})
    piped = tables.pop(Path("-"), None)
    with ExitStack() as drafts:
        for path, rows in tables.items():
            rn.io.write_table(rows, drafts.enter_context(atomic_write(path)))
        if arguments.report:
            of_results(results, model, arguments.report, read_account(adata), arguments.gene_sets, **drawing)
    if piped is not None:
        rn.io.write_table(piped, "-")
    calls, statuses = (
        ", ".join(f"{count} {name}" for name, count in values.value_counts().items())
        for values in (table[model.call_column].fillna("without a call"), table["status"])
    )
    info(f"Wrote {arguments.output}: {calls}. Status: {statuses}.")
