"""Preprocessing: gene ids, units, filters, stage labels and patient-wise splits. Keys are named as in `renalis.tl`."""

from renalis.pp._expression import convert_unit, log2
from renalis.pp._filter import filter_low_expression
from renalis.pp._genes import identify_genes
from renalis.pp._labels import horizon_label, split, stage_labels

__all__ = ["convert_unit", "filter_low_expression", "horizon_label", "identify_genes", "log2", "split", "stage_labels"]
