"""`renalis build-models`."""

from argparse import Namespace

from renalis._profile.build import build_models
from renalis._util.messages import info


def run(arguments: Namespace) -> None:
    """Fetch, evaluate, train and write."""
    options = {name: getattr(arguments, name) for name in ("origin", "cache", "offline", "url")}
    build_models(arguments.output, **options)
    info(f"Use them with renalis profile --models {arguments.output}, or give one file to renalis predict.")
