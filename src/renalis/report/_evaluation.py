"""The files of an evaluation."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import pl
from renalis._data.results import stored_result
from renalis._data.survival import meaning_of_alive
from renalis._util.files import StrPath, atomic_write
from renalis.evaluation.verdict import answered, verdict
from renalis.io._write import write_table
from renalis.report._methods import methods
from renalis.report._page import file_names, svg, write_page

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


def _sizes(result: dict[str, Any]) -> dict[str, tuple[float, float]]:
    """Of each plot that this result has."""
    if "c_index" in result:
        height = 1.3 + 0.55 * result.get("hazard_ratios", pd.DataFrame({"term": []}))["term"].nunique()
        sizes = {"auc_over_time": (5.4, 3.4), "calibration": (4.2, 4.2), "panel_sizes": (4.4, 3.6)}
        return {name: size for name, size in (sizes | {"hazard_ratios": (6.8, height)}).items() if name in result}
    side = max(3.6, 2.2 + 0.4 * len(result["class_sizes"])) if len(result["class_sizes"]) < 17 else 9
    return {"roc": (4.2, 4.2), "calibration": (4.2, 4.2), "confusion": (side + 0.4, side)}


def _figures(adata: AnnData, key: str | None, folder: Path) -> dict[str, Any]:
    """Each as SVG for the page, and in `folder` for a manuscript."""
    result = stored_result(adata, "evaluate", key)
    sizes = _sizes(result) | ({"gene_stability": (4.4, 4.6)} if "stability" in result else {})
    figures: dict[str, Any] = {
        name: svg(partial(getattr(pl, name), adata, key=key), size, folder / name) for name, size in sizes.items()
    }
    if "survival" in result or "risk_groups" in result:
        timed = "risk_groups" in result
        patients = result["predictions"].dropna(subset="risk_group") if timed else result["survival"]["patients"]
        projects = sorted(set(patients["project"]) - {""})
        apart = projects if 1 < len(projects) < _MAX_SURVIVAL_PLOTS and (timed or "table" in result["survival"]) else []
        stems = ["survival", *file_names(f"survival_{name}" for name in apart)]
        figures["survival"] = [
            svg(partial(pl.survival, adata, project=name, key=key), (4.4, 4.2), folder / stem)
            for name, stem in zip([None, *apart], stems, strict=True)
        ]
    return figures


def _write_tables(result: Mapping[str, Any], folder: Path, prefix: str = "") -> None:
    for name, value in result.items():
        if isinstance(value, Mapping):
            _write_tables(value, folder, f"{name}_")
        elif isinstance(value, pd.DataFrame) and len(value) and name != "predictions":
            named = value if value.index.dtype.kind == "i" else value.reset_index(names="name")
            write_table(named, folder / f"{prefix}{name}.csv")


def evaluation(adata: AnnData, folder: StrPath, *, key: str | None = None) -> None:
    """Write what `tl.evaluate` found, for reading and for a manuscript.

    Parameters
    ----------
    adata
        After `tl.evaluate`.
    folder
        Gets ``report.html``, ``metrics.json``, ``predictions.csv``, ``methods.txt`` (a paragraph with versions and
        citations), each table as CSV in ``tables``, and each figure as PDF and PNG in ``figures``.
    key
        The ``key_added`` of `tl.evaluate`, if it had one.

    Examples
    --------
    >>> import renalis as rn
    >>> from pathlib import Path
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500].copy()
    >>> rn.tl.evaluate(kirp, rn.models.StageClassifier(), folds=3, repeats=1)
    >>> rn.report.evaluation(kirp, "evaluation")
    >>> sorted(path.name for path in Path("evaluation").iterdir())
    ['figures', 'methods.txt', 'metrics.json', 'predictions.csv', 'report.html', 'tables']
    """
    stored = stored_result(adata, "evaluate", key)
    result, (paragraph, references) = dict(stored), methods(stored)
    table, params = result.pop("predictions"), result["params"]
    result["class_sizes"] = result["class_sizes"]["n_samples"].to_dict()
    if by_project := result.pop("survival", {}).get("table", pd.DataFrame()).to_dict("index"):
        result["survival"] = by_project
    metrics = _plain(result)
    with atomic_write(folder, folder=True) as draft:
        (draft / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        numbered = [f"[{number}] {reference}" for number, reference in enumerate(references, start=1)]
        (draft / "methods.txt").write_text("\n".join([paragraph, "", *numbered, ""]), encoding="utf-8")
        write_table(table, draft / "predictions.csv")
        _write_tables(stored, draft / "tables")
        (draft / "figures").mkdir()
        write_page(
            draft / "report.html",
            "survival_evaluation.html" if "c_index" in result else "evaluation.html",
            title=f"How well does expression predict {'survival' if 'c_index' in result else params['label']}?".replace(
                "_", " "
            ),
            lead=f"{verdict(stored)} {answered(stored)}",
            metrics=metrics,
            figures=_figures(adata, key, draft / "figures"),
            meaning=meaning_of_alive(params["label"]),
            paragraph=paragraph,
            references=references,
        )
