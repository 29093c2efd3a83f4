"""A fitted model's calls, stored with the samples."""

import pandas as pd
from anndata import AnnData

from renalis._data.intake import in_memory
from renalis._data.results import params, storable_names, storable_table, store
from renalis._data.sample_types import PRIMARY
from renalis._data.samples import sample_kinds
from renalis._data.stages import STAGE_LABEL, STAGES, read_stages, stage_groups
from renalis._util.errors import InputError
from renalis._util.files import StrPath
from renalis._util.messages import note
from renalis.models._base import Model
from renalis.models._load import load
from renalis.models._prognosis import CostHDL
from renalis.models._stage import StageClassifier


def annotate(
    adata: AnnData,
    model: Model | StrPath,
    *,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Store ``model.predict(adata)`` where scanpy's plots find it.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    model
        A trained model, its file, or a ready model's name.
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

        - ``obs["renalis_" + column]``: each column of the prediction.
        - ``obsm["renalis"]``: the probabilities.
        - ``obsm["X_renalis"]``: the deep features of a `models.CostHDL`, ready for
          ``scanpy.pp.neighbors(use_rep=...)``.
        - ``uns["annotate"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500]
    >>> model, new = rn.models.StageClassifier().fit(kirp[3:]), kirp[:3].copy()
    >>> rn.tl.annotate(new, model)
    >>> new.obs[["renalis_prediction", "renalis_p_late", "renalis_status"]].round(2)
                 renalis_prediction  renalis_p_late renalis_status
    TCGA-2K-A9WE              early            0.10      uncertain
    TCGA-2Z-A9J1              early            0.05             ok
    TCGA-2Z-A9J2               late            0.37      uncertain
    """
    model, key = load(model), key_added or "renalis"
    results = model.apply(adata, features=isinstance(model, CostHDL), unit=unit, layer=layer)
    table = storable_table(results.table.drop(columns="sample").set_axis(adata.obs_names))
    table = table.set_axis(storable_names(table.columns), axis=1)
    obsm = {key: table.select_dtypes(float)} | ({} if results.features is None else {f"X_{key}": results.features})
    uns = {key_added or "annotate": {"params": params(model=model.name, unit=unit, layer=layer)}}
    return store(adata, copy, uns=uns, obs=dict(table.add_prefix(f"{key}_").items()), obsm=obsm)


def stage_unstaged(
    adata: AnnData,
    model: Model | StrPath,
    *,
    label: str = STAGE_LABEL,
    clinical_label: str = "ajcc_clinical_stage",
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Stage the primary tumours that have no pathological stage (the staging paper's section 3.5).

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    model
        A trained `models.StageClassifier`, its file, or a ready model's name.
    label
        The column of `obs` with the pathological stage.
    clinical_label
        A column with the clinical stage, which never trains a model. Where it has one, the call is compared with it.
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
        A copy if `copy`. Writes ``uns["stage_unstaged"]``:

        - ``predictions``: the model's rows, with ``clinical_stage``.
        - ``agreement``: the number ``compared``, and how many agree on the stage group (``half``) and on the ``stage``.
        - ``notes`` and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500].copy()
    >>> rn.tl.stage_unstaged(kirp, rn.models.StageClassifier().fit(kirp))
    >>> kirp.uns["stage_unstaged"]["predictions"][["sample", "prediction", "p_late"]].head(3).round(2)
             sample prediction  p_late
    0  TCGA-5P-A9JV       late    0.52
    1  TCGA-5P-A9JW      early    0.12
    2  TCGA-5P-A9JY      early    0.06
    """
    unstaged = (read_stages(adata, label).isna() & (sample_kinds(adata) == PRIMARY)).to_numpy()
    if not unstaged.any():
        raise InputError(f"Every primary tumour has a stage in {label!r}; use model.predict for staged ones.")
    if not isinstance(model := load(model), StageClassifier):
        raise InputError(f"This is a model of {model.kind}; give one of stage.")
    subset = in_memory(adata, unit, layer)[unstaged].copy()
    table = model.predict(subset)
    known = clinical_label in subset.obs
    clinical = pd.Series(read_stages(subset, clinical_label).to_numpy() if known else None, table.index, dtype=object)
    agreement = {
        "compared": int(clinical.count()),
        "half": int((stage_groups(clinical) == table["prediction"].astype(object)).sum()),
        "stage": int((clinical.isin(STAGES) & (clinical == table["substage"].astype(object))).sum()),
    }
    notes = [] if agreement["compared"] else [note("No unstaged patient has a clinical stage to compare with.")]
    result = {
        "predictions": storable_table(table.assign(clinical_stage=clinical)),
        "agreement": agreement,
        "notes": notes,
        "params": params(model=model.name, label=label, clinical_label=clinical_label, layer=layer),
    }
    return store(adata, copy, uns={key_added or "stage_unstaged": result})
