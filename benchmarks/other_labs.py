"""Measure the origin models and the tissue check on other labs' samples, and on TCGA patients that did not train.

python benchmarks/other_labs.py [gene_panels] [mixtures] [degraded] [tissue_check] [own_models] [left_out]

The ready origin model's main figures are on its card, which scripts/build_cards.py measures.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from common import COHORTS, FIVE, NORMAL, cohort, pooled, row, run

import renalis as rn
from renalis._core.origin.training import Effort, fit

sys.path.append(str(Path(__file__).parents[1] / "scripts/origin"))
from build import packaged
from card import outside_calls, scored
from training_data import assemble

ORIGIN = rn.models.load("pan-cancer-origin")
OUTSIDE = sorted((COHORTS.parent / "other_labs").glob("*.h5ad"))
# Four unrelated cancers at a time, so that each keeps its nearest relatives in training.
LEFT_OUT = [
    "LUAD KIRC GBM LAML", "LUSC COAD UVM PRAD", "SKCM KIRP OV THCA", "PAAD KICH CESC LGG",
    "BLCA LIHC UCS THYM", "BRCA CHOL HNSC PCPG", "UCEC STAD ACC DLBC", "ESCA MESO SARC TGCT",
]  # fmt: skip


def figures(name, calls):
    ok = calls[calls["ok"]]
    row(name, len(calls), *calls[["first", "ok", "refused"]].mean(), float(ok["first"].mean()))


def header():
    row("", "Samples", "Right", "ok", "Refused", "Right if ok")


def gene_panels():
    header()
    panel = anndata.read_h5ad(COHORTS.parent / "origin/tcga_all_types_panel.h5ad")
    for name, adata in {"kipan": rn.datasets.kipan(), "immune panel": panel}.items():
        figures(name, scored(ORIGIN, adata[~ORIGIN.provenance_.trained_on(adata)].copy()))


def mixtures():
    """Outside tumours with a normal of their own cohort, by fraction of the reads."""
    rng = np.random.default_rng(0)
    cohorts = [adata for adata in map(anndata.read_h5ad, OUTSIDE) if (adata.obs["sample_type"] == NORMAL).any()]
    for adata in cohorts:
        rn.pp.convert_unit(adata, "tpm")
    row("Normal tissue", "Samples", "Right", "Called normal", "Normal and ok", "Median host fraction")
    for fraction in (0.0, 0.5, 0.7, 0.9):
        parts = []
        for adata in cohorts:
            normal = (adata.obs["sample_type"] == NORMAL).to_numpy()
            mixed = adata[~normal].copy()
            mixed.X = (1 - fraction) * mixed.X + fraction * adata.X[rng.choice(np.flatnonzero(normal), mixed.n_obs)]
            parts.append(scored(ORIGIN, mixed))
        calls = pd.concat(parts)
        normal = calls["prediction"].str.startswith("normal")
        found = calls["host_fraction"][~normal].fillna(0).median()
        row(fraction, len(calls), calls["first"].mean(), normal.mean(), (normal & calls["ok"]).mean(), found)


def degraded():
    """The outside tumours with fewer of their genes, or of their reads."""
    header()
    rng, cohorts = (
        np.random.default_rng(0),
        [adata[adata.obs["sample_type"] != NORMAL] for adata in map(anndata.read_h5ad, OUTSIDE)],
    )
    for fraction in (0.5, 0.25, 0.1):
        parts = [scored(ORIGIN, adata[:, rng.random(adata.n_vars) < fraction].copy()) for adata in cohorts]
        figures(f"{fraction:.0%} of the genes", pd.concat(parts))
    cohorts = [rn.pp.convert_unit(adata.copy(), "cpm", copy=True) for adata in cohorts]
    for reads in (1e6, 1e5, 3e4):
        drawn = [rng.poisson(np.nan_to_num(adata.X) * reads / 1e6) for adata in cohorts]
        thin = [
            anndata.AnnData(x, one.obs, one.var[[]], {"unit": "counts"}) for x, one in zip(drawn, cohorts, strict=True)
        ]
        figures(f"{reads:,.0f} reads", pd.concat([scored(ORIGIN, adata) for adata in thin]))


def tissue_check():
    """Which samples get a call: other labs' from the ready models, and TCGA's from folds without them."""

    def answered(model, adata, source):
        kind = adata.obs["project"].astype(str).where(lambda name: name.str.contains("-KI"), "other cancers")
        kind = kind.mask(adata.obs["sample_type"] == NORMAL, "normals").to_numpy()
        status = model.predict(adata)["status"]
        return pd.DataFrame(
            {"source": source, "kind": kind, "call": status.isin(["ok", "uncertain"]), "ok": status == "ok"}
        )

    kipan = rn.datasets.kipan()
    folds = np.arange(kipan.n_obs) % 5
    for name in ("kirc-stage", "kirp-stage", "kidney-survival"):
        ready = rn.models.load(name)
        parts = [answered(ready, adata, "outside") for adata in map(anndata.read_h5ad, OUTSIDE)]
        parts += [answered(replace(ready).fit(kipan[folds != at]), kipan[folds == at], "TCGA") for at in range(5)]
        for key, own in pd.concat(parts).groupby(["source", "kind"]):
            row(name, *key, f"{own['call'].sum()} of {len(own)} get a call", f"{own['ok'].sum()} ok")


def own_models():
    """As a user would train them on TCGA cohorts."""
    header()
    for name, adata in {"five cohorts": pooled(*FIVE), "paired_five": cohort("paired_five")}.items():
        for method in rn.models.OriginClassifier.methods:
            start = time.process_time()
            model = rn.models.OriginClassifier(method=method).fit(adata)
            seconds, calls = time.process_time() - start, outside_calls(model).query("not normal")
            known = ~calls["classes"].map(set(model.classes_).isdisjoint)
            figures(f"{name}, {method}, {seconds:.1f} CPU s", calls[known])
            figures("  of which lung", calls[known & calls["cohort"].str.startswith("lung")])
            figures("  cancers that it never saw", calls[~known])
            figures("  of which colorectal", calls[calls["cohort"].str.startswith("colorectal")])


def left_out():
    """The ready recipe without some cancers, with the shipped limits. This takes a quarter of an hour."""
    training, tables = assemble(), []
    panel = anndata.read_h5ad(COHORTS.parent / "origin/tcga_thirty_types.h5ad")
    for codes in LEFT_OUT:
        names = {f"TCGA-{code}" for code in codes.split()}
        kept = np.flatnonzero(~training.rows["label"].isin(names))
        network, columns = fit(training.cohort, kept, Effort(), np.random.default_rng(0))
        no_scores = np.full((len(training.rows), len(training.classes)), np.nan)
        model = packaged(training, replace(network, limits=ORIGIN.learner_.limits), columns, no_scores)
        calls = pd.concat([outside_calls(model).assign(source="outside"), scored(model, panel).assign(source="TCGA")])
        tables.append(calls[calls["classes"].map(names.issuperset)])
    for source, calls in pd.concat(tables).groupby("source"):
        row(source, len(calls), "not ok", 1 - calls["ok"].mean())
        print((1 - calls.groupby("truth")["ok"].mean()).round(2).to_dict())


if __name__ == "__main__":
    run(gene_panels, mixtures, degraded, tissue_check, own_models, left_out)
