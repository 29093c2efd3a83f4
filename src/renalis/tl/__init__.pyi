from ._annotate import annotate, stage_unstaged
from ._bootstrap import bootstrap_cluster, pick_clusters
from ._compare import compare_classifiers
from ._evaluate import evaluate
from ._lasso import cv_lasso, stability_lasso
from ._mds import mds
from ._nearest_stage import nearest_stage, stage_neighbours
from ._networks import search_networks
from ._panel import panel_overlap, stage_panel
from ._stage_genes import stage_genes, substage_genes
from ._wilcoxon import wilcoxon, wilcoxon_intervals

__all__ = [
    "annotate",
    "bootstrap_cluster",
    "compare_classifiers",
    "cv_lasso",
    "evaluate",
    "mds",
    "nearest_stage",
    "panel_overlap",
    "pick_clusters",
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
