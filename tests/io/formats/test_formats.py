import gzip
import io
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from gdc_stand_in import GENES, star_text

import renalis as rn
from renalis.cli import main
from renalis.io import _limits

STAR = "d832db0a-348f-4e28-953a-741192fe0826.rna_seq.augmented_star_gene_counts.tsv.gz"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.replace("¦", "\t").encode())
        return path

    return write


@pytest.mark.parametrize("needs_r", [False, pytest.param(True, marks=pytest.mark.r)])
def test_every_real_file_converts(shared, tmp_path, needs_r):
    paths = [path for path in (shared / "formats").glob("*/*") if (path.suffix == ".rds") == needs_r]
    unstated = {"kidney-rsem-count-gtex.txt.gz": "counts", "xena_browser_export_kirp.tsv": "log2_normalized_counts"}
    assert len(paths) >= 2
    for path in paths:
        unit = ["--unit", unstated[path.name]] if path.name in unstated else []
        assert main(["convert", str(path), *unit, "-o", str(tmp_path / "out.h5ad")]) == 0, path
        assert any(anndata.read_h5ad(tmp_path / "out.h5ad").shape), path


def test_a_real_star_file(shared):
    path = shared / "formats/gdc_star" / STAR
    expected = pd.read_csv(path, sep="\t", comment="#", index_col=0).iloc[4:]
    adata = rn.io.read(path)
    assert adata.var_names.tolist() == expected.index.tolist()
    np.testing.assert_array_equal(adata.X[0], expected["unstranded"])
    for name in expected.columns[2:]:
        np.testing.assert_allclose(adata.layers[name][0], expected[name], rtol=1e-7)
    np.testing.assert_allclose(rn.io.read(path, "tpm").X[0], expected["tpm_unstranded"], rtol=1e-7)
    with pytest.raises(rn.InputError, match="contradicts"):
        rn.io.read(path, "log2_tpm")


def test_real_htseq_files_with_a_real_sheet_and_clinical_table(shared, write, tmp_path):
    sheet = pd.read_csv(shared / "formats/gdc_sheets/kirp_2020.tsv", sep="\t")
    clinical = pd.read_csv(shared / "formats/gdc_clinical/kirp_2020.tsv", sep="\t").groupby("submitter_id").first()
    rows = sheet[sheet["Case ID"].isin(clinical.index)][:2]
    sources = sorted((shared / "formats/gdc_htseq").glob("*.gz"))
    for source, (_, row) in zip(sources, rows.iterrows(), strict=True):
        write(f"{row['File ID']}/{row['File Name']}", source.read_bytes())
    adata = rn.io.read(
        tmp_path, clinical=[shared / f"formats/{kind}/kirp_2020.tsv" for kind in ("gdc_clinical", "gdc_sheets")]
    )
    for source, (_, row) in zip(sources, rows.iterrows(), strict=True):
        np.testing.assert_array_equal(adata[row["Sample ID"]].X[0], pd.read_csv(source, sep="\t", header=None)[1][:-5])
        assert adata.obs["survival_days"][row["Sample ID"]] == float(clinical["days_to_death"][row["Case ID"]])
    assert (adata.obs["icd_10_code"] == "C64.1").all()


