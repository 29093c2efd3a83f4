"""The array-level network and its settings, made public."""

from renalis._core.network import TABLE_4, NetworkSpec
from renalis._core.network_classifier import NetworkClassifier

__all__ = ["TABLE_4", "NetworkClassifier", "NetworkSpec"]
