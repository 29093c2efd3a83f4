from ._evaluation import evaluation
from ._predictions import cohort, patient, predictions
from ._profile import profile

__all__ = ["cohort", "evaluation", "patient", "predictions", "profile"]
