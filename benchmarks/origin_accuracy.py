"""Measure the origin methods within TCGA. other_labs.py measures them on other labs' samples.

python benchmarks/origin_accuracy.py [paired] [primaries] [five_models]
"""

from common import FIVE, PRIMARY, cohort, part, pooled, report, run

import renalis as rn


def cross_validate(adata):
    for method in rn.models.OriginClassifier.methods:
        rn.tl.evaluate(adata, rn.models.OriginClassifier(method=method), repeats=1, baselines=method == "ranks")
        report(method, adata)


def paired():
    cross_validate(part(cohort("paired_five"), kind=PRIMARY))


def primaries():
    cross_validate(part(pooled(*FIVE), "LUAD", "LUSC", "LIHC", "PAAD", "SKCM", kind=PRIMARY))


def five_models():
    adata = cohort("paired_five")
    rn.tl.compare_origin(adata, repeats=3)
    print(adata.uns["compare_origin"]["table"].round(4).to_string())


if __name__ == "__main__":
    run(paired, primaries, five_models)
