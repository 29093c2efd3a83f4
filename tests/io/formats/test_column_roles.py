"""A column's role follows from what it holds, whatever it is called."""

import os
import subprocess
import threading

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import renalis as rn
from renalis._data.genes import annotation

STAGE = "ajcc_pathologic_stage"
SYMBOLS = rn.datasets.kipan().var_names.str.split("_").str[0]
GENES = annotation(pd.Index(SYMBOLS.unique())).dropna().query("index == symbol")[:300]


@pytest.fixture
def read(tmp_path):
    def read(table, unit="counts", clinical=None, **options):
        for name, content in (("x.csv", table), ("labels.csv", clinical)):
            if content is not None:
                (tmp_path / name).write_text(content if isinstance(content, str) else content.to_csv())
        return rn.io.read(tmp_path / "x.csv", unit, None if clinical is None else tmp_path / "labels.csv", **options)

    return read


def counts(samples, seed=0):
    rng = np.random.default_rng(seed)
    level = np.exp2(rng.normal(6, 4, (len(GENES), 1)) + rng.normal(0, 1, (len(GENES), len(samples))))
    return pd.DataFrame(rng.poisson(level), GENES.index.rename("gene"), samples)


def facts(x):
    rng = np.random.default_rng(1)
    start = rng.integers(10**6, 2 * 10**8, len(x))
    return {
        "entrez": {"Zahl": GENES["entrez"]},
        "length": {"Groesse": GENES["length"].round()},
        "coordinates": {"von": start, "bis": start + rng.integers(900, 90_000, len(x))},
        "chromosome": {"wo": [*rng.integers(1, 23, len(x) - 1), "X"]},
        "strand": {"Richtung": rng.choice([-1, 1], len(x))},
        "gc": {"Anteil": rng.uniform(35, 65, len(x)).round(2)},
        "test": {"Effekt": rng.normal(0, 2, len(x)), "Signifikanz": rng.random(len(x))},
        "mean": {"Mittel": x.mean(axis=1).round(2)},
        "sum": {"Alle": x.sum(axis=1)},
        "counter": {"Zeile": np.arange(len(x)) + 1},
    }


@pytest.mark.parametrize("samples", [["S1", "S2", "S3"], ["Case", "Relapse", "Group"]])
@pytest.mark.parametrize("kind", facts(counts(["A"])))
def test_facts_of_genes_are_no_samples_under_any_name(read, kind, samples):
    x = counts(samples)
    adata = read(x.assign(**facts(x)[kind]))
    pd.testing.assert_frame_equal(adata.to_df().T, x.rename_axis(None), check_dtype=False)
    assert all(repr(name) in " ".join(adata.uns["read"]["summary"]) for name in facts(x)[kind])


@pytest.mark.parametrize("name", ["Sample", "Case", "status", "GC_01", "Pt1 end", "empty", "shuffled", "shallow"])
def test_a_sample_stays_one_however_odd_its_name_or_poor_its_library(read, name):
    x, rng = counts(["S1", "S2", name]), np.random.default_rng(0)
    x[name] = {"empty": 0, "shuffled": rng.permutation(x[name]), "shallow": rng.poisson(x[name] / 3000)}.get(
        name, x[name]
    )
    assert read(x).obs_names.tolist() == ["S1", "S2", name]


def test_two_assays_of_each_sample(read):
    text = "gene,A_count,B_count,FPKM.A,FPKM.B\nVHL,310,220,3.5,2.5\nCA9,5100,80,51.5,0.5\n"
    assert read(text, None).to_df()["VHL"].to_dict() == {"A": 310, "B": 220}
    assert read(text, "fpkm").to_df()["VHL"].to_dict() == {"A": 3.5, "B": 2.5}
    with pytest.raises(rn.InputError, match="different units"):
        read(text.replace("FPKM.", "FPKM.C"))


def test_a_row_per_gene_and_sample_is_not_added_up(read):
    with pytest.raises(rn.InputError, match="each 'who'"):
        read(counts(["A", "B"]).melt(var_name="who", ignore_index=False))


