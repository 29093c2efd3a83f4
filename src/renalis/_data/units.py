"""The unit of expression values: where it is stated, and whether the values bear it out."""

import numpy as np
from anndata import AnnData
from scipy import sparse

from renalis._data.slots import check_samples
from renalis._data.values import dense, dense_rows, named_layers, stored_values
from renalis._util.errors import InputError
from renalis._util.threads import map_blocks

LOG = "log2_"
# salmon, kallisto and RSEM give each sample gene lengths of its own.
LENGTH_LAYER = "effective_length"
LINEAR_UNITS = ("counts", "normalized_counts", "cpm", "fpkm", "fpkm_uq", "tpm")
UNITS = (*LINEAR_UNITS, *(LOG + unit for unit in LINEAR_UNITS), "scaled")

# No library holds 2 ** 32 reads of one gene.
LARGEST_LOG = 32
_LOOKS_LOGGED = 25
# A million with room for rounding, and fewer reads than any whole library has.
_MILLION, _UNLOGGED_MILLION, _LIBRARY = 1.05e6, 1.5e6, 2e6
_PER_MILLION = ("cpm", "fpkm", "tpm")
# Among this many expressed genes some are abundant and some are not, whatever the tissue.
MANY_GENES = 500
UNIT_CHOICES = f"one of {', '.join(LINEAR_UNITS)}; any of them after log2_, log10_ or ln_; vst, voom or scaled"
# vst gives a count of zero at least this, in any cohort whose dispersion is that of tumours.
_VST_FLOOR = 1.5


def stated_unit(adata: AnnData, layer: str | None) -> str | None:
    """``uns["unit"]`` describes `X`; a layer has its unit in ``uns["layer_units"]``, or as its name."""
    if layer is None:
        return adata.uns.get("unit")
    return adata.uns.get("layer_units", {}).get(layer, layer if layer in UNITS else None)


def doublings_per_step(adata: AnnData, layer: str | None) -> float:
    """What a step of 1 in logged values is in log2: 1, unless scanpy has noted another base and no unit says so."""
    if layer is not None or "log1p" not in adata.uns or str(stated_unit(adata, layer)).startswith(LOG):
        return 1.0
    return float(np.log2(adata.uns["log1p"].get("base") or np.e))


def check_same_unit(first: AnnData, second: AnnData, layer: str | None) -> None:
    """Refuse two sets of samples that state different units."""
    one, other = stated_unit(first, layer), stated_unit(second, layer)
    if one and other and one != other:
        raise InputError(f"One set of samples is in {one!r} and the other in {other!r}; give both in one unit.")


def checked_unit(
    adata: AnnData, unit: str | None, layer: str | None = None, *, strict: bool = False
) -> tuple[str, np.ndarray]:
    """The unit that the caller or the data state, and how each sample's values contradict it, or empty text.

    A few such samples are failed libraries. If half are, or if `strict`, the unit is refused.
    """
    check_samples(adata)
    x, stated = stored_values(adata, layer), stated_unit(adata, layer)
    logged_by_scanpy = layer is None and "log1p" in adata.uns
    kept = [name for name in named_layers(adata) if stated_unit(adata, name)]
    remedy = f"pass layer={kept[0]!r}" if kept else "keep the counts in a layer, and pass layer='counts'"
    advice = f" scanpy has logged these values: {remedy}." * logged_by_scanpy
    if (unit := unit or stated) is None:
        raise InputError(
            "The unit of the expression values is not stated; give it with --unit, unit= or uns['unit']: "
            f"{UNIT_CHOICES}.{advice}"
        )
    if unit not in UNITS:
        raise InputError(f"unit={unit!r} is not known here; use {UNIT_CHOICES}.")
    if stated not in (None, unit):
        raise InputError(
            f"The unit {unit!r} contradicts the data's own, {stated!r}; leave it out, or correct uns['unit'].{advice}"
        )
    if logged_by_scanpy and unit.startswith(LOG) and adata.uns["log1p"].get("base") != 2:
        raise InputError(f"The unit {unit!r} contradicts uns['log1p'], a natural logarithm; use log1p(base=2).{advice}")
    faults, count = np.full(adata.n_obs, "", dtype=object), 0
    for row in () if unit == "scaled" else _worth_a_look(x, unit):
        values = dense(x[[row]])[0]
        values = values[np.isfinite(values)].astype(float)
        if values.any() and (problem := _contradiction(values, unit)):
            faults[row], count = f"is not in {unit}, or is a failed library: it {problem.partition(';')[0]}", count + 1
            if strict or 2 * count > adata.n_obs:
                raise InputError(
                    f"The values contradict the unit {unit!r}: sample {adata.obs_names[row]!r} {problem}.{advice}"
                )
    return unit, faults


