"""The files of an evaluation."""

import json
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import pl
from renalis._data.matrix import stored_result
from renalis._util.files import StrPath, staged
from renalis.io._write import write_table
from renalis.report._page import svg, write_page


def _plain(value: Any) -> Any:
    """As strict JSON can hold it: an undefined figure is null."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | np.ndarray):
        return [_plain(item) for item in value]
    return None if pd.isna(value) else np.asarray(value).item()


def evaluation(adata: AnnData, folder: StrPath, *, key: str = "evaluate") -> None:
    """Write what `tl.evaluate` found as ``metrics.json``, ``predictions.csv`` and ``report.html``."""
    metrics = dict(stored_result(adata, key, "tl.evaluate"))
    table = metrics.pop("predictions")
    metrics |= {
        "folds": metrics["folds"].to_dict("records"),
        "class_sizes": metrics["class_sizes"]["n_samples"].to_dict(),
    }
    confusion = pd.crosstab(table["truth"], table["prediction"].astype(object).fillna("no call"))
    curve = svg(lambda ax: pl.roc(adata, key=key, ax=ax), (4.4, 4.4))
    with staged(folder, folder=True) as draft:
        (draft / "metrics.json").write_text(json.dumps(_plain(metrics), indent=2) + "\n", encoding="utf-8")
        write_table(table, draft / "predictions.csv")
        write_page(
            draft / "report.html",
            "evaluation.html",
            title="Evaluation",
            metrics=metrics,
            confusion=confusion,
            curve=curve,
        )
