"""The cross-validated lasso, once or many times over, natively or in glmnet."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import stratified_folds, stratified_sample
from renalis._core.lasso import path as lasso
from renalis._core.survival.likelihood import TIES, Outcome
from renalis._data.covariates import complete, covariate_terms, learn_covariates
from renalis._data.results import params, storable_names, store
from renalis._data.samples import Labelled, patient_strata, patients
from renalis._data.slots import GeneMask, column
from renalis._data.survival import check_event_label, check_events, followed_tumours, outcome_of
from renalis._r import glmnet
from renalis._r.session import resolve_backend
from renalis._util.errors import InputError, check_choice, check_count, check_fraction
from renalis._util.messages import info, note, progress, quiet
from renalis.tl._inputs import all_genes, analysed_values, compared_rows


class _Design:
    """Training rows sorted by id and genes by name, so that their order in the input changes nothing."""

    def __init__(self, adata: AnnData, labels: pd.Series, layer: str | None, mask_var: GeneMask) -> None:
        x, genes = analysed_values(adata, layer, mask_var, labels.index)
        if np.count_nonzero(np.ptp(x, axis=0)) < 2:
            raise InputError("The lasso needs at least two genes that vary; give it more.")
        self.genes, order = genes.sort_values(return_indexer=True)
        self.x = x[:, order]
        self.codes, self.classes = pd.factorize(labels, sort=True)
        self.patient, self.strata = patient_strata(patients(adata), labels)

    def draw_folds(self, drawn: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
        """Folds for the rows of the `drawn` patients."""
        folds = np.zeros(len(drawn), dtype=int)
        folds[drawn] = stratified_folds(self.strata[drawn], n_folds, rng)
        return folds[self.patient[drawn[self.patient]]]

    def check_folds(self, codes: np.ndarray, folds: np.ndarray) -> None:
        """Refuse folds that glmnet would."""
        table = np.zeros((folds.max() + 1, len(self.classes)), dtype=int)
        np.add.at(table, (folds, codes), 1)
        training = (table.sum(axis=0) - table).min(axis=0)
        if len(table) < 3 or training.min() < 2:
            raise InputError(
                f"There are {len(table)} folds, and one leaves {training.min()} samples of class "
                f"{self.classes[training.argmin()]!r} to fit on; give at least 3 folds that each leave 2."
            )


def _check_settings(alpha: float, loss: str, rule: str, seed: int) -> None:
    check_fraction("alpha", alpha, one=True)
    check_choice("loss", loss, lasso.LOSSES)
    check_choice("rule", rule, lasso.RULES)
    check_count("seed", seed, 0)


def _penalty_factors(adata: AnnData, given: str | Sequence[float] | None, genes: pd.Index) -> np.ndarray:
    values = (
        column(adata.var, given, "var") if isinstance(given, str) else np.ones(adata.n_vars) if given is None else given
    )
    if np.shape(values) == (adata.n_vars,) and np.asarray(values).dtype.kind in "biuf":
        factors = np.asarray(values, dtype=float)[adata.var_names.get_indexer(genes)]
        if (np.isfinite(factors) & (factors >= 0)).all() and factors.any():
            return factors
    raise InputError("penalty_factors must hold a number of at least 0 for every gene, and one above 0 for some.")


def _cox_rows(
    adata: AnnData, label: str, strata: str | None, covariates: Sequence[str]
) -> tuple[Labelled, Outcome, pd.DataFrame]:
    """The patients who have a follow-up and every covariate; their outcome; and their covariates' terms."""
    check_event_label(label)
    check_events(rows := followed_tumours(adata))
    if strata is not None:
        column(adata.obs, strata, "obs")
    obs, (outcome, _) = adata.obs.loc[rows.labels.index], outcome_of(adata, rows.labels.index, strata)
    coded = learn_covariates(obs, covariates, outcome)
    terms = pd.DataFrame(
        covariate_terms(coded, obs)[0], obs.index, [term for covariate in coded for term in covariate.terms]
    )
    rows = rows.without(pd.Series(~(known := complete(terms.to_numpy())), obs.index), "without a covariate")
    if rows.left_out:
        note(rows.describe())
    return rows, outcome.take(known), terms[known]


