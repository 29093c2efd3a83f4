"""Model files and stored results of earlier releases, converted as they are opened. Nothing else knows of versions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

FORMAT_VERSION = 3

# Up to 0.3, results did not all stand under their function's name.
_EARLIER_KEYS = {
    "stability_lasso": "lasso", "search_networks": "networks", "wilcoxon_intervals": "intervals",
    "compare_origin": "origin_classifiers", "feature_maps": "tsne_maps", "mds": "X_mds",
}  # fmt: skip
_EARLIER_FIELDS = {"slopes": "weights", "gains": "class_weights", "head_starts": "offsets"}
# Of each method in version 2: its learner, and the settings that it ignored.
_METHODS = {
    ("stage", "ordinal"): (
        "OrdinalRidge",
        ["networks", "n_subsamples", "n_fits", "min_frequency", "drop_zeros", "backend"],
    ),
    ("stage", "paper"): ("Network", []),
    ("prognosis", "rowspace"): ("CostHDLNetwork", ["calibrate"]),
    ("prognosis", "full"): ("CostHDLNetwork", ["rank"]),
    ("origin", "ranks"): ("MarkerRanks", ["n_genes", "k", "n_trees", "weighted", "weights_per_tree"]),
    ("origin", "paper"): ("Forest", []),
}


def upgraded_result(uns: Mapping[str, Any], tool: str, key: str | None) -> dict[str, Any] | None:
    """The result of `tool` as this release stores it, or None."""
    result = uns.get(key, uns.get(f"{key}_maps")) if key else uns.get(tool, uns.get(_EARLIER_KEYS.get(tool, tool)))
    if tool != "evaluate" or result is None:
        return result
    # 0.1 had no baselines or intervals, and 0.3 no account of the reading or the batches.
    figures = {
        name: result.get(name, np.nan)
        for name in ("accuracy", "balanced_accuracy", "macro_f1", "auroc", "pr_auc", "brier")
    }
    return {"comparison": pd.DataFrame(figures, ["model"]), "findings": [], "read": [], **result}


def _part(name: str, **fields: Any) -> dict[str, Any]:
    return {"part": name, "fields": fields}


def _gathered(name: str, prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, Any] | None:
    """A part whose fields version 2 kept as the arrays ``prefix.field`` and, for lists, ``prefix.field.0``."""
    fields: dict[str, Any] = {}
    for key in sorted((key for key in arrays if key.startswith(f"{prefix}.")), key=lambda key: (len(key), key)):
        _, field, *place = key.split(".")
        field = _EARLIER_FIELDS.get(field, field) if name != "Substages" else field
        fields[field] = [*fields.get(field, []), arrays[key]] if place else arrays[key][()]
    return _part(name, **fields) if fields else None


def _from_version_1(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Version 1 held only the staging paper's model, with no calibration and no checks."""
    genes, panel = header["genes"], np.array(header["genes"]["panel"])
    header |= {"classes": ["early", "late"], "card": {}, "scale": header["scale"] | {"unit": header["unit"]}}
    header["notes"].append("This model is from renalis 0.1: it is not calibrated and checks no sample. Train it anew.")
    arrays["means"], arrays["centroids"] = np.empty(len(panel)), np.empty((0, panel.sum()))
    arrays["means"][np.logical_or(genes["substage_early"], genes["substage_late"])] = arrays["reference"].mean(axis=0)
    arrays["means"][panel] = arrays["mean"]
    arrays["learner.activation"] = np.array(header["search"]["activation"][0])
    for name in [name for name in arrays if name in ("mean", "sd") or name.startswith("layer_")]:
        arrays[f"learner.{name.replace('layer_', 'layers.')}"] = arrays.pop(name)
    uncalibrated = {"slopes": np.eye(2), "offsets": np.zeros(2), "gains": np.ones(2), "thresholds": np.zeros(2)}
    arrays |= {f"calibration.{name}": values for name, values in uncalibrated.items()}


