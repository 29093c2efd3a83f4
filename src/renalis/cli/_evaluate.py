"""`renalis evaluate`."""

from argparse import Namespace

from renalis import models, report, tl
from renalis._core.uncertainty.metrics import HEADLINE
from renalis._util.errors import InputError
from renalis._util.messages import info
from renalis.cli._shared import check_outputs
from renalis.cli._training import check_no_settings, labelled_samples, model_of
from renalis.evaluation import time_to_event
from renalis.evaluation.verdict import answered, verdict


def run(arguments: Namespace) -> None:
    """Cross-validate, or score an external cohort or a saved model, and write the results."""
    outputs = [arguments.output / name for name in ("metrics.json", "predictions.csv", "report.html", "methods.txt")]
    check_outputs(outputs, [*arguments.inputs, *arguments.clinical, *(arguments.external or []), arguments.model])
    model = models.load(arguments.model) if arguments.model else model_of(arguments)
    if model.kind != arguments.task:
        raise InputError(f"{arguments.model} is a model of {model.kind}; run renalis evaluate {model.kind}.")
    if arguments.model:
        check_no_settings(arguments)
    if arguments.external_unit and not arguments.external:
        raise InputError("--external-unit is the unit of --external; give that, or use --unit.")
    (adata, *external), label = labelled_samples(
        arguments, model.provenance_.label if arguments.model else model.default_label, model.clinical_columns
    )
    design = {
        name: getattr(arguments, name)
        for name in ("folds", "repeats", "seed", "batch", "hold_out_batches", "gene_sets")
    }
    tl.evaluate(adata, model, label, external=next(iter(external), None), refit=not arguments.model, **design)
    report.evaluation(adata, arguments.output)
    headline = time_to_event.HEADLINE if "c_index" in (result := adata.uns["evaluate"]) else HEADLINE
    for name, figures in result["comparison"].iterrows():
        info(f"Held out, {name}: " + ", ".join(f"{measure} {figures[measure]:.3f}" for measure in headline) + ".")
    for line in [*time_to_event.summary(result), answered(result), verdict(result)]:
        info(line)
    info(
        f"Open {arguments.output / 'report.html'}. Beside it are metrics.json, methods.txt, the tables and the figures."
    )
