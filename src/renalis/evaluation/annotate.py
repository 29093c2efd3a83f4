"""A fitted model's calls, stored with the samples."""

import pandas as pd
from anndata import AnnData

from renalis._data.results import params, result_holder, storable_names
from renalis._data.sample_types import PRIMARY
from renalis._data.samples import sample_kinds
from renalis._data.stages import STAGE_LABEL, STAGES, read_stages, stage_groups
from renalis._data.units import settle_unit
from renalis._data.values import stored_values
from renalis._util.errors import InputError
from renalis._util.messages import note
from renalis.evaluation.estimators import Model


def annotate(
    adata: AnnData,
    model: Model,
    *,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str = "renalis",
    copy: bool = False,
) -> AnnData | None:
    """Store ``model.predict(adata)`` where scanpy's plots find it.

    Returns
    -------
    A copy if `copy`. Writes each column of the prediction to ``obs[key_added + "_" + column]``, the
    probabilities also to ``obsm[key_added]``, and ``uns[key_added]["params"]``. A `models.CostHDL` also writes its
    deep features to ``obsm["X_" + key_added]``, ready for ``scanpy.pp.neighbors(use_rep=...)``.
    """
    table = model.predict(adata, unit=unit, layer=layer).drop(columns="sample").set_axis(adata.obs_names)
    table = table.set_axis(storable_names(table.columns), axis=1)
    features = model.transform(adata, unit=unit, layer=layer) if hasattr(model, "transform") else None
    adata = result_holder(adata, copy)
    if features is not None:
        adata.obsm[f"X_{key_added}"] = features
    for name, values in table.items():
        adata.obs[f"{key_added}_{name}"] = values if name.startswith("p_") else values.astype("category")
    adata.obsm[key_added] = table.filter(regex="^p_")
    adata.uns[key_added] = {"params": params(model=repr(model), unit=unit, layer=layer)}
    return adata if copy else None


def stage_unstaged(
    adata: AnnData,
    model: Model,
    *,
    label: str = STAGE_LABEL,
    clinical_label: str = "ajcc_clinical_stage",
    unit: str | None = None,
    layer: str | None = None,
    key_added: str = "unstaged",
    copy: bool = False,
) -> AnnData | None:
    """Stage the primary tumours that have no pathological stage (the paper's section 3.5).

    Where ``obs[clinical_label]`` gives a clinical stage, which never trains a model, the two are compared.

    Returns
    -------
    A copy if `copy`. Writes ``uns[key_added]``: ``predictions`` (with ``clinical_stage``); ``agreement``, the
    number ``compared`` and how many agree on the ``half`` and on the ``stage``; ``notes``; ``params``.
    """
    unstaged = (read_stages(adata, label).isna() & (sample_kinds(adata) == PRIMARY)).to_numpy()
    if not unstaged.any():
        raise InputError(f"Every primary tumour has a stage in {label!r}; use model.predict for staged ones.")
    uns = {"unit": settle_unit(adata, unit, layer)}
    subset = AnnData(stored_values(adata, layer)[unstaged], adata.obs[unstaged].copy(), adata.var.copy(), uns)
    table = model.predict(subset)
    known = clinical_label in subset.obs
    clinical = pd.Series(read_stages(subset, clinical_label).to_numpy() if known else None, table.index, dtype=object)
    agreement = {
        "compared": int(clinical.count()),
        "half": int((stage_groups(clinical) == table["prediction"].astype(object)).sum()),
        "stage": int((clinical.isin(STAGES) & (clinical == table["substage"].astype(object))).sum()),
    }
    notes = [] if agreement["compared"] else [note("No unstaged patient has a clinical stage to compare with.")]
    adata = result_holder(adata, copy)
    adata.uns[key_added] = {
        "predictions": table.assign(clinical_stage=clinical.astype("category")),
        "agreement": agreement,
        "notes": notes,
        "params": params(model=repr(model), label=label, clinical_label=clinical_label, layer=layer),
    }
    return adata if copy else None
