"""Measure how often real samples get the status unlike_training: true ones, and foreign ones.

python benchmarks/refusal.py [stagers] [origin]
"""

from common import FIVE, NORMAL, PRIMARY, cohort, gtex_kidneys, part, pooled, row, run, with_real_lengths

import renalis as rn


def flagged(model, name, adata):
    new = adata[~model.provenance_.trained_on(adata).to_numpy() | ("foreign" in name) | ("close" in name)]
    status = model.predict(new)["status"]
    row(name, f"{(status == 'unlike_training').mean():.3f} of {len(status)}")


def stagers():
    """The ready recipes without kidney_rsem's patients. stage_accuracy.py gives the rate in held-out folds."""
    kipan, rsem, others = rn.datasets.kipan(), cohort("kidney_rsem"), pooled(*FIVE)
    for project in ("KIRP", "KIRC"):
        model = rn.models.StageClassifier(project=f"TCGA-{project}").fit(
            kipan[~kipan.obs_names.isin(rsem.obs["patient"])]
        )
        own = part(rsem, project, kind=PRIMARY)
        tests = {
            "true, counts": own,
            "true, TPM": with_real_lengths(own, "tpm"),
            "foreign, other organs' tumours": others[others.obs["sample_type"] != NORMAL],
            "foreign, other organs' normals": part(others, kind=NORMAL),
            "foreign, normal kidney": part(rsem, kind=NORMAL),
            "foreign, GTEx kidney": gtex_kidneys(),
            **{f"close, {name}": part(kipan, name) for name in ("KIRP", "KIRC", "KICH") if name != project},
        }
        for name, adata in tests.items():
            flagged(model, f"{project}: {name}", adata)


def origin():
    """origin_accuracy.py gives the rates in held-out folds and from another pipeline."""
    others = pooled(*FIVE)
    model = rn.models.OriginClassifier().fit(cohort("paired_five"))
    for name in ("CHOL", "PAAD", "SKCM"):
        flagged(model, f"from paired_five: foreign, {name}", part(others, name, kind=PRIMARY))
    for name in ("CHOL", "PAAD", "SKCM", "LUSC"):
        model = rn.models.OriginClassifier().fit(others[~others.obs["project"].isin(["TCGA-CHOL", f"TCGA-{name}"])])
        flagged(model, f"from the five without CHOL or it: foreign, {name}", part(others, name, kind=PRIMARY))
        if name == "CHOL":
            flagged(model, "from the five: foreign, kidney tumours", part(cohort("kidney_rsem"), kind=PRIMARY))


if __name__ == "__main__":
    run(stagers, origin)
