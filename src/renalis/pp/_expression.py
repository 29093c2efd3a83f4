"""Changes of unit."""

from collections.abc import Callable

import numpy as np
from anndata import AnnData

from renalis._data.conversion import cohort_has_no_offset, gene_facts, length_power, length_reader, rescaler, unlogged
from renalis._data.intake import in_usual_unit
from renalis._data.results import params, result_holder
from renalis._data.scale import log_values
from renalis._data.units import LOG, UNITS, settle_unit
from renalis._data.values import Values, expression, gather
from renalis._util.errors import InputError, check_choice, listing
from renalis._util.messages import note

# With fewer genes, a unit that is relative to a sample's total draws a warning.
_WHOLE_GENOME = 10_000


def log2(
    adata: AnnData,
    *,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Put values on the scale log2(value + 1). Counts become CPM first; nothing is logged twice.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A layer to write to, instead of replacing ``X``.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``X`` and ``uns["unit"]``, or else ``layers[key_added]``.
        - ``uns["log2"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.simulate(20, 0, 100)
    >>> rn.pp.log2(adata)
    >>> adata.uns["unit"]
    'log2_cpm'
    """
    given = in_usual_unit(adata, unit, layer)
    unit = settle_unit(*given)
    x, to = log_values(Values(given[0], given[2]), unit)
    return _store(adata, x, "log2", params(unit=unit, to=to, layer=layer), key_added, copy)


def convert_unit(
    adata: AnnData,
    to: str,
    *,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Convert whole-genome values to the unit `to`, by the GDC's formulas, each sample on its own.

    Lengths come from ``var["length"]``, else from the bundled table; an expressed gene with neither becomes
    NaN. ``normalized_counts`` have an upper quartile of 1,000. Only ``log2_counts`` can become ``counts``.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    to
        ``"counts"``, ``"normalized_counts"``, ``"cpm"``, ``"fpkm"``, ``"fpkm_uq"`` or ``"tpm"``, or one of them after
        ``log2_``.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A layer to write to, instead of replacing ``X``.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``X`` and ``uns["unit"]``, or else ``layers[key_added]``.
        - ``uns["convert_unit"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.simulate(3, 0, 12_000)
    >>> rn.pp.convert_unit(adata, "cpm", key_added="cpm")
    >>> [round(total) for total in adata.layers["cpm"].sum(axis=1, dtype=float)]
    [1000000, 1000000, 1000000]
    """
    check_choice("to", to, UNITS)
    given, unit, own_layer = in_usual_unit(adata, unit, layer)
    unit = settle_unit(given, unit, own_layer)
    source, target = unit.removeprefix(LOG), to.removeprefix(LOG)
    if source != target and ("scaled" in (source, target) or target == "counts"):
        raise InputError(f"Values in {unit!r} cannot be converted to {to!r}; choose another unit, such as 'cpm'.")
    x = expression(given, own_layer) if unit == to else _converted(given, own_layer, unit, to)
    return _store(adata, x, "convert_unit", params(unit=unit, to=to, layer=layer), key_added, copy)


def _converted(adata: AnnData, layer: str | None, unit: str, to: str) -> np.ndarray:
    values, source, target = Values(adata, layer, gaps=True), unit.removeprefix(LOG), to.removeprefix(LOG)
    no_offset = cohort_has_no_offset(values, unit)
    convert = _converter(adata, source, target) if source != target else lambda x, rows: x
    gaps = []

    def converted(rows: slice) -> np.ndarray:
        x = unlogged(values.read(rows), unit, no_offset)
        missing = np.isnan(x)
        x = convert(np.nan_to_num(x, copy=False) if missing.any() else x, rows)
        gaps.append(np.isnan(x.sum(axis=0)))
        x[missing] = np.nan
        return np.log2(x + 1) if to != target else x

    x = gather(converted, values.shape)
    if len(lacking := adata.var_names[np.any(gaps, axis=0)]):
        if not any((row > 0).any() for row in x):
            raise InputError(f"No length is known for genes such as {listing(lacking, 2)}; give var['length'].")
        note(f"{len(lacking)} genes have no known length and become NaN: {listing(lacking)}.")
    return x


def _converter(adata: AnnData, source: str, target: str) -> Callable[[np.ndarray, slice], np.ndarray]:
    """From one linear unit to another, in place. An expressed gene without a length becomes NaN."""
    if adata.n_vars < _WHOLE_GENOME:
        note(f"{target!r} is worked out over these {adata.n_vars} genes, and is not comparable with a whole genome's.")
    rescaled, power = rescaler(target, adata.var), length_power(source, target)
    usual = gene_facts(adata.var)["length"].to_numpy() if power or "fpkm" in target else np.ones(adata.n_vars)
    lengths = length_reader(adata, adata.var_names, usual)

    def convert(x: np.ndarray, rows: slice) -> np.ndarray:
        factors = (own := lengths(rows)) ** power
        gaps = np.isnan(factors) & (x > 0)
        x *= np.nan_to_num(factors)
        rescaled(x, own)[gaps] = np.nan
        return x

    return convert


def _store(
    adata: AnnData, x: np.ndarray, tool: str, settings: dict, key_added: str | None, copy: bool
) -> AnnData | None:
    if adata.isbacked and not copy and key_added is None:
        raise InputError("This would overwrite the file behind a backed AnnData; pass copy=True or key_added=.")
    adata = result_holder(adata, copy)
    # Setting uns first detaches a view, whose X would otherwise write through to its parent.
    adata.uns[tool] = {"params": settings}  # not under a layer's name, which may be scanpy's key "log1p"
    if key_added is None:
        adata.uns["unit"] = settings["to"]
        adata.uns.pop("log1p", None)  # scanpy's note on the values that these replace
        adata.X = x
    else:
        adata.uns["layer_units"] = {**adata.uns.get("layer_units", {}), key_added: settings["to"]}
        adata.layers[key_added] = x
    return adata if copy else None
