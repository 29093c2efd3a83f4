"""Self-contained HTML reports, and the files that go with them."""

from renalis.report._evaluation import evaluation
from renalis.report._predictions import cohort, patient, predictions

__all__ = ["cohort", "evaluation", "patient", "predictions"]
