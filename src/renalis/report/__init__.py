"""Self-contained HTML reports, and the files that go with them."""

from renalis.report._evaluation import evaluation
from renalis.report._predictions import predictions

__all__ = ["evaluation", "predictions"]