@pytest.fixture
def download(write, tmp_path):
    """A portal download with a sheet of 2025, whose last file is not in the sheet."""
    counts = np.random.default_rng(0).poisson(300, (4, len(GENES)))
    for number, row in enumerate(counts):
        write(f"cart/id{number}/f{number}.rna_seq.augmented_star_gene_counts.tsv", star_text(row))
    write("cart/id0/annotations.txt", "id¦notes\n1¦none\n")
    write("cart/id0/logs/f0.tsv.parcel", b"\x80\x02")
    lines = ["File ID¦File Name¦Project ID¦Case ID¦Sample ID¦Tissue Type¦Tumor Descriptor¦Preservation Method"]
    cells = [
        "C3L-1¦C3L-1-01¦Tumor¦Primary¦FFPE",
        "C3L-1¦C3L-1-06¦Normal¦Not Applicable¦Frozen",
        "C3L-2, C3L-2¦C3L-2-02, C3L-2-01¦Tumor, Tumor¦Metastatic, Metastatic¦OCT, OCT",
    ]
    lines += [f"id{n}¦f{n}.rna_seq.augmented_star_gene_counts.tsv¦CPTAC-3¦{rest}" for n, rest in enumerate(cells)]
    write("cart/gdc_sample_sheet.2025-06-01.tsv", "\n".join(lines))
    write("cart/my labels.csv", "Patient;Stage\nC3L-1;2\nC3L-2;IVa\n")
    return tmp_path / "cart", counts


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_a_folder_or_archive_of_star_files(download, packing):
    folder, counts = download
    adata = rn.io.read(shutil.make_archive(folder, packing, folder) if packing else folder)
    np.testing.assert_array_equal(adata.X, counts)
    assert adata.obs_names.tolist() == ["C3L-1-01", "C3L-1-06", "C3L-2-01+C3L-2-02", "f3"]
    assert adata.obs["sample_type"].tolist()[:3] == ["Primary Tumor", "Solid Tissue Normal", "Metastatic"]
    assert adata.obs["ajcc_pathologic_stage"].tolist()[:3] == ["Stage II", "Stage II", "Stage IVA"]
    assert adata.uns["read"]["n_without_clinical"] == 1
    assert not list(Path(os.environ["RENALIS_CACHE"]).iterdir())


def test_files_are_stacked_by_gene_and_a_cut_one_is_named(download):
    folder, counts = download
    path = next(folder.glob("id2/*"))
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:6] + lines[6:][::-1]))
    np.testing.assert_array_equal(rn.io.read(folder).X, counts)
    path.write_text("".join(lines[:-9]))
    with pytest.raises(rn.InputError, match=r"f2\.rna_seq.*cut short"):
        rn.io.read(folder)


def test_cart_metadata_names_the_aliquots(shared, write, tmp_path):
    write(
        "x/aae97d39-d53c-4387-b1ca-415a8d7cea7c.rna_seq.augmented_star_gene_counts.tsv.gz",
        (shared / "formats/gdc_star" / STAR).read_bytes(),
    )
    adata = rn.io.read(tmp_path, clinical=shared / "formats/gdc_sheets/metadata.cart.thca_2025.json.gz")
    assert adata.obs[["patient", "sample_type"]].to_records().tolist() == [
        ("TCGA-EM-A3AQ-01A-11R-A20F-07", "TCGA-EM-A3AQ", "Primary Tumor")
    ]


def test_salmon_takes_its_names_from_the_folders(write, tmp_path):
    for name, reads in (("left", 40.5), ("right", 7)):
        write(
            f"{name}/quant.genes.sf",
            f"Name¦Length¦EffectiveLength¦TPM¦NumReads\nTP53¦2000¦1800¦30¦{reads}\nVHL¦900¦700¦5¦60\n",
        )
        write(f"{name}/quant.sf", "Name¦Length¦EffectiveLength¦TPM¦NumReads\nENST00000269305.9¦2000¦1800¦30¦4\n")
    adata = rn.io.read(tmp_path)
    assert adata.to_df()["TP53"].to_dict() == {"left": 40.5, "right": 7}
    assert (adata.uns["unit"], adata.var["length"].tolist()) == ("counts", [1800, 700])
    with pytest.raises(rn.InputError, match="transcripts"):
        rn.io.read(tmp_path / "left/quant.sf")


def test_rsem(write):
    path = write(
        "s1.genes.results",
        "gene_id¦transcript_id(s)¦length¦effective_length¦expected_count¦TPM¦FPKM¦pme_TPM\nTP53¦a,b¦2000¦1800¦40.5¦30¦20¦1\nVHL¦c¦900¦700¦60¦5¦3¦1\n",
    )
    assert rn.io.read(path).to_df().to_dict("index") == {"s1": {"TP53": 40.5, "VHL": 60}}
    assert rn.io.read(path, "fpkm").X.tolist() == [[20, 3]]


def test_featurecounts(write):
    adata = rn.io.read(
        write(
            "c.txt",
            '# Program:featureCounts v2; Command:"featureCounts" "-a"\n'
            "Geneid¦Chr¦Start¦End¦Strand¦Length¦/a/one.bam¦two.bam\n"
            "TP53¦17;17¦1;9¦5;12¦-;-¦2500¦40¦1\nVHL¦3¦7¦99¦+¦900¦60¦2\n",
        )
    )
    assert adata.to_df().to_dict("index") == {"one": {"TP53": 40, "VHL": 60}, "two": {"TP53": 1, "VHL": 2}}
    assert (adata.uns["unit"], adata.var["length"].tolist()) == ("counts", [2500, 900])


