import anndata
import numpy as np
import pytest

import renalis as rn
from renalis._data.units import settle_unit


@pytest.fixture(scope="module")
def real(cohort):
    luad = cohort("luad", "counts")[:20]
    counts = luad.X.astype(float)
    rate = np.nan_to_num(counts / luad.var["length"].to_numpy())
    values = {
        "counts": counts,
        "tpm": 1e6 * rate / rate.sum(1, keepdims=True),
        "fpkm": 1e9 * rate / counts.sum(1, keepdims=True),
    }
    return values | {f"log2_{unit}": np.log2(x + 1) for unit, x in values.items()}


def test_real_values_pass_under_their_own_unit_whole_or_as_a_panel(real):
    rng = np.random.default_rng(0)
    for unit, x in real.items():
        for size in (60483, 5000, 600, 30):
            assert settle_unit(anndata.AnnData(x[:, rng.choice(60483, size, replace=False)]), unit) == unit


@pytest.mark.parametrize(
    ("truth", "claim"),
    [
        ("counts", "tpm"), ("counts", "fpkm"), ("counts", "log2_counts"), ("tpm", "counts"), ("fpkm", "counts"),
        ("fpkm", "log2_fpkm"), ("log2_fpkm", "fpkm"), ("log2_counts", "counts"), ("log2_counts", "log2_tpm"),
    ],
)  # fmt: skip
def test_real_values_contradict_another_unit(real, truth, claim):
    with pytest.raises(rn.InputError, match=f"contradict the unit '{claim}'.*state"):
        settle_unit(anndata.AnnData(real[truth]), claim)


def test_a_stated_unit_is_not_overruled(counts):
    with pytest.raises(rn.InputError, match="contradicts the data's own"):
        settle_unit(counts, "normalized_counts")


def test_scanpys_natural_logarithm_is_not_taken_for_log2(logged):
    logged.uns["log1p"] = {"base": None}
    with pytest.raises(rn.InputError, match="natural"):
        settle_unit(logged, None)