def cv_lasso(
    adata: AnnData,
    label: str,
    *,
    family: str | None = None,
    covariates: Sequence[str] = (),
    strata: str | None = None,
    ties: str | None = None,
    penalty_factors: str | Sequence[float] | None = None,
    alpha: float = 1.0,
    folds: int | str = 10,
    lambdas: Sequence[float] | None = None,
    loss: str = "deviance",
    rule: str = "min",
    all_samples: bool = False,
    seed: int = 0,
    backend: str = "python",
    n_jobs: int = -1,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Fit a cross-validated lasso or elastic net to two or more classes or to survival, as ``cv.glmnet`` does.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    label
        The column of `obs` with the classes; for survival, ``"vital_status"``.
    family
        ``"cox"`` for the time to the event, from ``obs["survival_days"]``. By default binomial or multinomial.
    covariates
        For ``"cox"``: columns of `obs` that enter unpenalised.
    strata
        For ``"cox"``: a column of `obs` whose groups each get a baseline hazard.
    ties
        For ``"cox"``: ``"breslow"``, the default as in glmnet, or ``"efron"`` as in ``coxph``.
    penalty_factors
        A column of `var`, or a number per gene, by which its penalty is multiplied; 0 keeps a gene in the model.
    alpha
        The lasso's fraction of the penalty; the rest is ridge.
    folds
        A number of stratified, patient-wise folds, or a column of `obs` that assigns them.
    lambdas
        Penalties to try instead of the automatic hundred.
    loss
        ``"deviance"`` or ``"class"`` (misclassification).
    rule
        Whether ``lambda.min`` (``"min"``) or ``lambda.1se`` (``"1se"``) decides the selected genes.
    all_samples
        Also use normals, metastases and a patient's further samples, as suits a label such as the batch.
    seed
        Of the folds.
    backend
        ``"python"``, ``"r"`` (glmnet) or ``"auto"``.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["cv_lasso_selected"]``: whether the gene has a coefficient under `rule`.
        - ``varm["cv_lasso_min"]`` and ``varm["cv_lasso_1se"]``: coefficients by class; with two classes, the log-odds
          of the second; for survival, ``log_hazard``.
        - ``uns["cv_lasso"]``: ``path``, ``lambda_min``, ``lambda_1se``, ``intercepts``, ``classes``, ``params``, and
          the coefficients of any ``covariates``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirc = rn.datasets.kipan("TCGA-KIRC")[:, :100].copy()
    >>> rn.tl.cv_lasso(kirc, "vital_status", family="cox", covariates=["stage", "age"])
    >>> kirc.uns["cv_lasso"]["covariates"].round(2)
                       min   1se
    stage, per stage  0.73  0.74
    age               0.04  0.04
    """
    _check_settings(alpha, loss, rule, seed)
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    if family is not None:
        check_choice("family", family, ["cox"])
        check_choice("ties", ties := ties or TIES[0], TIES)
        if loss != "deviance" or all_samples:
            raise InputError("loss='class' and all_samples are for classes; leave them out with family='cox'.")
    elif covariates or strata or ties:
        raise InputError("covariates, strata and ties only apply to family='cox'; use that, or leave them out.")
    grid = None if lambdas is None else np.unique(np.asarray(lambdas, dtype=float))[::-1].copy()
    if grid is not None and not (len(grid) > 1 and np.isfinite(grid).all() and grid[-1] > 0):
        raise InputError("lambdas must hold at least two different positive numbers.")
    backend = resolve_backend(backend, "glmnet")
    if family:
        rows, outcome, terms = _cox_rows(adata, label, strata, covariates)
    else:
        rows = compared_rows(adata, label, all_samples, min_per_class=3)
    labels = rows.labels
    design = _Design(adata, labels, layer, mask_var)
    factors = _penalty_factors(adata, penalty_factors, design.genes)
    if isinstance(folds, str):
        assigned, _ = pd.factorize(column(adata.obs, folds, "obs")[labels.index], sort=True)
        if assigned.min() < 0:
            raise InputError(f"Some labelled samples have no fold in {folds!r}; give each one.")
    else:
        check_count("folds", folds, 3)
        assigned = design.draw_folds(np.ones(len(design.strata), dtype=bool), folds, np.random.default_rng(seed))

    if family:
        if assigned.max() < 2 or len(np.unique(assigned[outcome.event])) < 2:
            raise InputError(f"{folds!r} has fewer than 3 folds, or all events in one; spread them over at least 3.")
        x, factors = np.hstack([design.x, terms]), np.pad(factors, (0, terms.shape[1]))
        cox = glmnet.cross_validate_cox if backend == "r" else partial(lasso.cross_validate_cox, n_jobs=n_jobs)
        path, curve, _ = cox(x, outcome, assigned, alpha=alpha, ties=str(ties), lambdas=grid, factors=factors)
        coefficients, clinical = np.split(path.coefficients, [len(design.genes)], axis=2)
        path, modelled = replace(path, coefficients=coefficients), ["log_hazard"]
    else:
        design.check_folds(design.codes, assigned)
        fit = glmnet.cross_validate if backend == "r" else partial(lasso.cross_validate, n_jobs=n_jobs)
        path, curve = fit(design.x, design.codes, assigned, alpha=alpha, loss=loss, lambdas=grid, factors=factors)
        modelled = storable_names(design.classes)[-path.intercepts.shape[1] :]
    steps, key = {name: curve.best(name) for name in lasso.RULES}, key_added or "cv_lasso"
    var = all_genes(adata, pd.DataFrame({f"{key}_selected": path.selected[steps[rule]]}, design.genes))
    varm = {
        f"{key}_{name}": all_genes(adata, pd.DataFrame(path.coefficients[step].T, design.genes, modelled), fill=0)
        for name, step in steps.items()
    }
    table = pd.DataFrame({"lambda": path.lambdas, "cvm": curve.error, "cvsd": curve.standard_error})
    settings = params(
        label=label, family=family, strata=strata, ties=ties, alpha=alpha, folds=folds, loss=loss, rule=rule, seed=seed,
        backend=backend, layer=layer,
    )  # fmt: skip
    result = {
        "path": table.assign(n_genes=path.selected.sum(axis=1)),
        **{f"lambda_{name}": float(path.lambdas[step]) for name, step in steps.items()},
        "intercepts": pd.DataFrame(path.intercepts[list(steps.values())], list(steps), modelled),
        "classes": list(design.classes),
        "params": settings,
    }
    if covariates:
        result["covariates"] = pd.DataFrame(clinical[list(steps.values()), 0].T, terms.columns, list(steps))
    return store(adata, copy, var=var, varm=varm, uns={key: result})


def stability_lasso(
    adata: AnnData,
    label: str,
    *,
    n_subsamples: int = 10,
    n_fits: int = 100,
    subsample_share: float = 0.8,
    min_frequency: float = 0.2,
    min_subsamples: int | None = None,
    folds: int = 10,
    alpha: float = 1.0,
    loss: str = "deviance",
    rule: str = "min",
    full_paths: bool = False,
    all_samples: bool = False,
    seed: int = 0,
    backend: str = "python",
    n_jobs: int = -1,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Keep the genes that the cross-validated lasso selects again and again.

    Draws and folds depend on `seed` alone, not on `backend` or `n_jobs`.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    label
        The column of `obs` with the classes.
    n_subsamples
        Draws of patients.
    n_fits
        Cross-validations of each draw, each with new folds.
    subsample_share
        The fraction of patients in a draw.
    min_frequency
        A gene passes in a draw if more than this fraction of its fits select it.
    min_subsamples
        The number of draws in which a gene must pass; by default 80% of them.
    folds
        Of each cross-validation.
    alpha
        The lasso's fraction of the penalty; the rest is ridge.
    loss
        ``"deviance"`` or ``"class"`` (misclassification).
    rule
        Whether ``lambda.min`` (``"min"``) or ``lambda.1se`` (``"1se"``) decides a fit's genes.
    full_paths
        Follow every fold to the smallest penalty, even once its error has risen for good.
    all_samples
        Also use normals, metastases and a patient's further samples, as suits a label such as the batch.
    seed
        Of the draws and the folds.
    backend
        ``"python"``, ``"r"`` (glmnet) or ``"auto"``.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["lasso_selected"]``: whether the gene is kept.
        - ``var["lasso_frequency"]``: the fraction of all fits that select it.
        - ``var["lasso_subsamples"]``: the number of draws in which it passed.
        - ``uns["stability_lasso"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.simulate(80, 0, 100)
    >>> rn.pp.stage_labels(adata)
    >>> rn.tl.stability_lasso(adata, "stage_group", n_subsamples=3, n_fits=3)
    >>> adata.var.query("lasso_selected")["planted"].mode().tolist()
    ['stage']
    """
    _check_settings(alpha, loss, rule, seed)
    check_count("n_subsamples", n_subsamples)
    check_count("n_fits", n_fits)
    check_count("folds", folds, 3)
    check_fraction("subsample_share", subsample_share, one=True)
    check_fraction("min_frequency", min_frequency, zero=True)
    min_subsamples = -(-4 * n_subsamples // 5) if min_subsamples is None else min_subsamples
    check_count("min_subsamples", min_subsamples)
    check_count("n_subsamples", n_subsamples, min_subsamples)
    backend = resolve_backend(backend, "glmnet")
    design = _Design(adata, compared_rows(adata, label, all_samples, min_per_class=4).labels, layer, mask_var)

    native = partial(lasso.count_selections, full_paths=full_paths, n_jobs=n_jobs)
    count = glmnet.count_selections if backend == "r" else native
    frequency = np.empty((len(design.genes), n_subsamples))
    for subsample in progress(range(n_subsamples), "Stability lasso"):
        rng = np.random.default_rng([seed, subsample])
        drawn = stratified_sample(design.strata, subsample_share, rng)
        x, codes = design.x[drawn[design.patient]], design.codes[drawn[design.patient]]
        repeats = np.array([design.draw_folds(drawn, folds, rng) for _ in range(n_fits)])
        design.check_folds(codes, repeats[0])
        with quiet():
            frequency[:, subsample] = count(x, codes, repeats, alpha=alpha, loss=loss, rule=rule) / n_fits
    passes = (frequency > min_frequency).sum(axis=1)
    table = pd.DataFrame({"selected": passes >= min_subsamples, "frequency": frequency.mean(axis=1)}, design.genes)
    info(f"The stability lasso keeps {table['selected'].sum()} of {len(table)} genes.")

    var = all_genes(adata, table.assign(subsamples=passes).add_prefix(f"{key_added or 'lasso'}_"), fill=0)
    settings = params(
        label=label, n_subsamples=n_subsamples, n_fits=n_fits, subsample_share=subsample_share,
        min_frequency=min_frequency, min_subsamples=min_subsamples, folds=folds, alpha=alpha, loss=loss, rule=rule,
        full_paths=full_paths, seed=seed, backend=backend, layer=layer,
    )  # fmt: skip
    return store(adata, copy, var=var, uns={key_added or "stability_lasso": {"params": settings}})
