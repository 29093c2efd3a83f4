"""Several data sets as one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.conversion import own_lengths, shared_lengths
from renalis._data.genes import match_genes
from renalis._data.sample_types import barcode_sample_types
from renalis._data.samples import INPUT_FILE
from renalis._data.slots import check_unique
from renalis._data.units import LENGTH_LAYER, stated_unit
from renalis._data.values import dense, named_layers, stored_values
from renalis._util.errors import InputError, listing
from renalis.io._context import ReadContext
from renalis.io.clinical.annotate import storable


def _stacked_obs(parts: Sequence[AnnData], sources: Sequence[object]) -> pd.DataFrame:
    names = [str(getattr(source, "name", source)) for source in sources]
    names = names if len(set(names)) == len(names) else [f"{name} ({at + 1})" for at, name in enumerate(names)]
    tables = [part.obs.astype(object).assign(**{INPUT_FILE: name}) for part, name in zip(parts, names, strict=True)]
    coded = [barcode_sample_types(obs.index.to_series()) for obs in tables]
    if any("sample_type" in obs for obs in tables) or any(map(len, coded)):
        # Rows without a type are tumours in their own file, and must stay so beside a file that has types.
        for obs, types in zip(tables, coded, strict=True):
            obs["sample_type"] = obs.get("sample_type", types.reindex(obs.index, fill_value="Primary Tumor"))
    return storable(pd.concat(tables))


def pool(inputs: Sequence[tuple[object, AnnData]], context: ReadContext) -> AnnData:
    """Stack data sets of one unit, each with its source, on the genes that they share, under the first one's ids."""
    sources, parts = zip(*inputs, strict=True)
    if len(parts) == 1:
        return parts[0]
    if len(units := {part.uns["unit"] for part in parts}) > 1:
        raise InputError(
            f"The inputs are in different units ({listing(sorted(units))}); bring them to one with renalis "
            "convert --to."
        )
    matches = pd.concat([match_genes(part.var, parts[0].var_names) for part in parts], axis=1, join="inner")
    if matches.empty:
        raise InputError("The inputs share no gene; check their ids.")
    if len(matches) < (most := max(part.n_vars for part in parts)):
        context.warn(f"The inputs share {len(matches)} genes of up to {most}; the others are left out.")
    obs, var = _stacked_obs(parts, sources), parts[0].var.loc[matches.index].copy()
    check_unique(obs.index, "sample")

    def stacked(matrices: Sequence[np.ndarray]) -> np.ndarray:
        columns = [part.var_names.get_indexer(matches[at]) for at, part in enumerate(parts)]
        return np.vstack([dense(x[:, own]) for x, own in zip(matrices, columns, strict=True)])

    shared = [name for name in named_layers(parts[0]) if all(name in part.layers for part in parts)]
    layers = {name: stacked([stored_values(part, name) for part in parts]) for name in shared}
    lengths = [own_lengths(part.var).to_numpy(np.float32) for part in parts]
    alike = not any(LENGTH_LAYER in part.layers for part in parts) and all(
        np.array_equal(one, lengths[0], equal_nan=True) for one in lengths
    )
    if not alike and any("length" in part.var for part in parts):
        own = [
            part.layers.get(LENGTH_LAYER, np.broadcast_to(one, part.shape))
            for part, one in zip(parts, lengths, strict=True)
        ]
        var["length"], by_sample = shared_lengths(stacked(own))
        layers |= {} if by_sample is None else {LENGTH_LAYER: by_sample}
    layer_units = {name: unit for name in shared if (unit := stated_unit(parts[0], name))}
    x = stacked([stored_values(part, None) for part in parts])
    return AnnData(x, obs, var, {"unit": units.pop(), "layer_units": layer_units}, layers=layers)
