import anndata
import h5py
import numpy as np
import pandas as pd
import pytest

import renalis as rn


def encodings(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, item: found.update({name: item.attrs.get("encoding-type")}))
    return found


def table(prefix, dtype):
    columns = {"distinct": ["x", "é", "z"], "repeated": ["x", "x", "z"], "gappy": ["x", None, "z"]}
    frame = pd.DataFrame(columns, pd.Index([f"{prefix}{at}" for at in range(3)], dtype, name="id"), dtype=dtype)
    grades = pd.CategoricalDtype(pd.Index(["low", "high", "unused"], dtype), ordered=True)
    return frame.assign(grade=pd.Categorical.from_codes([1, -1, 0], dtype=grades), number=[1.5, np.nan, 3])


def tables_of(adata):
    nested = adata.uns["result"]["table"]
    return [adata.obs, adata.var, adata.obsm["table"], adata.varm["table"], adata.raw.var, nested]


# The first is whatever this pandas makes of text.
@pytest.mark.parametrize("dtype", [None, object, "string[python]", "string[pyarrow]"])
@pytest.mark.parametrize("order", "CF")
def test_text_is_written_as_plain_strings_and_the_anndata_stays_as_it_was(tmp_path, dtype, order):
    adata = anndata.AnnData(np.arange(9.0).reshape(3, 3).copy(order), table("s", dtype), table("g", dtype))
    adata.obsm["table"], adata.varm["table"], adata.raw = table("s", dtype), table("g", dtype), adata
    adata.uns["result"] = {"table": table("r", dtype), "names": table("r", dtype)["distinct"].values}
    before = [frame.copy() for frame in tables_of(adata)]
    rn.io.write(adata, tmp_path / "out.h5ad")

    found = encodings(tmp_path / "out.h5ad")
    assert found["uns/result/names"] == "string-array"
    for group in ("obs", "var", "obsm/table", "varm/table", "raw/var", "uns/result/table"):
        for name in ("id", "distinct", "repeated", "gappy/categories", "grade/categories"):
            assert found[f"{group}/{name}"] == "string-array"
    back = anndata.read_h5ad(tmp_path / "out.h5ad")
    np.testing.assert_array_equal(back.X, adata.X)
    for original, kept, read in zip(before, tables_of(adata), tables_of(back), strict=True):
        pd.testing.assert_frame_equal(kept, original, check_index_type=True)
        assert read.to_csv() == original.to_csv()
        assert read["grade"].cat.ordered
        assert read["grade"].cat.categories.tolist() == ["low", "high", "unused"]


def test_text_that_is_empty_or_all_gaps_is_plain_too(tmp_path):
    gaps = pd.DataFrame({"reason": pd.array([None, None], "string")}, pd.Index(["a", None], "string"))
    rn.io.write(anndata.AnnData(uns={"gaps": gaps, "empty": gaps[:0]}), tmp_path / "out.h5ad")
    assert "nullable-string-array" not in encodings(tmp_path / "out.h5ad").values()
    back = anndata.read_h5ad(tmp_path / "out.h5ad").uns
    assert (back["gaps"].to_csv(), back["empty"].to_csv()) == (gaps.to_csv(), gaps[:0].to_csv())


def test_calls_and_an_evaluation_hold_no_nullable_strings(tmp_path):
    adata = rn.datasets.kipan("TCGA-KIRP")
    rn.tl.annotate(adata, rn.models.load("kirp-stage"))
    rn.tl.evaluate(adata, rn.models.StageClassifier(), "ajcc_pathologic_stage", folds=2, repeats=1)
    for part in (adata, adata[:5]):
        rn.io.write(part, tmp_path / "out.h5ad")
        assert "nullable-string-array" not in encodings(tmp_path / "out.h5ad").values()
        assert anndata.read_h5ad(tmp_path / "out.h5ad").obs.to_csv() == part.obs.to_csv()
