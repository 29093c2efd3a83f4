from ..evaluation.annotate import annotate, stage_unstaged
from ..evaluation.compare_origin import compare_origin
from ..evaluation.compare_prognosis import compare_prognosis
from ..evaluation.compare_staging import compare_classifiers
from ..evaluation.evaluate import evaluate
from ..evaluation.feature_maps import feature_maps
from ._bootstrap import bootstrap_cluster, pick_clusters
from ._lasso import cv_lasso, stability_lasso
from ._mds import mds
from ._relief import relief
from ._wilcoxon import wilcoxon, wilcoxon_intervals
from .origin.degs import degs
from .origin.panel import origin_panel
from .staging.genes import stage_genes, substage_genes
from .staging.nearest_stage import nearest_stage, stage_neighbours
from .staging.networks import search_networks
from .staging.panel import panel_overlap, stage_panel

__all__ = [
    "annotate",
    "bootstrap_cluster",
    "compare_classifiers",
    "compare_origin",
    "compare_prognosis",
    "cv_lasso",
    "degs",
    "evaluate",
    "feature_maps",
    "mds",
    "nearest_stage",
    "origin_panel",
    "panel_overlap",
    "pick_clusters",
    "relief",
    "search_networks",
    "stability_lasso",
    "stage_genes",
    "stage_neighbours",
    "stage_panel",
    "stage_unstaged",
    "substage_genes",
    "wilcoxon",
    "wilcoxon_intervals",
]