@given(st.integers(0, 10**6), st.sampled_from(["symbols", "ensembl", "probes"]))
def test_outcomes_are_never_genes_wherever_they_stand(tmp_path_factory, seed, ids):
    rng = np.random.default_rng(seed)
    names = {
        "symbols": [*GENES.index[:20], "RP11-34P13.7", "MLL", *GENES.index[20:40]],
        "ensembl": [f"ENSG{number:011d}.3" for number in range(40)],
        "probes": [f"ILMN_{number}" for number in range(40)],
    }[ids]
    table = pd.DataFrame(rng.uniform(1, 90, (12, len(names))).round(2), [f"Pat{n}" for n in range(12)], names)
    for name in ("OS.event", "LivingDays", "OS", "AGE", "TMB", "score1", "Met", "pfs_12m"):
        table.insert(rng.integers(table.shape[1] + 1), name, rng.permutation(12) % 2)
    table.insert(0, "EFS", rng.integers(10, 900, 12))
    path = tmp_path_factory.mktemp("wide") / "x.csv"
    table.to_csv(path)
    adata = rn.io.read(path, "fpkm")
    assert adata.var_names.tolist() == names
    assert adata.obs["EFS"].tolist() == table["EFS"].tolist()


def test_overlapping_exons_are_summed_with_the_length_of_their_union(read):
    rows = ["VHL,3,101,200,+,100,50", "VHL,3,151,400,+,250,50", "VHL,3,501,1200,+,700,400", "CA9,9,1,1000,+,1000,500"]
    adata = read("\n".join(["Geneid,Chr,Start,End,Strand,Length,A.bam", *rows]))
    assert (adata.X.tolist(), adata.var["length"].tolist()) == ([[500, 500]], [1000, 1000])


def test_equal_transcripts_are_summed_but_copies_of_a_gene_are_not(read):
    assert read("tx,gene,A\nENST00000000011,VHL,120\nENST00000000012,VHL,120\n").X.tolist() == [[240]]
    x = counts(["A", "B"])
    copied = pd.concat([x, x]).assign(transcript=[f"ENST{number:011d}" for number in range(2 * len(x))])
    np.testing.assert_array_equal(read(copied).X, x.T)


@pytest.mark.parametrize(
    ("unit", "cell"), [("log2_fpkm", -0.01), ("log2_fpkm", -9.9658), ("fpkm", -0.31), ("fpkm", np.nan)]
)
def test_one_odd_cell_changes_no_other(read, unit, cell):
    x = counts(["A", "B"]) / 30
    x = np.log2(x + 1) if unit == "log2_fpkm" else x
    odd = x.copy()
    odd.iloc[x["B"].argmin(), 1] = cell
    found, expected = (rn.pp.convert_unit(read(table, unit), "tpm", copy=True).X for table in (odd, x))
    np.testing.assert_allclose(np.nan_to_num(found), expected)


@pytest.mark.parametrize(
    "text",
    [
        "stage,site\nA,I,x\nB,III,y\n",
        '"","stage","after"\n"A","I","B"\n"B","III","A"\n',
        "No,Probe,pTNM\n1,B,Stage III\n2,A,Stage I\n",
        ",lab,path stage,t stage\n0,B,3,2\n1,A,1,4\n",
        "Name,A,B\nstage,I,III\nage,50,60\n",
        "sample,stage,OS,vital_status,os_days\nA,I,25.3,?? ,soon\nB,III,7.5,lost,3\n",
        '!Series_title\t"x"\n!Sample_title\t"A"\t"B"\n!Sample_characteristics_ch1\t"stage: I"\t"sex: f"\n'
        '!Sample_characteristics_ch1\t""\t"stage: III"\n',
    ],
)
def test_the_join_column_is_the_one_with_the_ids(read, text):
    assert read(counts(["A", "B"]), clinical=text).obs[STAGE].tolist() == ["Stage I", "Stage III"]


def test_row_numbers_do_not_pass_for_numbered_samples(read):
    ids = np.random.default_rng(0).permutation(12) + 1
    table = pd.DataFrame({"RNA": ids + (ids == 12), "stage": ids % 4 + 1}, pd.RangeIndex(1, 13, name="No"))
    x = counts(list(range(1, 13)))
    with pytest.raises(rn.InputError, match="'No', 'RNA'.*--sample-column"):
        read(x, clinical=table)
    adata = read(x, clinical=table, sample_column="RNA")
    assert adata.obs[STAGE][:4].tolist() == ["Stage II", "Stage III", "Stage IV", "Stage I"]
    assert "joined 11 of 12 samples on 'RNA'; ajcc_pathologic_stage from 'stage'" in adata.uns["read"]["summary"][-1]


