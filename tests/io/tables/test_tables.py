import bz2
import datetime
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import renalis as rn
from renalis.io.tables import text as _table

CLEAN = "gene\tA\tB\nTP53\t1200.5\t3\nVHL\t22.25\t4000\nMET\t7.125\t0\n"
EXPECTED = pd.DataFrame([[1200.5, 22.25, 7.125], [3, 4000, 0]], ["A", "B"], ["TP53", "VHL", "MET"])


@pytest.fixture(params=["row by row", "compiled"])
def read(tmp_path, request, monkeypatch):
    monkeypatch.setattr(_table, "_COMPILED_FROM_BYTES", 0 if request.param == "compiled" else np.inf)

    def read(text, name="table.tsv", unit="fpkm", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return rn.io.read(tmp_path / name, unit, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ", "),
        CLEAN.replace("\t", " "),
        CLEAN.replace("\t", ";").replace(".", ","),
        CLEAN.replace(".", ",").replace("1200", "1.200").replace("4000", "4.000"),
        CLEAN.replace("1200", "1,200").replace("4000", "4,000"),
        CLEAN.replace("1200", "1\N{NO-BREAK SPACE}200"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\t\n") + "\t\t\t\n\n",
        CLEAN.replace("VHL", "\n  \nVHL").rstrip(),
        "\N{BYTE ORDER MARK}" + CLEAN,
        "Expression, batch 2\t\t\n\t\t\n" + CLEAN,
        "Batch\t7\t\n" + CLEAN,
        "My table\n" + CLEAN.replace("gene", ""),
        "# made today\nInfo\tTumours\t\n" + CLEAN,
        "sep=;\n" + CLEAN.replace("\t", ";"),
        "#" + CLEAN,
        CLEAN.replace("gene\t", ""),
        CLEAN.replace("TP53", "\tFPKM\tFPKM\nTP53") + "Total\t1229.875\t4003\n",
        '"","A","B"\n"TP53",1200.5,3\n"VHL",22.25,4000\n"MET",7.125,0\n',
        '"","gene","A","B"\n"1","TP53",1200.5,3\n"2","VHL",22.25,4000\n"3","MET",7.125,0\n',
        "A,B,Remarks,Symbol\n1200.5,3,ok,TP53\n22.25,4000,ok,VHL\n7.125,0,,MET\n",
        ",TP53,VHL,MET\nA,1200.5,22.25,7.125\nB,3,4000,0\n",
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\tgène µ\n").encode("cp1252"),
        "sample\tA\tB\n" + CLEAN.split("\n", 1)[1],
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    pd.testing.assert_frame_equal(read(text).to_df(), EXPECTED)


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, ending, module):
    packed = module.compress(CLEAN.encode())
    pd.testing.assert_frame_equal(read(packed, f"table.tsv.{ending}").to_df(), EXPECTED)
    with pytest.raises(rn.InputError, match="truncated"):
        read(packed[:-12], f"table.tsv.{ending}")


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("name", "writer"), [("t.xlsx", "to_excel"), ("t.parquet", "to_parquet")])
def test_spreadsheets_and_parquet_either_way_round(tmp_path, name, writer, transposed):
    getattr(EXPECTED.T if transposed else EXPECTED, writer)(tmp_path / name)
    pd.testing.assert_frame_equal(rn.io.read(tmp_path / name, "fpkm").to_df(), EXPECTED)


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 30), st.integers(2, 300)),
    dialect=st.sampled_from([("\t", "."), (",", "."), (";", ","), ("\t", ","), (",", ",")]),
    quoting=st.sampled_from([0, 1, 2]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    transposed=st.booleans(),
)
def test_any_table_comes_back_across_block_edges(tmp_path_factory, seed, shape, dialect, quoting, line_end, transposed):
    rng = np.random.default_rng(seed)
    samples = [f"Zoë {number}, left; {number}" for number in range(shape[0])]
    frame = pd.DataFrame(
        rng.normal(0, 900, shape).round(5), samples, [f"ENSG{number:011d}" for number in range(shape[1])]
    )
    path = tmp_path_factory.mktemp("any") / "table.txt"
    (frame.T if transposed else frame).to_csv(
        path, sep=dialect[0], decimal=dialect[1], quoting=quoting, lineterminator=line_end
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_table, "_HEAD_BYTES", 64)
        patch.setattr(_table, "_COMPILED_FROM_BYTES", 0)
        patch.setattr(_table, "_BLOCK_BYTES", int(rng.integers(50, 3000)))
        found = rn.io.read(path, "scaled").to_df()
    pd.testing.assert_frame_equal(found, frame, check_dtype=False, rtol=1e-6)


