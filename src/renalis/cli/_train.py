"""`renalis train`."""

import shutil
from argparse import Namespace

from renalis._util.errors import InputError
from renalis._util.messages import info
from renalis.cli._shared import check_outputs
from renalis.cli._training import labelled_samples, model_of
from renalis.io._write import check_table_format, write_table
from renalis.models._prognosis import CostHDL
from renalis.models._survival import SurvivalModel


def run(arguments: Namespace) -> None:
    """Fit and save."""
    check_outputs(
        [arguments.output, arguments.coefficients], [*arguments.inputs, *arguments.clinical, arguments.tx2gene]
    )
    model, scratch = model_of(arguments), None
    if arguments.coefficients:
        check_table_format(arguments.coefficients)
        if not (isinstance(model, SurvivalModel) and model.is_linear):
            raise InputError("--coefficients is for a survival model by ridge or lasso; leave it out.")
    if isinstance(model, CostHDL) and model.method == "paper" and model.checkpoint is None:
        model.checkpoint = scratch = arguments.output.with_name(f"{arguments.output.name}.checkpoint")
        info(f"Keeping the state in {scratch}. If this command is stopped, run it again to resume.")
    (adata,), label = labelled_samples(arguments, model.default_label, model.clinical_columns)
    model.fit(adata, label)
    model.save(arguments.output)
    if arguments.coefficients and isinstance(model, SurvivalModel):
        write_table(model.coefficients(), arguments.coefficients)
    if scratch and isinstance(model, CostHDL) and model.checkpoint_file_:
        model.checkpoint_file_.unlink()
        for draft in scratch.glob(".renalis-*"):  # left by a run that was killed as it wrote
            shutil.rmtree(draft)
        if not any(scratch.iterdir()):
            scratch.rmdir()
    info(f"Wrote {arguments.output}, a model of {len(model.genes_)} genes. renalis evaluate measures how good it is.")