@pytest.mark.parametrize(
    ("name", "words"),
    [("group", "Normal Tumor"), ("Gewebe", "N T"), ("x", "adjacent ccRCC"), ("y", "non-tumor tumour")],
)
def test_tumour_and_normal_are_the_sample_type_under_any_name(read, name, words):
    table = pd.DataFrame({"Donor": "p", name: words.split(), "calcium": ["Low", "Normal"], "stage": 2}, ["a", "b"])
    adata = read(counts(["a", "b"]), clinical=table)
    assert adata.obs["sample_type"].tolist() == ["Solid Tissue Normal", "Primary Tumor"]
    for labelled in (adata, anndata.AnnData(adata.X, adata.obs.drop(columns="sample_type"))):
        assert rn.pp.stage_labels(labelled, copy=True).obs["stage_number"].dropna().index.tolist() == ["b"]


def test_where_nothing_says_which_is_the_tumour_renalis_asks(read):
    with pytest.raises(rn.InputError, match="nothing says which is the tumour"):
        rn.pp.stage_labels(read(counts(["a", "b"]), clinical="sample,patient,stage\na,p,1\nb,p,1\n"))
    adata = rn.pp.stage_labels(read(counts(["P1_N", "P1_T"]), clinical="patient,stage\nP1,2\n"), copy=True)
    assert adata.obs["stage_number"].dropna().to_dict() == {"P1_T": "II"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,os_status,os_time\nA,1,730\nB,2,365\n", {}),
        ("id,Outcome,Overall survival (years)\nA,alive with disease,2\nB,Dead of disease,1\n", {}),
        ("id,OS.event,OS_time\nA,0,24\nB,1,12\n", {"time_unit": "months"}),
        ("id,CNSR,AVAL\nA,1,730\nB,0,365\n", {"time": "AVAL", "event": "CNSR=0"}),
        ("id,relapse,t,vital_status\nA,no,730,Dead\nB,yes,365,Alive\n", {"time": "t", "event": "relapse"}),
        (
            "id,vital_status,days_to_last_followup,days_to_death\nA,Alive,730,\nA,Alive,9,\nB,Alive,9,\nB,Dead,,365\n",
            {},
        ),
    ],
)
def test_follow_up_as_people_record_it(read, text, options):
    obs = read(counts(["A", "B"]), clinical=text, **options).obs
    assert obs[["vital_status", "survival_days"]].to_numpy().tolist() == [["Alive", 730], ["Dead", 365]]


def test_a_time_of_unknown_unit_is_asked_about_only_when_it_is_needed(read):
    x, text = counts(["A", "B"]), "id,stage,vital_status,OS_time\nA,1,Alive,75.5\nB,3,Dead,7\n"
    adata = read(x, clinical=text)
    assert "survival_days" not in adata.obs
    with pytest.raises(rn.InputError, match="--time-unit"):
        rn.pp.horizon_label(adata, 2)
    with pytest.raises(rn.InputError, match=r"'OS_time'.*--time-unit"):
        read(x, clinical=text, label_columns=["survival_days"])
    with pytest.raises(rn.InputError, match="OS_CNSR=VALUE"):
        read(x, clinical="id,OS_CNSR\nA,0\nB,1\n", event="OS_CNSR")


@pytest.mark.parametrize("written", ['"1,500"', "1.500"])
def test_days_with_a_thousands_mark(read, written):
    obs = read(counts(["A", "B"]), clinical=f"id,survival (days)\nA,{written}\nB,230\n").obs
    assert obs["survival_days"].tolist() == [1500, 230]


def test_a_conflict_blocks_only_the_label_that_is_used(read):
    x, text = counts(["A", "B"]), "sample,stage,y\nA,I,R\nA,II,R\nB,I,NR\n"
    assert read(x, clinical=text, label_columns=["y"]).obs["y"].tolist() == ["R", "NR"]


def test_the_gdcs_visits_count_under_any_file_name(read, tmp_path):
    (tmp_path / "v.csv").write_text("cases.submitter_id,follow_ups.days_to_follow_up\nA,400\nA,1500\nB,300\n")
    (tmp_path / "c.csv").write_text("cases.submitter_id,vital_status,days_to_death\nA,Alive,'--\nB,Dead,800\n")
    read(counts(["A", "B"]))
    adata = rn.io.read(tmp_path / "x.csv", "counts", [tmp_path / "v.csv", tmp_path / "c.csv"])
    assert adata.obs["survival_days"].tolist() == [1500, 800]


@pytest.mark.parametrize("option", ["sample_column", "patient_column", "sheet", "time", "event"])
def test_an_option_without_effect_is_refused(read, option):
    with pytest.raises(rn.InputError, match=f"--{option.replace('_', '-')} absent"):
        read(counts(["A"]), clinical="id,stage\nA,1\n", **{option: "absent"})


