"""The recipe of the ready model kidney-survival: KIRC, KIRP and KICH as strata, with stage and age if known."""

import pandas as pd
from anndata import AnnData

from renalis._data.stages import STAGE_LABEL
from renalis._data.survival import DAYS_PER_YEAR
from renalis.models._survival import SurvivalModel

_GDC_AGE = "age_at_diagnosis"


def kidney_survival() -> SurvivalModel:
    """The untrained model."""
    return SurvivalModel(covariates=(STAGE_LABEL, "age"))


def with_age(cohort: AnnData) -> AnnData:
    """The same cohort. If it is the GDC's, which counts age in days, it gains ``obs["age"]`` in years."""
    if "age" not in cohort.obs and _GDC_AGE in cohort.obs:
        cohort.obs["age"] = pd.to_numeric(cohort.obs[_GDC_AGE].astype(object), errors="coerce") // DAYS_PER_YEAR
    return cohort


def fit_kidney_survival(cohort: AnnData) -> SurvivalModel:
    """The recipe, fitted to the bundled cohort or to the GDC's."""
    return kidney_survival().fit(with_age(cohort))
