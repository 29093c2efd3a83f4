"""The COST-HDL paper's rivals to its deep features, PCA and LASSO, and the three side by side."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import stratified_folds
from renalis._core.lasso.path import cross_validate
from renalis._core.low_rank import principal_axes, spaced_rows
from renalis._data.intake import in_memory
from renalis._data.normaliser import standardised
from renalis._data.results import params, store
from renalis._data.samples import check_classes
from renalis._data.stages import class_rows
from renalis._data.survival import with_horizon
from renalis._util.errors import InputError, check_count
from renalis._util.messages import progress
from renalis.models._load import load
from renalis.models._prognosis import CostHDL

_COMPONENTS, _LEAST_GENES = 100, 2


def _lasso_genes(x: np.ndarray, labels: pd.Series, seed: int, n_jobs: int) -> np.ndarray:
    """Mark the standardised genes that are selected at ``lambda.min``, or at the first penalty that selects two."""
    usable = labels.duplicated(keep=False).to_numpy()
    x, codes = x[usable].astype(float), pd.factorize(labels[usable], sort=True)[0]
    folds, classes = stratified_folds(codes, 5, np.random.default_rng(seed)), np.eye(codes.max() + 1)[codes]
    highest = np.abs((classes - classes.mean(axis=0)).T @ x).max() / len(x)
    # The small penalties take nearly all the time, so the path goes on only while the error still falls.
    for steps in (16, 28, 46):
        lambdas = highest * 0.9 ** np.arange(steps)
        path, curve = cross_validate(x, codes, folds, alpha=1, loss="deviance", lambdas=lambdas, n_jobs=n_jobs)
        if curve.best("min") < steps - 3:
            break
    sizes = path.selected.sum(axis=1)
    return path.selected[max(curve.best("min"), int(np.argmax(sizes >= min(_LEAST_GENES, sizes[-1]))))]


def shallow_features(
    train: AnnData, labels: pd.Series, test: AnnData, seed: int, n_jobs: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """100 principal components, and the genes that a lasso selects: for the labelled rows, and for `test`."""
    x, new = standardised(train, labels.index, test)
    axes, spread = principal_axes(spaced_rows(x, 2000), _COMPONENTS)
    axes = axes / np.sqrt(np.square(spread).mean())  # a mean variance of 1, as the kernel SVM and the network expect

    genes = _lasso_genes(x, labels, seed, n_jobs)
    return {"PCA": (x @ axes, new @ axes), "LASSO": (x[:, genes].astype(float), new[:, genes])}


def feature_maps(
    adata: AnnData,
    model: Any,
    *,
    training: AnnData | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Place the samples by t-SNE of deep features, of PCA and of LASSO genes (COST-HDL's Figures 2 to 5).

    Parameters
    ----------
    adata
        The samples to place.
    model
        A trained `models.CostHDL`, or its file.
    training
        The samples that `model` learned from, on which PCA and LASSO are fitted too; by default `adata`. Training
        samples separate even on meaningless labels, so judge by held-out ones.
    seed
        Of t-SNE and the lasso's folds.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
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

        - ``obsm["X_tsne_deep"]``, ``obsm["X_tsne_pca"]`` and ``obsm["X_tsne_lasso"]``, for `pl.feature_map` or scanpy's
          ``pl.embedding``.
        - ``uns["feature_maps"]``: each map's ``n_features``, and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> cohort = rn.datasets.kipan()[:, :500]
    >>> training, new = cohort[::4].copy(), cohort[1::20].copy()
    >>> model = rn.models.CostHDL(hidden=[32, 8], epochs=5).fit(training, "project")
    >>> rn.tl.feature_maps(new, model, training=training)
    >>> new.obsm["X_tsne_deep"].shape
    (33, 2)
    """
    from sklearn.manifold import TSNE

    if not isinstance(model := load(model), CostHDL):
        raise InputError(f"Deep features come from a CostHDL model, not {type(model).__name__}; give one.")
    shown = in_memory(adata, unit, layer)
    check_count("samples", shown.n_obs, 4)
    features = {"deep": np.nan_to_num(model.transform(shown))}
    train = shown if training is None else in_memory(training, unit, layer)
    label = model.provenance_.label
    rows = class_rows(with_horizon(train, label), label)
    check_classes(rows, label, 1)
    features |= {
        name.lower(): new for name, (_, new) in shallow_features(train, rows.labels, shown, seed, n_jobs).items()
    }
    maps, perplexity = {}, min(30, (shown.n_obs - 1) / 3)
    for name, values in progress(features.items(), "t-SNE"):
        tsne = TSNE(perplexity=perplexity, random_state=seed, init="pca" if values.shape[1] > 1 else "random")
        maps[f"X_{key_added or 'tsne'}_{name}"] = tsne.fit_transform(values)
    result = {
        "n_features": {name: values.shape[1] for name, values in features.items()},
        "params": params(model=repr(model), label=label, seed=seed, layer=layer),
    }
    return store(adata, copy, uns={key_added or "feature_maps": result}, obsm=maps)
