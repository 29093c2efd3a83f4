"""`renalis train`."""

from argparse import Namespace

from renalis._util.messages import tell
from renalis.cli._shared import check_outputs, new_model, read_samples


def run(arguments: Namespace) -> None:
    """Fit and save."""
    check_outputs([arguments.output], [*arguments.inputs, *arguments.clinical])
    model = new_model(arguments).fit(read_samples(arguments.inputs, arguments), arguments.label)
    model.save(arguments.output)
    tell(f"Wrote {arguments.output}, a model of {len(model.genes_)} genes. renalis evaluate measures how good it is.")
