"""The files of an evaluation."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import pl
from renalis._data.results import stored_result
from renalis._util.files import StrPath, atomic_write
from renalis.io._write import write_table
from renalis.report._page import svg, write_page

_MAX_SURVIVAL_PLOTS = 7


def _plain(value: Any) -> Any:
    """As strict JSON can hold it: an undefined figure is null."""
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records" if value.index.dtype.kind == "i" else "index"))
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | np.ndarray):
        return [_plain(item) for item in value]
    return None if pd.isna(value) else np.asarray(value).item()


def _figures(adata: AnnData, key: str | None) -> dict[str, Any]:
    result = stored_result(adata, "evaluate", key)
    side = max(3.6, 2.2 + 0.4 * len(result["class_sizes"])) if len(result["class_sizes"]) < 17 else 9
    sizes = {"roc": (4.2, 4.2), "calibration": (4.2, 4.2), "confusion": (side + 0.4, side)}
    if "stability" in result:
        sizes["gene_stability"] = (4.4, 4.6)
    figures: dict[str, Any] = {
        name: svg(partial(getattr(pl, name), adata, key=key), size) for name, size in sizes.items()
    }
    if "survival" in result:
        projects = sorted(set(result["survival"]["patients"]["project"]) - {""})
        apart = projects if 1 < len(projects) < _MAX_SURVIVAL_PLOTS and "table" in result["survival"] else []
        figures["survival"] = [
            svg(partial(pl.survival, adata, project=name, key=key), (4.4, 3.4)) for name in [None, *apart]
        ]
    return figures


def evaluation(adata: AnnData, folder: StrPath, *, key: str | None = None) -> None:
    """Write what `tl.evaluate` found as ``metrics.json``, ``predictions.csv`` and ``report.html``."""
    result = dict(stored_result(adata, "evaluate", key))
    table, figures = result.pop("predictions"), _figures(adata, key)
    result["class_sizes"] = result["class_sizes"]["n_samples"].to_dict()
    if by_project := result.pop("survival", {}).get("table", pd.DataFrame()).to_dict("index"):
        result["survival"] = by_project
    metrics = _plain(result)
    with atomic_write(folder, folder=True) as draft:
        (draft / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        write_table(table, draft / "predictions.csv")
        write_page(draft / "report.html", "evaluation.html", title="Evaluation", metrics=metrics, figures=figures)
