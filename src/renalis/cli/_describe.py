"""`renalis describe`."""

from argparse import Namespace
from textwrap import fill

from renalis import models


def run(arguments: Namespace) -> None:
    """Print a model's settings, cohort, notes and card."""
    for heading, text in models.load(arguments.model).describe().items():
        print(fill(f"{heading}: {text}", 100, subsequent_indent="  "))
