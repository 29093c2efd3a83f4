"""Whether a model knows the label, or only the batch that goes with it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.uncertainty.metrics import mean_of_known, weighted_scores
from renalis._data.results import probabilities_of
from renalis._data.sample_types import BARCODE
from renalis._data.samples import INPUT_FILE, as_text, patients
from renalis._data.slots import column
from renalis._data.tissues import ORIGIN_LABEL
from renalis.evaluation.scores import AUROC, resampled_weights, with_interval

TCGA_SITE = "TCGA site"


def batches_of(adata: AnnData, batch: str | None, label: str) -> pd.DataFrame:
    """A column for each way in which the samples fall into batches; the first is the most trusted."""
    named = [name for name in adata.obs if "batch" in str(name).lower() and name != label]
    found = {name: as_text(column(adata.obs, name, "obs")) for name in ([batch] if batch else named[:1])}
    if INPUT_FILE in adata.obs:
        found["input file"] = as_text(adata.obs[INPUT_FILE])
    if label != ORIGIN_LABEL:  # a site's code is given anew for each cancer
        barcodes = patients(adata).astype(str).str.extract(BARCODE)
        found[TCGA_SITE] = barcodes[1].where(barcodes[0] == "TCGA").astype(object)
    # A batch of one sample each, as with a file per sample, confounds nothing.
    real = {
        name: one.fillna("unknown")
        for name, one in found.items()
        if 1 < one.nunique() <= 0.5 * adata.n_obs or name == batch
    }
    return pd.DataFrame(real, adata.obs_names)


def _within(table: pd.DataFrame, batch: np.ndarray, classes: list[str], weights: np.ndarray) -> np.ndarray:
    """AUROC for each weighting, over the pairs of samples that share a batch and a fold."""
    right, pairs = np.zeros((2, len(classes), len(weights)))
    truth, probabilities = table["truth"].to_numpy(str), probabilities_of(table, classes)
    for rows in table.assign(batch=batch).groupby(["repeat", "fold", "batch"]).indices.values():
        if len(set(truth[rows])) > 1:
            by_class = weighted_scores(truth[rows], truth[rows], probabilities[rows], classes, weights[:, rows])[1]
            positives = (truth[rows] == np.array(classes)[:, None]) @ weights[:, rows].T
            counts = positives * (weights[:, rows].sum(axis=1) - positives)
            right, pairs = right + np.nan_to_num(by_class[:, AUROC]) * counts, pairs + counts
    return mean_of_known(right / np.where(pairs > 0, pairs, np.nan))


def scores_within(
    table: pd.DataFrame, batches: pd.DataFrame, measure: str, within: Callable[..., np.ndarray], seed: int
) -> pd.DataFrame:
    """A row per column of `batches`: the model's `measure`, which `within` gives from a batch and the weightings."""
    weights, rows = resampled_weights(table["patient"], seed), {}
    for name, batch in batches.loc[table["sample"]].items():
        mixed = table["truth"].groupby(batch.to_numpy()).transform("nunique") > 1
        rows[name] = {"n_batches": batch.nunique(), "in_mixed_batches": mixed.mean()}
        rows[name] |= with_interval(f"{measure}_within", within(batch.to_numpy(), weights=weights))
    return pd.DataFrame.from_dict(rows, orient="index")


def batch_scores(table: pd.DataFrame, batches: pd.DataFrame, classes: list[str], seed: int) -> pd.DataFrame:
    """The same of the AUROC, which is NaN if no batch has two classes."""
    return scores_within(table, batches, "auroc", partial(_within, table, classes=classes), seed)


def batch_findings(result: dict) -> list[str]:
    """For the headline of an evaluation: a sentence per kind of batch."""
    findings, label = [], result["params"]["label"]
    key, measure = ("c_index", "C-index") if "c_index" in result else ("auroc", "AUROC")
    for name, figures in result.get("batches", pd.DataFrame()).iterrows():
        row = figures.rename(lambda column: column.removeprefix(f"{key}_"))
        kind = f"the {name}" if name in (TCGA_SITE, "input file") else f"the batch ({name!r})"
        alone = f"; {kind} alone gives {row['alone']:.3f}" if row.get("alone", np.nan) >= 0 else ""
        if row["in_mixed_batches"] == 0:
            findings.append(
                f"{label!r} cannot be told from {kind}: each of the {row['n_batches']:.0f} batches holds one class, so "
                "these figures may measure nothing but the batch."
            )
        elif np.isnan(row["within"]):
            findings.append(
                f"No fold held two classes of one batch, so the model is not shown to know more than {kind}{alone}."
            )
        else:
            findings.append(
                f"Within batches, by {kind}, the {measure} is {row['within']:.3f} "
                f"({row['within_lower']:.2f} to {row['within_upper']:.2f}){alone}."
                + " The model is not shown to know more than the batch."
                * bool(row["within_lower"] <= 0.5)
            )
    return findings
