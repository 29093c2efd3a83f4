"""`renalis evaluate`."""

from argparse import Namespace

from renalis import report, tl
from renalis._core.metrics import MEASURES
from renalis._util.messages import tell
from renalis.cli._shared import check_outputs, new_model, read_samples


def run(arguments: Namespace) -> None:
    """Cross-validate, or score an external cohort, and write the results."""
    outputs = [arguments.output / name for name in ("metrics.json", "predictions.csv", "report.html")]
    check_outputs(outputs, [*arguments.inputs, *arguments.clinical, *(arguments.external or [])])
    model = new_model(arguments)
    adata = read_samples(arguments.inputs, arguments)
    external = read_samples(arguments.external, arguments, arguments.external_unit) if arguments.external else None
    tl.evaluate(
        adata,
        model,
        arguments.label,
        folds=arguments.folds,
        repeats=arguments.repeats,
        external=external,
        seed=arguments.seed,
    )
    report.evaluation(adata, arguments.output)
    tell("Held out: " + ", ".join(f"{name} {adata.uns['evaluate'][name]:.3f}" for name in MEASURES) + ".")
    tell(f"Wrote metrics.json, predictions.csv and report.html in {arguments.output}.")
