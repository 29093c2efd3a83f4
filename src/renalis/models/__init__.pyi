from ._load import load
from ._networks import TABLE_4, NetworkClassifier, NetworkSpec
from ._stage import StageClassifier

__all__ = ["TABLE_4", "NetworkClassifier", "NetworkSpec", "StageClassifier", "load"]