def test_one_workbook_holds_expression_and_labels(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"stage": [3, 1]}, ["A", "B"]).to_excel(book, sheet_name="labels")
        for seed in (0, 1):
            counts(["A", "B"], seed).to_excel(book, sheet_name=f"run {seed}")
    with pytest.raises(rn.InputError, match="'run 0', 'run 1'.*--sheet"):
        rn.io.read(path, "counts", path)
    adata = rn.io.read(path, "counts", path, sheet="run 1")
    np.testing.assert_array_equal(adata.X, counts(["A", "B"], 1).T)
    assert adata.obs[STAGE].tolist() == ["Stage III", "Stage I"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_whole(tmp_path):
    x = counts([f"S{number}" for number in range(50)])
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[x.to_csv()]).start()
    np.testing.assert_array_equal(rn.io.read(tmp_path / "pipe", "counts").X, x.T)


@pytest.fixture
def kallisto(tmp_path):
    rng, transcripts = np.random.default_rng(0), [f"ENST{number:011d}.2" for number in range(120)]
    pd.DataFrame({"gene": rng.choice(GENES.index[:40], 110), "tx": transcripts[:110]})[["tx", "gene"]].to_csv(
        tmp_path / "map.csv", index=False
    )
    for name in "ab":
        length, reads = rng.uniform(300, 5000, 120).round(1), rng.uniform(1, 9000, 120).round(2)
        table = {
            "length": 9,
            "eff_length": length,
            "est_counts": reads,
            "tpm": reads / length / (reads / length).sum() * 1e6,
        }
        (tmp_path / "out" / name).mkdir(parents=True)
        pd.DataFrame(table, pd.Index(transcripts, name="target_id")).to_csv(
            tmp_path / f"out/{name}/abundance.tsv", sep="\t"
        )
        (tmp_path / f"out/{name}/unheard of.txt").write_text("0.1\t0.2\t0.3\n")
    return tmp_path


@pytest.mark.r
def test_transcripts_are_summed_as_by_tximport(kallisto, r_package):
    r_package("tximport")
    code = """files <- c(a = "out/a/abundance.tsv", b = "out/b/abundance.tsv")
    saveRDS(tximport::tximport(files, "kallisto", tx2gene = read.csv("map.csv"), importer = read.delim), "t.rds")"""
    subprocess.run(["Rscript", "-e", code], cwd=kallisto, check=True, capture_output=True)
    expected, found = rn.io.read(kallisto / "t.rds"), rn.io.read(kallisto / "out", tx2gene=kallisto / "map.csv")
    assert set(found.var_names) == set(expected.var_names)
    for ours, theirs in (("est_counts", "counts"), ("tpm", "tpm"), ("effective_length", "effective_length")):
        np.testing.assert_allclose(found[:, expected.var_names].layers[ours], expected.layers[theirs], rtol=1e-6)


def test_each_sample_is_converted_by_its_own_lengths(kallisto):
    with pytest.raises(rn.InputError, match="--tx2gene"):
        rn.io.read(kallisto / "out")
    files = sorted(kallisto.glob("out/*/abundance.tsv"))
    expected = rn.pp.convert_unit(rn.io.read(kallisto / "out", tx2gene=kallisto / "map.csv"), "cpm", copy=True).X
    for inputs in (kallisto / "out", files):
        adata = rn.io.read(inputs, "tpm", tx2gene=kallisto / "map.csv")
        np.testing.assert_allclose(rn.pp.convert_unit(adata, "cpm", copy=True).X, expected, rtol=1e-5)


def test_a_cbioportal_studys_unit_comes_from_its_meta_file_or_the_user(tmp_path):
    name = "data_mrna_seq_v2_rsem.txt"
    np.log2(counts(["A", "B"]) / 30 + 1).to_csv(tmp_path / name, sep="\t")
    with pytest.raises(rn.InputError, match="suggests the unit 'normalized_counts'.*--unit"):
        rn.io.read(tmp_path)
    (tmp_path / "meta_mrna.txt").write_text(f"profile_name: mRNA expression (log2 FPKM)\ndata_filename: {name}\n")
    assert rn.io.read(tmp_path).uns["unit"] == "log2_fpkm"
    counts(["A", "B"]).to_csv(tmp_path / "data_mrna_seq_read_counts.txt", sep="\t")
    assert [rn.io.read(tmp_path, unit).uns["unit"] for unit in (None, "log2_fpkm")] == ["counts", "log2_fpkm"]
