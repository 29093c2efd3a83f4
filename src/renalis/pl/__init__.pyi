from ._dendrogram import dendrogram
from ._evaluation import calibration, confusion, gene_stability, roc
from ._genes import cv_lasso, intervals, lasso_frequency, panel_overlap, relief_weights
from ._models import gene_contributions, loss_curves
from ._origin import deg_overlap, volcano
from ._samples import feature_map, mds
from ._survival import auc_over_time, hazard_ratios, panel_sizes, survival, survival_curves

__all__ = [
    "auc_over_time",
    "calibration",
    "confusion",
    "cv_lasso",
    "deg_overlap",
    "dendrogram",
    "feature_map",
    "gene_contributions",
    "gene_stability",
    "hazard_ratios",
    "intervals",
    "lasso_frequency",
    "loss_curves",
    "mds",
    "panel_overlap",
    "panel_sizes",
    "relief_weights",
    "roc",
    "survival",
    "survival_curves",
    "volcano",
]