def _normaliser(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Version 2 had a ``profile``, a ``scale`` for the papers' recipes, or both."""
    library, inputs = None, header["genes"]["gene"]
    if scale := header.get("scale", {}):
        columns = {name: arrays.get(f"library_{name}", np.nan) for name in ("mean", "weight", "length")}
        genes = pd.DataFrame(columns, scale.pop("genes", inputs), dtype=float)
        library = _part("LibrarySize", **{"statistic": "sum", "size": 1.0} | scale, genes=genes, inputs=inputs)
    profile = header.get("profile") or {
        "unit": scale["unit"].removeprefix("log2_"),
        "size": 1,
        "offset_free": scale["floor"] < 0,
    }
    genes = pd.DataFrame(arrays.get("profile"), profile.get("genes", []), ["length", "reference"], float)
    return _part(
        "Normaliser", unit=profile["unit"], size=profile["size"], no_offset=profile["offset_free"], genes=genes,
        library=library,
    )  # fmt: skip


def _from_version_2(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Version 2 also saved the settings that its method ignored, and every stage model's training patients."""
    kind, settings = header["kind"], header["settings"]
    method = settings.pop("solver", None) or settings.get("method", "paper")
    learner, ignored = _METHODS[kind, method]
    for name in [*ignored, *["noise"] * (settings.get("autoencoder") != "denoising")]:
        settings.pop(name, None)
    if isinstance(settings.get("networks"), dict):
        settings["networks"] = _part("NetworkSpec", **settings["networks"])
    genes = pd.DataFrame(header["genes"]).set_index("gene").rename_axis(None)
    provenance = header["provenance"] | {
        name: _part("dict", **header["provenance"][name]) for name in ("class_sizes", "left_out")
    }
    backend = provenance.pop("backend")
    fitted = {
        "classes": header["classes"], "notes": header["notes"], "card": _part("dict", **header["card"]), "genes": genes,
        "means": arrays["means"], "centroids": arrays["centroids"], "normaliser": _normaliser(header, arrays),
        "provenance": _part("Provenance", **provenance),
        "learner": _gathered(learner, "learner", arrays), "imputer": _gathered("Imputer", "filler", arrays),
        "calibration": _gathered("Calibration", "calibration", arrays),
        "checks": _part(
            "Checks", distribution=_gathered("ClassFit" if kind == "origin" else "ClusterFit", "novelty", arrays),
            normal_tissue=_gathered("NormalTissue", "normal_tissue", arrays),
        ),
    }  # fmt: skip
    if kind == "stage":
        settings["store_patients"], reference = True, header["reference"]
        marking = genes.index[genes["substage_early"] | genes["substage_late"]]
        fitted["patients"] = pd.DataFrame(arrays["reference"], reference["names"], marking)
        fitted["patient_stages"], fitted["substages"] = reference["stages"], _gathered("Substages", "substages", arrays)
        fitted["substage_reliability"] = pd.DataFrame.from_dict(dict(header.get("substage_reliability", {})), "index")
        if method == "paper":
            fitted |= {"gene_counts": _part("dict", **header["gene_counts"]), "search": pd.DataFrame(header["search"])}
            fitted["backend"] = backend
    elif kind == "prognosis":
        epochs = range(1, len(arrays["history"]) + 1)
        fitted["history"] = pd.DataFrame(arrays["history"], epochs, ["mse", "focal", "total", "held_out"])
        fitted["best_epoch"] = header["best_epoch"]
    elif method == "paper":
        fitted["gene_counts"] = pd.DataFrame.from_dict(header["gene_counts"], "index")
    return settings | {"method": method.replace("full", "paper")} | {f"{name}_": part for name, part in fitted.items()}


def upgraded_model(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """What a model file saved, as the present format has it."""
    if header["format_version"] == 1:
        _from_version_1(header, arrays)
    return _from_version_2(header, arrays) if header["format_version"] <= 2 else header["model"]
