"""Measure COST-HDL on real patients.

python benchmarks/prognosis_accuracy.py [kidney] [lung] [tables] [solvers]
"""

import time

from common import pooled, report, run

import renalis as rn


def kidney():
    adata = rn.datasets.kipan()
    rn.pp.horizon_label(adata, 3)
    for label in ("ajcc_pathologic_stage", "vital_status", "death_within_3_years"):
        rn.tl.evaluate(adata, rn.models.CostHDL(), label)
        report(label, adata)
        result = adata.uns["evaluate"]
        print(result["groups"][["group", "predictor", "auroc", "macro_f1"]].round(3).to_string())
        print(result["survival"]["table"].round(4).to_string())


def lung():
    adata = pooled("luad", "lusc")
    for label in ("sample_type", "project"):
        rn.tl.evaluate(adata, rn.models.CostHDL(), label, repeats=1)
        report(label, adata)


def tables():
    adata = rn.datasets.kipan()
    rn.tl.compare_prognosis(adata, rn.models.CostHDL(), ["ajcc_pathologic_stage", "vital_status"])
    result = adata.uns["compare_prognosis"]
    print(result["losses"].round(3).to_string())
    print(result["classifiers"].sort_values(["label", "f1"]).round(3).to_string())


def solvers():
    """Both solvers on the same folds, at a size where the paper's 2,000 epochs finish."""
    adata = rn.datasets.kipan("TCGA-KIRC")[:, ::4].copy()
    for model in (rn.models.CostHDL(), rn.models.CostHDL(solver="full")):
        start = time.perf_counter()
        rn.tl.evaluate(adata, model, "vital_status", folds=3, repeats=1, baselines=False)
        report(f"{model.method}, {time.perf_counter() - start:.0f} s", adata)


if __name__ == "__main__":
    run(kidney, lung, tables, solvers)