@pytest.mark.parametrize("n", [1, 2])
def test_firehose(write, n):
    barcodes = ["TCGA-AA-0001-01A-11R-A100-07", "TCGA-AA-0001-11A-11R-A100-07"][:n]
    path = write(
        "n.txt",
        "\n".join(
            [
                "¦".join(["Hybridization REF", *barcodes]),
                "gene_id" + "¦normalized_count" * n,
                "?|10357" + "¦90.5" * n,
                "SLC35E2|9906" + "¦3" * n,
            ]
        ),
    )
    adata = rn.io.read(path)
    assert (adata.uns["unit"], adata.obs_names.tolist(), adata.X[0].tolist()) == (
        "normalized_counts",
        barcodes,
        [90.5, 3],
    )
    lines = [
        "¦".join(["Hybridization REF", *np.repeat(barcodes, 3)]),
        "gene_id" + "¦raw_count¦scaled_estimate¦transcript_id" * n,
        "TP53|7157" + "¦400¦2e-5¦uc1.1,uc2.1" * n,
        "VHL|7428" + "¦50¦1e-6¦uc3.1" * n,
    ]
    path = write("r.txt", "\n".join(lines))
    assert rn.io.read(path).to_df()["TP53|7157"].to_dict() == dict.fromkeys(barcodes, 400)
    np.testing.assert_allclose(rn.io.read(path, "tpm").X, [[20, 1]] * n)


@pytest.mark.parametrize(
    ("name", "corner", "offset", "unit"),
    [
        ("TCGA-KIRP.star_counts.tsv", "Ensembl_ID", 1, "counts"),
        ("TCGA-KIRP.star_fpkm-uq.tsv", "Ensembl_ID", 1, "fpkm_uq"),
        ("HiSeqV2", "sample", 1, "normalized_counts"),
        ("tcga_RSEM_gene_tpm", "sample", 0.001, "tpm"),
    ],
)
def test_xenas_logarithms_come_back_to_the_true_values(tmp_path, name, corner, offset, unit):
    truth = pd.DataFrame({"TCGA-AA-0001-01": [0, 3, 4000], "TCGA-AA-0002-01": [2, 50, 700]}, ["TP53", "VHL", "MET"])
    np.log2(truth + offset).round(4).rename_axis(corner).to_csv(tmp_path / name, sep="\t")
    adata = rn.io.read(tmp_path / name)
    rn.pp.convert_unit(adata, unit)
    np.testing.assert_allclose(adata.X, truth.T, rtol=1e-4)


def test_a_cbioportal_study(shared, write, tmp_path):
    for path in (shared / "formats/cbioportal").iterdir():
        write(path.name, path.read_bytes())
    write(
        "data_mrna_seq_v2_rsem.txt",
        "Hugo_Symbol¦Entrez_Gene_Id¦TCGA-3Z-A93Z-01\nTP53¦7157¦90.5\n¦7428¦30\nSLC35E2¦9906¦4\nSLC35E2¦728661¦5\nMET¦¦6\n",
    )
    write(
        "data_mrna_seq_v2_rsem_zscores_ref_all_samples.txt",
        "Hugo_Symbol¦Entrez_Gene_Id¦TCGA-3Z-A93Z-01\nTP53¦7157¦-1\n",
    )
    write("data_cna.txt", "Hugo_Symbol¦Entrez_Gene_Id¦TCGA-3Z-A93Z-01\nTP53¦7157¦-1\n")
    adata = rn.io.read(tmp_path)
    assert adata.var_names.tolist() == ["TP53", "?|7428", "SLC35E2|9906", "SLC35E2|728661", "MET"]
    assert adata.uns["unit"] == "normalized_counts"
    assert adata.obs[["ajcc_pathologic_stage", "vital_status", "survival_days", "GRADE"]].iloc[0].tolist() == [
        "Stage I",
        "Alive",
        385,
        "G2",
    ]


