import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis._data.genes import match_genes

TP53 = [
    "TP53",
    "tp53",
    "7157",
    "ENSG00000141510",
    "ENSG00000141510.18",
    "TP53|7157",
    "?|7157",
    "TP53_7157",
    "TP53.7157",
    "LFS1",
]


def matched(available, wanted):
    return match_genes(pd.DataFrame(index=available), pd.Index(wanted)).to_dict()


@pytest.mark.parametrize("wanted", TP53)
def test_every_kind_of_id_meets_every_other(wanted):
    for offered in TP53:
        assert matched(["VHL", offered], [wanted]) == {wanted: offered}


@pytest.mark.parametrize(
    ("available", "wanted", "found"),
    [
        (["ENSG00000002586.20_PAR_Y", "ENSG00000002586.20", "ENSGR0000002586.16"], "CD99", "ENSG00000002586.20"),
        (["LFS1", "TP53"], "7157", "TP53"),
        (["HLA.A"], "3105", "HLA.A"),
        (["MARCH5"], "MARCHF5", "MARCH5"),
        (["CD99_1"], "A1BG", None),
        (["DGCR5|26220", "DGCR9|25787"], "DGCR9_25787", "DGCR9|25787"),
        (["ENSG00000151067.23"], "CACNA1C", "ENSG00000151067.23"),
        (["MT-TF"], "TF", None),
        (["CYSRT1"], "C9orf169_375791", "CYSRT1"),
        (["MT-CO1"], "ENSG00000198804", "MT-CO1"),
        (["ENSG00000999999.2"], "ENSG00000999999.1", "ENSG00000999999.2"),
        (["P38"], "MAPK14", None),
        (["gene_1", "gene_7157"], "TP53", None),
        (["0", "1", "2"], "A1BG", None),
        (["2-Sep"], "SEPTIN2", None),
    ],
)
def test_the_rule(available, wanted, found):
    assert matched(available, [wanted]).get(wanted) == found
    assert matched(available[::-1], [wanted]).get(wanted) == found or available[0] == "0"


def test_coverage_and_ambiguous_aliases_are_reported():
    adata = anndata.AnnData(np.ones((1, 4)), var=pd.DataFrame(index=["LFS1", "P38", "ENSG00000134086.8", "mine"]))
    rn.pp.identify_genes(adata)
    assert adata.var["gene_symbol"].dropna().tolist() == ["TP53", "VHL"]
    assert adata.uns["identify_genes"] == {"coverage": 0.5, "ambiguous": ["P38"]}


def test_the_bundled_cohorts_genes_are_found_in_real_annotations(cohort):
    wanted, luad = rn.datasets.kipan().var_names, cohort("luad", "counts").var
    assert len(match_genes(cohort("kidney_rsem", "counts").var, wanted)) == len(wanted)
    by_id = match_genes(luad, wanted)
    by_symbol = match_genes(pd.DataFrame(index=luad["gene_name"].astype(str).unique()), wanted)
    both = by_id.index.intersection(by_symbol.index)
    assert len(both) > 0.97 * len(wanted)
    assert (luad["gene_name"][by_id[both]].to_numpy() == by_symbol[both].to_numpy()).mean() > 0.995
