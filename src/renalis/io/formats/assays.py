"""What every reader of expression yields, and the AnnData made of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.conversion import SMALL_OFFSET, unlogged
from renalis._data.intake import OTHER_LOGS, as_log2
from renalis._data.slots import check_unique
from renalis._data.units import LARGEST_LOG, LENGTH_LAYER, LOG, UNIT_CHOICES, UNITS, checked_unit
from renalis._util.errors import InputError, listing
from renalis.io._context import ReadContext
from renalis.io._limits import check_shape
from renalis.io._names import plain
from renalis.io.formats.genes import resolve_repeats

STAR_ASSAYS = {
    "unstranded": "counts", "stranded_first": "counts", "stranded_second": "counts", "tpm_unstranded": "tpm",
    "fpkm_unstranded": "fpkm", "fpkm_uq_unstranded": "fpkm_uq",
}  # fmt: skip
# Assays and columns whose name states their unit. The first of a unit is the one to use.
ASSAY_UNITS = {
    **STAR_ASSAYS, "tpm_unstrand": "tpm", "fpkm_unstrand": "fpkm",
    "fpkm_uq_unstrand": "fpkm_uq", "htseq_counts": "counts", "htseq_fpkm": "fpkm", "htseq_fpkm_uq": "fpkm_uq",
    "numreads": "counts", "est_counts": "counts", "expected_count": "counts", "raw_count": "counts",
    "raw_counts": "counts", "count": "counts", "normalized_count": "normalized_counts", "rpkm": "fpkm",
    **{unit: unit for unit in UNITS},
}  # fmt: skip


def _mend_logarithms(x: np.ndarray, unit: str, context: ReadContext) -> None:
    """Bring log2(value + 0.001), as Xena's Toil hub has it, and R's log2(value) with -Inf to log2(value + 1)."""
    floor = np.log2(SMALL_OFFSET)
    if np.fmin.reduce(x, axis=None) > floor + 2e-3:
        return
    silent = sum(np.count_nonzero((np.abs(row - floor) < 2e-3) | (row == -np.inf)) for row in x)
    if silent > 1 or silent > 0.01 * x.size:
        context.warn("The values are logarithms with 0.001 or nothing added, and were changed to log2(value + 1).")
        for row in x:
            row[:] = np.log2(unlogged(row[None].astype(float), unit, True)[0] + 1)


def _mend_negatives(x: np.ndarray, context: ReadContext) -> None:
    """Batch correction of log2(value + 1) leaves values between -1 and 0 once it is unlogged."""
    if np.fmin.reduce(x, axis=None) >= 0 or np.fmax.reduce(x, axis=None) <= LARGEST_LOG:
        return
    slightly_negative = (x < 0) & (x > -1)
    if count := slightly_negative.sum():
        x[slightly_negative] = 0
        context.warn(f"Values between -1 and 0, as batch correction leaves them, were read as 0: {count:,}.")


@dataclass
class Assays:
    """Matrices of samples x genes by name. `usual_unit` is what a file's name suggests, if the user does not say.

    `lengths` has each sample's own effective lengths. For `parts` see `resolve_repeats`.
    """

    source: object
    matrices: dict[str, np.ndarray]
    obs: pd.DataFrame
    var: pd.DataFrame
    usual_unit: str | None = None
    lengths: np.ndarray | None = None
    parts: pd.DataFrame | None = None

    def units(self) -> dict[str, str]:
        """The unit of each matrix whose name states one, counts first."""
        known = {name: ASSAY_UNITS[plain(name)] for name in self.matrices if plain(name) in ASSAY_UNITS}
        return dict(sorted(known.items(), key=lambda item: (item[1] != "counts", item[0] != "unstranded")))

    def _choose(self, unit: str | None) -> tuple[str, str]:
        units = self.units()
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
            raise InputError(f"{self.source} does not state its unit; give it with --unit or unit=: {UNIT_CHOICES}.")
        return unstated[0], unit

    def to_anndata(self, context: ReadContext) -> AnnData:
        """`X` is the matrix in the unit asked for, by default counts; where there are several, all are layers."""
        check_shape(self.source, len(self.obs), len(self.var), samples_first=True)
        if not (len(self.obs) and len(self.var)):
            raise InputError(f"{self.source} holds no expression values; check the file.")
        check_unique(self.obs.index, "sample")
        main, unit = self._choose(context.unit)
        if unit in OTHER_LOGS:
            context.summary.append(f"Changed {unit} to {OTHER_LOGS[unit]}.")
            self.matrices[main], unit = as_log2(self.matrices[main], unit), OTHER_LOGS[unit]
        units = self.units() | {main: unit}
        given = self.matrices | ({} if self.lengths is None else {LENGTH_LAYER: self.lengths})
        arrays, var = resolve_repeats(
            [(x, units.get(name, "scaled")) for name, x in given.items()], self.var, self.parts, context
        )
        layers = dict(zip(given, arrays, strict=True))
        x = layers.pop(main) if len(self.matrices) == 1 else layers[main].copy()
        if unit.startswith(LOG):
            _mend_logarithms(x, unit, context)
        elif unit != "scaled":
            _mend_negatives(x, context)
        uns: dict[str, object] = {"unit": unit} | ({"layer_units": units} if len(self.matrices) > 1 else {})
        adata = AnnData(x, self.obs, var, uns, layers=layers)
        try:
            faults = checked_unit(adata, None)[1]
        except InputError as error:
            if context.unit or main in self.units():
                raise
            raise InputError(
                f"The name or description of {self.source} suggests the unit {unit!r}, which its values contradict; "
                f"find out how they were made, and give that with --unit: {UNIT_CHOICES}."
            ) from error
        if (faults != "").any():
            context.warn(f"The values of {listing(adata.obs_names[faults != ''])} contradict the unit {unit!r}.")
        return adata
