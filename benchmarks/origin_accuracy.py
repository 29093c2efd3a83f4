"""Measure the origin models on real patients.

python benchmarks/origin_accuracy.py [paired] [transfer] [primaries] [metastases] [five_models]
"""

import zlib

import numpy as np
from common import FIVE, PRIMARY, cohort, gtex_kidneys, part, pooled, report, row, run, with_real_lengths
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import renalis as rn
from renalis._data.genes import match_genes

MODELS = {"default": rn.models.OriginClassifier(), "paper": rn.models.OriginClassifier(method="paper")}
CANCERS = ("LUAD", "LUSC", "LIHC", "PAAD", "SKCM")


def unseen(patients):
    """Mark the half of the patients that played no part in designing the default."""
    return np.array([zlib.crc32(name.encode()) % 2 == 1 for name in patients])


def right(table):
    hits = table["prediction"].astype(str) == table["truth"].astype(str)
    in_unseen = hits[unseen(table["patient"])].mean()
    return f"{hits.mean():.3f} of {table['sample'].nunique()} ({in_unseen:.3f} in the unseen half)"


def by_kind(name, adata, tested):
    table = adata.uns["evaluate"]["predictions"]
    for kind, calls in table.groupby(tested.obs["sample_type"].astype(str)[table["sample"]].to_numpy()):
        row(name, kind, right(calls), f"{(calls['status'] == 'unlike_training').mean():.3f} flagged")
    print(adata.uns["evaluate"]["groups"].query("predictor == 'ridge'")[["group", "accuracy"]].round(3).to_numpy())


def thinned(adata):
    return adata[:, np.random.default_rng(0).random(adata.n_vars) > 0.3].copy()


def paired():
    adata = cohort("paired_five")
    for name, model in MODELS.items():
        rn.tl.evaluate(adata, model, "project")
        report(name, adata)
        by_kind(name, adata, adata)
    tumours = part(adata, kind=PRIMARY)
    rn.tl.evaluate(tumours, MODELS["default"], "project")
    report("default, without normals", tumours)


def transfer():
    """From paired_five's RSEM to HTSeq counts under Ensembl ids, and to GTEx."""
    train, other = cohort("paired_five"), part(pooled("luad", "lusc", "lihc_chol"), "LUAD", "LUSC", "LIHC")
    tests = {
        "counts": other,
        "TPM": with_real_lengths(other, "tpm"),
        "30% of genes missing": thinned(other),
        "GTEx kidneys": gtex_kidneys(),
    }
    for name, external in tests.items():
        rn.tl.evaluate(train, MODELS["default"], "project", external=external)
        report(name, train)
        by_kind(name, train, external)
    rn.tl.evaluate(train, MODELS["paper"], "project", external=other, baselines=False)
    by_kind("paper, counts", train, other)

    shared = match_genes(other.var, train.var_names)
    plain = part(train[:, shared.index], kind=PRIMARY)
    rn.tl.evaluate(
        plain, make_pipeline(StandardScaler(), LogisticRegression()), "project", external=other, baselines=False
    )
    row("logistic regression on tumours, counts", right(plain.uns["evaluate"]["predictions"]))

    # The same training patients and test samples, with all measured by one pipeline.
    within = other[other.obs["patient"].isin(train.obs["patient"])][:, shared].copy()
    rn.tl.evaluate(within, MODELS["default"], "project", external=other, baselines=False)
    by_kind("same pipeline", within, other)


def primaries():
    adata = part(pooled(*FIVE), *CANCERS, kind=PRIMARY)
    for name, model in MODELS.items():
        rn.tl.evaluate(adata, model, "project", repeats=1, baselines=name == "default")
        report(name, adata)
        row(name, right(adata.uns["evaluate"]["predictions"]))


def metastases():
    """Folds of all samples: normals train as classes, and metastases are only ever scored."""
    adata = part(pooled(*FIVE), *CANCERS)
    rn.tl.evaluate(adata, MODELS["default"], "project", repeats=1)
    report("default", adata)
    by_kind("default", adata, adata)
    table = adata.uns["evaluate"]["predictions"]
    others = table[~table["truth"].str.contains("SKCM|normal")]
    row("other tumours called melanoma", (others["prediction"] == "TCGA-SKCM").mean())
    spread = part(adata, "SKCM", kind="Metastatic")
    for name, external in {"all genes": spread, "30% missing": thinned(spread)}.items():
        trained = rn.tl.evaluate(part(adata, kind=PRIMARY), MODELS["default"], "project", external=external, copy=True)
        report(f"melanoma metastases, from primaries alone, {name}", trained)


def five_models():
    adata = cohort("paired_five")
    rn.tl.compare_origin(adata, repeats=3)
    print(adata.uns["origin_classifiers"]["table"].round(4).to_string())


if __name__ == "__main__":
    run(paired, transfer, primaries, metastases, five_models)
