"""`renalis describe`."""

from argparse import Namespace
from textwrap import fill

from renalis import models


def run(arguments: Namespace) -> None:
    """Print a model's settings, cohort, notes and card."""
    lines = (model := models.load(arguments.model)).describe()
    if arguments.gene_sets:
        sets = model.pathways(arguments.gene_sets)
        named = (sets["gene_set"] + " (" + sets["level"] + ")").groupby(sets["class"], sort=False).agg(", ".join)
        lines |= dict(named.add_prefix("Pathways of ").items()) or {"Pathways": "No gene set stands out."}
    for heading, text in lines.items():
        print(fill(f"{heading}: {text}", 100, subsequent_indent="  "))