@given(
    st.lists(
        st.sampled_from(
            ["gene", "TP53", "1", "2,5", "1.5", "NA", "\t", "\t", "\n", "\n", ",", '"', "#", " ", "sample", "stage"]
        ),
        max_size=30,
    )
)
def test_any_text_is_read_or_refused_with_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("fuzz") / "table.tsv"
    path.write_text("".join(pieces))
    try:
        outcome = rn.io.read(path, "scaled").obs_names.is_unique
    except rn.InputError as error:
        outcome = "damaged" not in str(error)  # which would hide a fault of ours
    assert outcome


def long_table(last_line):
    return "gene\tA\tB\n" + "".join(f"ENSG{number:011d}\t{number}.5\t200\n" for number in range(3000)) + last_line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("gene\tA\tB\n", "no expression"),
        (CLEAN.replace("22.25", "#DIV/0!"), "'#DIV/0!' in row 'VHL', column 'A' is not a number"),
        (long_table("MET\tabout 3\t1\n"), "'about 3' in row 'MET'"),
        (long_table("MET\t1,5\t1\n"), "'1,5' in row 'MET'"),
        (long_table("MET\t1"), "'MET' has 2 cells"),
        ("gene\tA\nTP53\t1,200\nVHL\t30\n", "decimal or a thousands"),
        ("gene;A\nTP53;1.200\nVHL;30\n", "decimal or a thousands"),
        (CLEAN.replace("B", "A"), "sample ids are repeated"),
        (CLEAN.split("\n", 1)[1], "no header"),
        ("\tleft\tright\nup\t1\t2\ndown\t3\t4\n", "head the column"),
        ("A\tB\n1200.5\t3\n22.25\t4000\n", "no column of ids"),
        (b"RDX3\nX\n\0\0\0\3", "saveRDS"),
    ],
    ids=range(13),
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(rn.InputError, match=message):
        read(text)


def test_a_missing_value_is_never_zero(read):
    adata = read(long_table("MET\t\tNA\nVHL\t0\t1\n"))
    assert np.isnan(adata[:, "MET"].X).all()
    assert np.isnan(adata.X).sum() == 2


def test_a_column_of_errors_is_named(read):
    adata = read("gene\tA\tB\nTP53\t50\t#REF!\nVHL\t3\t#REF!\n")
    assert (adata.n_obs, adata.uns["read"]["notes"]) == (1, ["Columns 'B' hold text, and are not read as samples."])


def test_ids_stay_text(read):
    adata = read("entrez\t001\t2\n7157\t50\t1\n100287102\t3\t90\n")
    assert (adata.obs_names.tolist(), adata.var_names.tolist()) == (["001", "2"], ["7157", "100287102"])


@pytest.mark.parametrize("first_row", [",,FPKM,FPKM\n", "C,II,NA,NA\n"])
def test_a_first_row_without_numbers_does_not_make_it_a_clinical_table(read, first_row):
    adata = read(f"sample,stage,TP53,VHL\n{first_row}A,I,50.5,2\nB,III,7,90\n")
    assert adata[["A", "B"]].X.tolist() == [[50.5, 2], [7, 90]]


def test_labels_mixed_in_are_not_genes(read):
    adata = read("id,stage,os.time,risk,TP53,VHL\n1,3,400,0,50.5,2\n2,1,30,1,7,90\n", label_columns=["risk"])
    assert adata.var_names.tolist() == ["TP53", "VHL"]
    assert adata.obs[["ajcc_pathologic_stage", "survival_days", "risk"]].to_numpy().tolist() == [
        ["Stage III", 400, 0],
        ["Stage I", 30, 1],
    ]


@pytest.mark.parametrize(
    ("unit", "values", "total"),
    [("counts", (30, 70), 100), ("log2_tpm", (2, 3), np.log2(11)), ("counts", (30, 30), 30)],
)
def test_repeated_ids_are_added_up_on_the_linear_scale(read, unit, values, total):
    adata = read("gene\tA\nCD99\t{}\nVHL\t5\nCD99\t{}\n".format(*values), unit=unit)
    assert adata.to_df().loc["A"].to_dict() == pytest.approx({"CD99": total, "VHL": 5})
    assert "CD99" in adata.uns["read"]["notes"][0]


def test_symbols_turned_into_dates_are_kept_and_named(read, tmp_path):
    adata = read(CLEAN + "1-Mar\t1\t2\n1-Mar\t3\t4\nSep-02\t5\t6\n44986\t7\t8\nMARCH2\t1\t1\n")
    assert adata.n_vars == 8
    assert "'1-Mar', '1-Mar', 'Sep-02', '44986'." in adata.uns["read"]["notes"][0]
    EXPECTED.T.rename({"MET": datetime.date(2020, 9, 2)}).to_excel(tmp_path / "t.xlsx")
    assert "2020-09-02" in rn.io.read(tmp_path / "t.xlsx", "fpkm").uns["read"]["notes"][0]
