"""Several data sets as one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.genes import match_genes
from renalis._data.samples import barcode_sample_types
from renalis._data.slots import check_unique
from renalis._data.units import stated_unit
from renalis._data.values import dense, stored_values
from renalis._util.errors import InputError, listing
from renalis._util.messages import note
from renalis.io._annotate import storable


def _with_sample_types(obs: pd.DataFrame) -> pd.DataFrame:
    """Rows without a type are tumours in their own file, and must stay so beside a file that has types."""
    if "sample_type" in obs:
        return obs
    return obs.assign(
        sample_type=barcode_sample_types(obs.index.to_series()).reindex(obs.index, fill_value="Primary Tumor")
    )


def pool(parts: Sequence[AnnData]) -> AnnData:
    """Stack data sets of one unit on the genes that they share, under the first one's ids."""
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
    notes = [text for part in parts for text in part.uns.get("read", {}).get("notes", [])]
    if len(matches) < (most := max(part.n_vars for part in parts)):
        notes.append(note(f"The inputs share {len(matches)} genes of up to {most}; the others are left out."))
    obs = storable(pd.concat([_with_sample_types(part.obs).astype(object) for part in parts]))
    check_unique(obs.index, "sample")

    def stacked(layer: str | None) -> np.ndarray:
        blocks = [
            stored_values(part, layer)[:, part.var_names.get_indexer(matches[at])] for at, part in enumerate(parts)
        ]
        return np.vstack([dense(block) for block in blocks])

    layers = {name: stacked(name) for name in parts[0].layers if name and all(name in part.layers for part in parts)}
    layer_units = {name: unit for name in layers if (unit := stated_unit(parts[0], name))}
    uns = {"unit": units.pop(), "layer_units": layer_units, "read": {"notes": notes}}
    return AnnData(stacked(None), obs, parts[0].var.loc[matches.index], uns, layers=layers)