def test_a_real_xena_export_keeps_labels_out_of_the_genes(shared):
    path = shared / "formats/matrices/xena_browser_export_kirp.tsv"
    adata, expected = rn.io.read(path, "log2_normalized_counts"), pd.read_csv(path, sep="\t", index_col=0)
    np.testing.assert_allclose(adata.X, expected.iloc[:, 7:], rtol=1e-6)
    np.testing.assert_array_equal(adata.obs["survival_days"], expected["OS.time"])
    assert adata.obs["sample_type"].value_counts().to_dict() == {"Primary Tumor": 288, "Solid Tissue Normal": 157}


def test_inputs_are_pooled_on_shared_genes_under_any_ids(write):
    first, second = (
        write("a.csv", "gene,A\nTP53,50\nVHL,2\nMET,3\n"),
        write("b.csv", "gene,B\nENSG00000134086.9,70\nENSG00000141510.2,8\n"),
    )
    assert rn.io.read([first, second], "fpkm").to_df().to_dict("index") == {
        "A": {"TP53": 50, "VHL": 2},
        "B": {"TP53": 8, "VHL": 70},
    }
    typed = write("c.csv", "gene,TCGA-AA-0001-11A\nTP53,50\nVHL,2\n")
    assert rn.io.read([first, typed], "fpkm").obs["sample_type"].tolist() == ["Primary Tumor", "Solid Tissue Normal"]
    with pytest.raises(rn.InputError, match="repeated"):
        rn.io.read([first, first], "fpkm")


@pytest.mark.r
def test_summarized_experiments_both_ways(download, tmp_path):
    adata = rn.io.read(download[0], "tpm")
    adata.obs["odd name, too"] = ['"); stop("x', None, "Zoë", "NA?"]
    rn.io.write(adata, tmp_path / "se.rds")
    for back in (
        rn.io.read(tmp_path / "se.rds"),
        rn.io.from_summarized_experiment(rn.io.to_summarized_experiment(adata)),
    ):
        assert back.uns["unit"] == "tpm"
        pd.testing.assert_frame_equal(back.to_df(), adata.to_df(), check_dtype=False)
        np.testing.assert_array_equal(back.layers["unstranded"], download[1])
        pd.testing.assert_frame_equal(back.var, adata.var)
        for name in ("patient", "ajcc_pathologic_stage", "odd name, too"):
            assert back.obs[name].dropna().to_dict() == adata.obs[name].dropna().to_dict()


@pytest.mark.r
def test_real_tcgabiolinks_objects(shared):
    adata = rn.io.read(shared / "formats/r_objects/dataREAD.rds")
    assert (adata.uns["unit"], adata[:, "A1CF|29974"].X.ravel().tolist()) == ("normalized_counts", [53.4379, 140.5455])


@pytest.mark.parametrize("name", ["../outside.csv", "{folder}/outside.csv"])
@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_archive_members_stay_inside(tmp_path, name, kind):
    name, content, path = name.format(folder=tmp_path), b"gene,A\nTP53,50\n", tmp_path / f"a.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(name, content)
    else:
        with tarfile.open(path, "w") as archive:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    with pytest.raises(rn.InputError, match="outside"):
        rn.io.read(path, "fpkm")
    assert list(tmp_path.iterdir()) == [path]
    assert not list(Path(os.environ["RENALIS_CACHE"]).iterdir())


def test_input_past_the_limits_is_refused(write, tmp_path):
    _limits.check_shape("TCGA", 12_000, 61_000, samples_first=True)
    huge = tarfile.TarInfo("huge.tsv")
    huge.size = 2**40
    anndata.AnnData(shape=(20_001, 2)).write_h5ad(tmp_path / "cells.h5ad")
    halves = [tmp_path / f"{name}.h5ad" for name in "ab"]
    for path in halves:
        half = anndata.AnnData(np.full((10_001, 2), 50))
        half.obs_names = path.stem + half.obs_names
        half.write_h5ad(path)
    for path in (
        halves,
        write("a.tar.gz", gzip.compress(huge.tobuf())),
        write("line.tsv.gz", gzip.compress(b"1" * 2**25, 1)),
        write("blank.tsv.gz", gzip.compress(b"gene\tA\nTP53\t1\n" + b"\n" * 2**23, 1)),
        write("long.tsv", "gene¦A\n" + "TP53¦1\n" * 250_001),
        tmp_path / "cells.h5ad",
    ):
        with pytest.raises(rn.InputError, match="past the limit"):
            rn.io.read(path, "counts")
