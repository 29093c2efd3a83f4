"""Open a saved model of any kind."""

from renalis._util.errors import InputError
from renalis._util.files import StrPath
from renalis.models._file import read_model
from renalis.models._stage import StageClassifier


def load(path: StrPath) -> StageClassifier:
    """Read a model that ``model.save`` or ``renalis train`` wrote. Loading runs no code from the file."""
    with read_model(path) as (header, arrays):
        kind = header["kind"]
        if kind == StageClassifier.kind:
            return StageClassifier.restore(header, arrays)
    raise InputError(f"{path} holds a {kind!r} model, which this renalis does not know; upgrade renalis.")
