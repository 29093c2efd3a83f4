"""What a model remembers of its training, without naming patients."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.samples import patients
from renalis._util.version import __version__
from renalis.models._cohort import Cohort


def hashes(names: Iterable[str], salt: str) -> list[str]:
    return [hashlib.blake2b(name.encode(), key=bytes.fromhex(salt), digest_size=12).hexdigest() for name in names]


@dataclass(frozen=True)
class Provenance:
    """The cohort behind a model."""

    renalis_version: str
    label: str
    unit: str
    class_sizes: dict[str, int]
    left_out: dict[str, int]
    salt: str
    patient_hashes: list[str]

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """Describe a cohort. The salt comes from its values, so a refit gives the same file."""
        salt = hashlib.blake2b(cohort.normalised.sum(axis=1).tobytes(), digest_size=16).hexdigest()
        sizes = {str(name): int(size) for name, size in cohort.rows.labels.value_counts().sort_index().items()}
        known = sorted(set(hashes([*patients(cohort.adata)[cohort.samples], *cohort.samples], salt)))
        return cls(__version__, cohort.label, cohort.adata.uns["unit"], sizes, cohort.rows.left_out, salt, known)

    def trained_on(self, adata: AnnData) -> pd.Series:
        """Mark the samples that trained, and the others of their patients."""
        patient, known = patients(adata), set(self.patient_hashes)
        by_id, by_patient = (np.isin(hashes(names, self.salt), [*known]) for names in (adata.obs_names, patient))
        return patient.isin(patient[by_id | by_patient])
