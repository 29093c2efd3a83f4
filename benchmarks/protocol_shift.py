"""Measure how far another lab's protocol moves the stage model's answer for held-out kidney patients.

python benchmarks/protocol_shift.py

Each outside cohort's difference from TCGA is added to the patients. The model that is tested knows the biases of the
other cohorts only: first all of them, and then only those of other cancers.
"""

import sys
from pathlib import Path
from unittest.mock import patch

import anndata
import numpy as np
import pandas as pd
from common import COHORTS, row
from sklearn.metrics import roc_auc_score

import renalis as rn
from renalis._data import protocol_bias
from renalis._data.genes import annotation
from renalis._data.stages import early_or_late

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from build_protocol_bias import biases


def shifts(kipan, project, bias, known):
    """The change in mean p_late, and the AUROC before and after, over five folds."""
    late = early_or_late(kipan[kipan.obs["project"] == project], "ajcc_pathologic_stage").labels == "late"
    folds, rows = np.random.default_rng(0).permutation(len(late)) % 5, []
    for fold in range(5):
        held, truth = kipan[late.index[folds == fold]], late[folds == fold]
        with patch.object(protocol_bias, "_table", lambda: known):
            model = rn.models.StageClassifier(project=project).fit(kipan[~kipan.obs_names.isin(held.obs_names)])
        before, after = (
            model.predict(anndata.AnnData(held.X + shift, held.obs, held.var, held.uns))["p_late"]
            for shift in (0, bias)
        )
        rows.append([(after - before).mean(), roc_auc_score(truth, before), roc_auc_score(truth, after)])
    return np.mean(rows, axis=0)


if __name__ == "__main__":
    kipan, bundled = rn.datasets.kipan(), protocol_bias._table()
    table = biases(COHORTS.parent).reindex(annotation(kipan.var_names)["entrez"]).fillna(0)
    row("Project", "Unseen", "Mean shift of p_late", "Largest", "Kidney cohorts", "AUROC", "Shifted")
    for project in ("TCGA-KIRC", "TCGA-KIRP"):
        for unseen, group_of in {"the cohort": str, "its cancer": lambda name: name.split("_")[0]}.items():
            found = {
                name: shifts(
                    kipan, project, bias.to_numpy(), bundled.loc[:, bundled.columns.map(group_of) != group_of(name)]
                )
                for name, bias in table.items()
            }
            change, before, after = pd.DataFrame(found).abs().to_numpy()
            kidney = change[table.columns.str.startswith("kidney")].round(3).tolist()
            row(project, unseen, change.mean(), change.max(), kidney, before.mean(), after.mean())
