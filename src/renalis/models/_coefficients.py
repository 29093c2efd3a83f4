"""A survival model's weights as tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from renalis._core.ridge_blend import CLIP
from renalis._core.survival.gene_score import GeneScore
from renalis._core.survival.hazards import HazardModel
from renalis._data.genes import symbols


def coefficient_table(
    score: GeneScore, genes: pd.Index, references: pd.Series, strata: Sequence[str], terms: Sequence[str],
    fits: Mapping[str, HazardModel],
) -> pd.DataFrame:  # fmt: skip
    """The genes that count, strongest first; the reference genes; the covariates' `terms`; and the intercepts."""
    means = [f"mean_{name}" for name in strata] if len(strata) > 1 else ["mean"]
    per_unit = score.weights.astype(float) / score.scale
    weighted = pd.DataFrame({name: fit.coefficients[0] * per_unit for name, fit in fits.items()}, genes)
    weighted = weighted.assign(**dict(zip(means, score.means.astype(float), strict=True)), limit=CLIP * score.scale)
    parts = {
        "gene": weighted.iloc[np.argsort(-np.abs(score.weights), kind="stable")[: np.count_nonzero(score.weights)]],
        "reference": pd.DataFrame(dict.fromkeys(means, references)),
        "covariate": pd.DataFrame({name: fit.coefficients[1:] for name, fit in list(fits.items())[1:]}, terms),
        "intercept": pd.DataFrame({name: fit.offsets for name, fit in fits.items()}, strata),
    }
    table = pd.concat({role: part for role, part in parts.items() if len(part)}, names=["role", "term"]).reset_index()
    table.insert(0, "term", table.pop("term"))
    of_gene = table["role"].isin(["gene", "reference"])
    table.insert(1, "symbol", pd.Series(symbols(pd.Index(table["term"][of_gene])), table.index[of_gene]))
    return table


def strongest_genes(score: GeneScore, genes: pd.Index, directions: np.ndarray, n_genes: int) -> pd.DataFrame:
    """For each of the two `directions`, the genes that move the score most that way when they are one SD high."""
    codes = np.ones(1, int)
    effects = score.contributions(score.usual(codes) + score.scale, codes)[0] if score.network else score.weights
    parts = []
    for name, signed in zip(directions[::-1], (effects, -effects), strict=True):
        top = np.argsort(-signed, kind="stable")[: min(n_genes, np.count_nonzero(signed > 0))]
        columns = {"class": name, "gene": genes[top], "symbol": symbols(genes[top]), "level": "high"}
        parts.append(pd.DataFrame(columns | {"contribution": signed[top].astype(float)}))
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
