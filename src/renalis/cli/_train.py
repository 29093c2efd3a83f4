"""`renalis train`."""

import shutil
from argparse import Namespace

from renalis._util.messages import info
from renalis.cli._shared import check_outputs
from renalis.cli._training import labelled_samples, model_of
from renalis.models._prognosis import CostHDL


def run(arguments: Namespace) -> None:
    """Fit and save."""
    check_outputs([arguments.output], [*arguments.inputs, *arguments.clinical, arguments.tx2gene])
    model, scratch = model_of(arguments), None
    if isinstance(model, CostHDL) and model.method == "paper" and model.checkpoint is None:
        model.checkpoint = scratch = arguments.output.with_name(f"{arguments.output.name}.checkpoint")
        info(f"Keeping the state in {scratch}. If this command is stopped, run it again to resume.")
    (adata,), label = labelled_samples(arguments, model.default_label)
    model.fit(adata, label)
    model.save(arguments.output)
    if scratch and isinstance(model, CostHDL) and model.checkpoint_file_:
        model.checkpoint_file_.unlink()
        for draft in scratch.glob(".renalis-*"):  # left by a run that was killed as it wrote
            shutil.rmtree(draft)
        if not any(scratch.iterdir()):
            scratch.rmdir()
    info(f"Wrote {arguments.output}, a model of {len(model.genes_)} genes. renalis evaluate measures how good it is.")
