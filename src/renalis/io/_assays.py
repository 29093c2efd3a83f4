"""What every reader of expression yields, and the AnnData made of it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.conversion import SMALL_OFFSET, unlogged
from renalis._data.slots import check_unique
from renalis._data.units import LOG, UNITS
from renalis._util.errors import InputError, check_choice, listing
from renalis._util.messages import note
from renalis.io._genes import resolve_repeats
from renalis.io._limits import check_shape
from renalis.io._names import plain

STAR_ASSAYS = {
    "unstranded": "counts", "stranded_first": "counts", "stranded_second": "counts", "tpm_unstranded": "tpm",
    "fpkm_unstranded": "fpkm", "fpkm_uq_unstranded": "fpkm_uq",
}  # fmt: skip
# Assays and columns whose name states their unit. The first of a unit is the one to use.
ASSAY_UNITS = {
    **STAR_ASSAYS, "tpm_unstrand": "tpm", "fpkm_unstrand": "fpkm",
    "fpkm_uq_unstrand": "fpkm_uq", "htseq_counts": "counts", "htseq_fpkm": "fpkm", "htseq_fpkm_uq": "fpkm_uq",
    "numreads": "counts", "expected_count": "counts", "raw_count": "counts", "raw_counts": "counts", "count": "counts",
    "normalized_count": "normalized_counts", "rpkm": "fpkm", **{unit: unit for unit in UNITS},
}  # fmt: skip


@dataclass
class Assays:
    """Matrices of samples x genes by name. `usual_unit` is what a file's name suggests, if the user does not say."""

    source: object
    matrices: dict[str, np.ndarray]
    obs: pd.DataFrame
    var: pd.DataFrame
    usual_unit: str | None = None
    notes: list[str] = field(default_factory=list)

    def units(self) -> dict[str, str]:
        """The unit of each matrix whose name states one, counts first."""
        known = {name: ASSAY_UNITS[plain(name)] for name in self.matrices if plain(name) in ASSAY_UNITS}
        return dict(sorted(known.items(), key=lambda item: (item[1] != "counts", item[0] != "unstranded")))

    def _choose(self, unit: str | None) -> tuple[str, str]:
        units = self.units()
        if unit is not None:
            check_choice("unit", unit, UNITS)
        if (unit or self.usual_unit) in units:  # an assay named by its unit is the X that renalis wrote
            return (str(unit or self.usual_unit),) * 2
        if chosen := [name for name, own in units.items() if unit in (None, own)]:
            return chosen[0], units[chosen[0]]
        unstated = [name for name in self.matrices if name not in units]
        if not unstated:
            raise InputError(
                f"The unit {unit!r} contradicts {self.source}, which holds "
                f"{listing(dict.fromkeys(units.values()))}; name one of those."
            )
        if not (unit := unit or self.usual_unit):
            raise InputError(
                f"{self.source} does not state its unit; give it with --unit or unit=: one of {', '.join(UNITS)}."
            )
        return unstated[0], unit

    def to_anndata(self, unit: str | None) -> AnnData:
        """`X` is the matrix in `unit`, by default counts; where there are several, all are layers."""
        check_shape(self.source, len(self.obs), len(self.var), samples_first=True)
        if not (len(self.obs) and len(self.var)):
            raise InputError(f"{self.source} holds no expression values; check the file.")
        check_unique(self.obs.index, "sample")
        main, unit = self._choose(unit)
        units = self.units() | {main: unit}
        arrays, var = resolve_repeats(
            [(x, units.get(name, "scaled")) for name, x in self.matrices.items()], self.var, self.notes
        )
        matrices = dict(zip(self.matrices, arrays, strict=True))
        x = matrices[main]
        if unit.startswith(LOG) and abs(np.fmin.reduce(x, axis=None) - np.log2(SMALL_OFFSET)) < 2e-3:
            self.notes.append(
                note(
                    "The values are log2(value + 0.001), as Xena's Toil hub has them, and were changed to "
                    "log2(value + 1)."
                )
            )
            for row in x:
                row[:] = np.log2(unlogged(row[None].astype(float), unit, True)[0] + 1)
        uns: dict[str, object] = {"unit": unit, "read": {"notes": self.notes}}
        if len(matrices) == 1:
            return AnnData(x, self.obs, var, uns)
        return AnnData(x.copy(), self.obs, var, uns | {"layer_units": units}, layers=matrices)
