"""The ways to a gene score. Each gives the score on a cohort, and every patient's from a fit without them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from renalis._core.cost_hdl.network import CostHDLSpec
from renalis._core.survival.gene_score import GeneScore
from renalis._core.survival.likelihood import Outcome
from renalis._core.survival.panel import learn_panel
from renalis._core.survival.rank_ridge import learn_rank_ridge
from renalis._core.torch_runs import in_torch_process
from renalis._data.genes import annotation
from renalis._r.session import resolve_backend
from renalis._util.errors import InputError
from renalis.models._checks import portable
from renalis.models._cohort import Cohort
from renalis.models._prognosis import RANK

# The fewest whose median is steady.
PANEL_REFERENCES = 10
# About seventy reads in the median patient, which an assay measures reliably.
_WELL_EXPRESSED = 3.0
_STEPS_PAST_BEST = 10


@dataclass(frozen=True)
class Scored:
    """A `score` on the `inputs` among the cohort's genes, and the `held_out` scores."""

    cohort: Cohort
    inputs: np.ndarray
    score: GeneScore
    held_out: np.ndarray


@dataclass(frozen=True)
class Standardised:
    """The z-scores of a cohort's `inputs`, ready for any method."""

    cohort: Cohort
    outcome: Outcome
    inputs: np.ndarray
    z: np.ndarray
    unweighted: GeneScore

    @classmethod
    def of(cls, cohort: Cohort, outcome: Outcome, inputs: np.ndarray | None = None) -> Self:
        """By default on the protein-coding genes, which every pipeline reports."""
        inputs = portable(annotation(cohort.genes)) if inputs is None else inputs
        z = cohort.x.compress(inputs, axis=1).astype(np.float32, copy=False)
        return cls(cohort, outcome, inputs, z, GeneScore.standardise(z, outcome.strata))

    def _scored(self, held_out: np.ndarray, **parts: object) -> Scored:
        return Scored(self.cohort, self.inputs, replace(self.unweighted, **parts), held_out)  # type: ignore[arg-type]

    def by_ridge(self, stages: np.ndarray, n_genes: int | None, n_jobs: int) -> Scored:
        """The blend of ridge regressions or, with `n_genes`, a panel that stands in for it."""
        weights, held_out = learn_rank_ridge(self.z, self.outcome, stages, self.cohort.folds, n_jobs)
        if n_genes is None:
            return self._scored(held_out, weights=weights[:, 0].astype(np.float32))
        return self._panel(self.z @ weights.astype(np.float32), n_genes, n_jobs)

    def _panel(self, scores: np.ndarray, n_genes: int, n_jobs: int) -> Scored:
        cohort = _on_few_references(self.cohort, self.inputs)
        free = self.inputs & ~cohort.normaliser.references
        if n_genes > free.sum():
            raise InputError(f"n_genes={n_genes} exceeds the {free.sum()} genes that a panel can take; ask for fewer.")
        abundant = free & (np.median(cohort.x, axis=0) > _WELL_EXPRESSED)
        candidates = Standardised.of(cohort, self.outcome, abundant if abundant.sum() > 10 * n_genes else free)
        columns, weights, held_out = learn_panel(candidates.z, scores, cohort.folds, n_genes, n_jobs)
        panel = np.isin(np.arange(len(free)), np.flatnonzero(candidates.inputs)[columns])
        kept = panel | cohort.normaliser.references
        cohort = replace(cohort, normaliser=cohort.normaliser.narrowed(kept), normalised=cohort.normalised[:, kept])
        return Scored(cohort, panel[kept], candidates.unweighted.on(columns, weights), held_out)

    def by_lasso(self, alpha: float, backend: str, n_jobs: int) -> Scored:
        """The Cox elastic net at the penalty of lowest deviance, among those that keep a gene."""
        from renalis._core.lasso import path as lasso
        from renalis._r import glmnet

        if self.z.shape[1] < 2:
            raise InputError("The lasso needs at least two genes that vary; give it more.")
        in_r = resolve_backend(backend, "glmnet") == "r"
        fit = glmnet.cross_validate_cox if in_r else partial(lasso.cross_validate_cox, n_jobs=n_jobs)
        x = self.z.astype(float)
        lambdas = lasso.cox_lambdas(x, self.outcome, alpha)
        # The end of a path takes nearly all of its time, and the error has mostly risen for good long before.
        for depth in range(2 * _STEPS_PAST_BEST, len(lambdas) + 1, _STEPS_PAST_BEST):
            path, curve, held_out = fit(
                x, self.outcome, self.cohort.folds, alpha=alpha, ties="breslow", lambdas=lambdas[:depth],
                factors=np.ones(x.shape[1]),
            )  # fmt: skip
            if (step := 1 + int(curve.error[1:].argmin())) < depth - _STEPS_PAST_BEST:
                break
        return self._scored(held_out[:, step], weights=path.coefficients[step, 0].astype(np.float32))

    def by_network(self, spec: CostHDLSpec, device: str, seed: int, n_jobs: int) -> Scored:
        """COST-HDL in the row space, with Cox's loss in place of the focal loss."""
        from renalis._core.cost_hdl.objectives import Hazard
        from renalis._core.cost_hdl.row_space import solve_in_row_space

        data = (self.z, Hazard(self.outcome), self.cohort.folds)
        trained = in_torch_process(solve_in_row_space, *data, spec, RANK, device, seed, n_jobs)
        return self._scored(np.diff(trained.held_out)[:, 0], network=trained.network)


def _on_few_references(cohort: Cohort, preferred: np.ndarray) -> Cohort:
    """The cohort as an assay would normalise it: by only the steadiest of its reference genes."""
    references = np.flatnonzero(cohort.normaliser.references)
    if len(references) <= PANEL_REFERENCES:
        return cohort
    steadiest = references[np.lexsort([cohort.x[:, references].var(axis=0), ~preferred[references]])]
    genes: pd.DataFrame = cohort.normaliser.genes.copy()
    genes.iloc[steadiest[PANEL_REFERENCES:], genes.columns.get_loc("reference")] = np.nan
    normaliser = replace(cohort.normaliser, genes=genes)
    return replace(cohort, normaliser=normaliser, normalised=normaliser.rescaled(cohort.normalised))
