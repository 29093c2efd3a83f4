"""Tools: an AnnData goes in, and results are left in its slots.

Each leaves its ``params`` and summary in ``uns[<its name>]``. A `key_added` takes the place of that name, and of the
default name or prefix of what it writes to the other slots.
"""

from importlib import import_module
from typing import Any

# Each tool is imported on first use. Those that take a model live above the models, in `renalis.evaluation`.
_TOOLS = {
    "tl._bootstrap": ["bootstrap_cluster", "pick_clusters"],
    "tl._lasso": ["cv_lasso", "stability_lasso"],
    "tl._mds": ["mds"],
    "tl._relief": ["relief"],
    "tl._wilcoxon": ["wilcoxon", "wilcoxon_intervals"],
    "tl.origin.degs": ["degs"],
    "tl.origin.panel": ["origin_panel"],
    "tl.staging.genes": ["stage_genes", "substage_genes"],
    "tl.staging.nearest_stage": ["nearest_stage", "stage_neighbours"],
    "tl.staging.networks": ["search_networks"],
    "tl.staging.panel": ["panel_overlap", "stage_panel"],
    "evaluation.annotate": ["annotate", "stage_unstaged"],
    "evaluation.compare_origin": ["compare_origin"],
    "evaluation.compare_prognosis": ["compare_prognosis"],
    "evaluation.compare_staging": ["compare_classifiers"],
    "evaluation.evaluate": ["evaluate"],
    "evaluation.feature_maps": ["feature_maps"],
}
_MODULE_OF = {name: module for module, names in _TOOLS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"renalis.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
