"""`renalis predict`."""

from argparse import Namespace

import renalis as rn
from renalis._util.files import staged
from renalis._util.messages import tell
from renalis.cli._shared import check_outputs, read_samples


def run(arguments: Namespace) -> None:
    """Write the calls and, on request, their report."""
    check_outputs([arguments.output, arguments.report], [arguments.model, arguments.input, *arguments.clinical])
    if arguments.backend == "r":
        from renalis._r.session import resolve_backend

        resolve_backend("r", "pvclust")
    model = rn.models.load(arguments.model)
    adata = read_samples([arguments.input], arguments)
    table = model.predict(adata)
    with staged(arguments.output) as draft:
        rn.io.write_table(table, draft)
        if arguments.report:
            trees = model.dendrograms(adata, backend=arguments.backend, n_jobs=arguments.jobs)
            rn.report.predictions(table, model, arguments.report, trees=trees)
    calls = table["prediction"].fillna("without a call").value_counts()
    tell(f"Wrote {arguments.output}: " + ", ".join(f"{count} {name}" for name, count in calls.items()) + ".")
