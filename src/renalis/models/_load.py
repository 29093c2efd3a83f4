"""Get a model of any kind: a new one, a saved one, or a ready one."""

from pathlib import Path
from typing import Any

from renalis._core.cost_hdl.network import CostHDLNetwork
from renalis._core.low_rank import Imputer
from renalis._core.marker_ranks import MarkerRanks
from renalis._core.networks.network import Network, NetworkSpec
from renalis._core.ordinal_ridge import OrdinalRidge
from renalis._core.relief.forest import Forest
from renalis._core.survival.gene_score import GeneScore
from renalis._core.survival.hazards import HazardModel
from renalis._core.uncertainty.calibration import Calibration
from renalis._core.uncertainty.out_of_distribution import ClassFit, ClusterFit, DynamicRange, NormalTissue
from renalis._data.covariates import Covariate
from renalis._data.library_size import LibrarySize
from renalis._data.normaliser import Normaliser
from renalis._util.errors import InputError, check_choice, listing
from renalis._util.files import StrPath
from renalis.models._base import Model
from renalis.models._checks import Checks
from renalis.models._file import read_model
from renalis.models._origin import OriginClassifier
from renalis.models._prognosis import CostHDL
from renalis.models._provenance import Provenance
from renalis.models._ready import ready_model
from renalis.models._stage import StageClassifier
from renalis.models._substage import Substages
from renalis.models._survival import SurvivalModel
from renalis.models._tissue import BIOPSY_PARTS, TissueCheck
from renalis.models.ready import READY

KINDS: dict[str, type[Model]] = {
    kind.kind: kind for kind in (StageClassifier, CostHDL, OriginClassifier, SurvivalModel)
}
# All that a file may ask to be built. Their names and fields are part of the format.
_PARTS = (
    Calibration, Checks, ClassFit, ClusterFit, CostHDLNetwork, DynamicRange, Forest,
    Imputer, LibrarySize, MarkerRanks, Network,
    NetworkSpec, NormalTissue, Normaliser, OrdinalRidge, Provenance, Substages,
    Covariate, GeneScore, HazardModel, TissueCheck, *BIOPSY_PARTS,
)  # fmt: skip


def new_model(task: str, **settings: Any) -> Model:
    """An untrained model for one of the `KINDS`."""
    check_choice("task", task, KINDS)
    if unknown := settings.keys() - KINDS[task]().get_params():
        raise InputError(f"A model of {task} has no setting {listing(sorted(unknown))}; check the spelling.")
    return KINDS[task](**settings)


def load(path: StrPath | Model) -> Model:
    """Open a model. Loading runs no code from the file.

    Parameters
    ----------
    path
        A file that `models.Model.save` or ``renalis train`` wrote, or the name of a ready model:
        ``"pan-cancer-origin"``, ``"kirc-stage"``, ``"kirp-stage"`` or ``"kidney-survival"``. A model is returned as it
        is.

    Returns
    -------
    Model
        The trained model, of the class that was saved.

    Examples
    --------
    >>> import renalis as rn
    >>> model = rn.models.load("kirp-stage")
    >>> type(model).__name__, model.classes_
    ('StageClassifier', ['early', 'late'])
    """
    if isinstance(path, Model):
        return path
    if not isinstance(path, str | Path) or not (Path(path).is_file() or str(path) in READY):
        raise InputError(
            f"There is no model file {path}; check the path, make one with renalis train, or name a ready "
            f"model: {listing(READY)}."
        )
    return _open(Path(path)) if Path(path).is_file() else ready_model(str(path), _open)


def _open(path: Path) -> Model:
    with read_model(path, {part.__name__: part for part in _PARTS}, KINDS) as (kind, saved):
        return KINDS[kind].restore(saved)
