from ._annotate import annotate, stage_unstaged
from ._bootstrap import bootstrap_cluster, pick_clusters
from ._compare import compare_classifiers
from ._compare_origin import compare_origin
from ._compare_prognosis import compare_prognosis
from ._evaluate import evaluate
from ._features import feature_maps
from ._lasso import cv_lasso, stability_lasso
from ._mds import mds
from ._nearest_stage import nearest_stage, stage_neighbours
from ._networks import search_networks
from ._origin_genes import degs, origin_panel, relief
from ._panel import panel_overlap, stage_panel
from ._stage_genes import stage_genes, substage_genes
from ._wilcoxon import wilcoxon, wilcoxon_intervals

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
