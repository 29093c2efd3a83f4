from . import datasets, io, models, pl, pp, report, tl
from ._profile.build import build_models
from ._profile.profile import profile
from ._util.errors import BackendError, DownloadError, InputError, RenalisError, RError, TrainingError
from ._util.version import __version__

__all__ = [
    "BackendError",
    "DownloadError",
    "InputError",
    "RError",
    "RenalisError",
    "TrainingError",
    "__version__",
    "build_models",
    "datasets",
    "io",
    "models",
    "pl",
    "pp",
    "profile",
    "report",
    "tl",
]
