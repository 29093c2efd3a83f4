from ._base import Model
from ._classifier import Classifier
from ._estimators import NetworkClassifier, ReliefF, ReliefFk, ReliefFkRF, ReliefFkRFw
from ._load import load
from ._origin import OriginClassifier
from ._prognosis import CostHDL
from ._stage import TABLE_4, NetworkSpec, StageClassifier
from ._survival import SurvivalModel

__all__ = [
    "TABLE_4",
    "Classifier",
    "CostHDL",
    "Model",
    "NetworkClassifier",
    "NetworkSpec",
    "OriginClassifier",
    "ReliefF",
    "ReliefFk",
    "ReliefFkRF",
    "ReliefFkRFw",
    "StageClassifier",
    "SurvivalModel",
    "load",
]