def settle_unit(adata: AnnData, unit: str | None, layer: str | None = None) -> str:
    """The unit, once every sample's values are seen to agree with it."""
    return checked_unit(adata, unit, layer, strict=True)[0]


def _worth_a_look(x: np.ndarray | sparse.spmatrix, unit: str) -> np.ndarray:
    """The rows that a few quick passes cannot clear."""

    def cleared(rows: slice) -> np.ndarray:
        block = dense_rows(x, rows)
        with np.errstate(invalid="ignore", over="ignore"):
            if unit in (LOG + "cpm", LOG + "tpm"):
                totals = np.exp2(block, dtype=np.float32).sum(axis=1)
                return (totals < _UNLOGGED_MILLION) & (totals > _MILLION / 3)
            if unit.startswith(LOG):
                return (block.max(axis=1) <= LARGEST_LOG) & (block.min(axis=1) < _VST_FLOOR)
            totals = block.sum(axis=1)
        plausible = totals <= _MILLION if unit in _PER_MILLION else totals >= _LIBRARY if unit == "counts" else True
        return plausible & (block.min(axis=1) >= 0) & (block.max(axis=1) >= _LOOKS_LOGGED)

    return np.flatnonzero(~np.concatenate(map_blocks(cleared, x.shape, "Checking the unit")))


def _contradiction(values: np.ndarray, unit: str) -> str | None:
    """What is wrong with one sample's values, and the remedy."""
    floor, values = values.min(), values[values != 0]
    many, top = len(values) >= MANY_GENES, values.max()
    base = unit.removeprefix(LOG)
    if unit != base:
        if top > LARGEST_LOG:
            return f"reaches {top:.4g}, too high for a logarithm; if the values are not logged, state {base!r}"
        if base in ("cpm", "tpm") and (total := np.maximum(np.exp2(values) - 1, 0).sum()) > _UNLOGGED_MILLION:
            return f"adds up to {total:.3g} once unlogged, not a million; state 'log2_counts' or whichever unit fits"
        for prefix, log_base in {"ln_": np.e, "log10_": 10}.items():
            if many and base in ("cpm", "tpm") and abs((log_base**values - 1).sum() / 1e6 - 1) < 0.02:
                return f"adds up to a million only under another logarithm; state {prefix + base!r}"
        if many and floor > _VST_FLOOR and 0.5 > np.mean(values == floor) > 0.005:
            return f"has many genes at a floor of {floor:.3g}, as DESeq2's vst does; state 'vst', or give the counts"
        return None
    if values.min() < 0:
        return f"has negative values; state {LOG + unit!r} for logarithms or 'scaled' for standardised values"
    total, whole = values.sum(), np.mean(values == np.round(values))
    counted = unit.endswith("counts")
    # Even a small panel has a gene with more reads than a logarithm could show.
    if top < _LOOKS_LOGGED and whole < 1 and (many or (counted and whole < 0.5 and len(values) >= 10)):
        return f"reaches only {top:.3g}, as logarithms do; if the values are logged, state {LOG + unit!r}"
    if unit in ("cpm", "tpm") and total > _MILLION:
        return f"adds up to {total:.3g}, more than a million; state 'counts' or whichever unit fits"
    if many and unit in _PER_MILLION and whole == 1 and total > _LIBRARY:
        return f"holds only whole numbers that add up to {total:.3g}; state 'counts'"
    if many and unit == "counts" and whole < 0.05 and total < _LIBRARY:
        return f"holds fractions that add up to only {total:.3g}; state 'tpm', 'fpkm' or whichever unit fits"
    return None
