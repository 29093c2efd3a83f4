"""Preprocessing: filter, logarithm, stage labels and patient-wise splits."""

from renalis.pp._expression import filter_low_expression, log2
from renalis.pp._labels import split, stage_labels

__all__ = ["filter_low_expression", "log2", "split", "stage_labels"]
