"""The array-level learners, made public."""

from renalis._core.network_classifier import NetworkClassifier
from renalis._core.relief_estimators import ReliefF, ReliefFk, ReliefFkRF, ReliefFkRFw

__all__ = ["NetworkClassifier", "ReliefF", "ReliefFk", "ReliefFkRF", "ReliefFkRFw"]
