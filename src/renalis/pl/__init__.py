"""Plots of results that the tools stored. Each takes and returns matplotlib axes."""

from renalis.pl._dendrogram import dendrogram
from renalis.pl._genes import cv_lasso, intervals, lasso_frequency, panel_overlap
from renalis.pl._samples import mds, roc

__all__ = ["cv_lasso", "dendrogram", "intervals", "lasso_frequency", "mds", "panel_overlap", "roc"]
