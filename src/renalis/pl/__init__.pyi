from ._dendrogram import dendrogram
from ._evaluation import calibration, confusion, gene_stability, roc, survival
from ._genes import cv_lasso, intervals, lasso_frequency, panel_overlap, relief_weights
from ._models import gene_contributions, loss_curves
from ._origin import deg_overlap, volcano
from ._samples import feature_map, mds

__all__ = [
    "calibration",
    "confusion",
    "cv_lasso",
    "deg_overlap",
    "dendrogram",
    "feature_map",
    "gene_contributions",
    "gene_stability",
    "intervals",
    "lasso_frequency",
    "loss_curves",
    "mds",
    "panel_overlap",
    "relief_weights",
    "roc",
    "survival",
    "volcano",
]
