"""The array-level learners, made public."""

from renalis._core.networks.classifier import NetworkClassifier
from renalis._core.relief.estimators import ReliefF, ReliefFk, ReliefFkRF, ReliefFkRFw

__all__ = ["NetworkClassifier", "ReliefF", "ReliefFk", "ReliefFkRF", "ReliefFkRFw"]
