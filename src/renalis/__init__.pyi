from . import datasets, io, models, pl, pp, report, tl
from ._util.errors import BackendError, InputError, RenalisError, RError
from ._util.version import __version__

__all__ = [
    "BackendError",
    "InputError",
    "RError",
    "RenalisError",
    "__version__",
    "datasets",
    "io",
    "models",
    "pl",
    "pp",
    "report",
    "tl",
]
