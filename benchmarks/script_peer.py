"""The script that a user would write without renalis: one model on log values, with no calibration or checks.

python script_peer.py train|predict|evaluate DATA TASK MODEL
"""

import pickle
import sys
from pathlib import Path

import anndata
import numpy as np

LABELS = {"stage": "ajcc_pathologic_stage", "prognosis": "vital_status", "origin": "project"}


def log_cpm(adata):
    x = np.asarray(adata.X, np.float32)
    return np.log2(1e6 * x / x.sum(axis=1, keepdims=True) + 1)


def untrained(task):
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    linear = LogisticRegressionCV(Cs=5, scoring="neg_log_loss", l1_ratios=[0], use_legacy_attributes=False)
    network = MLPClassifier((1000, 500, 100, 100), early_stopping=True, random_state=0)
    return make_pipeline(StandardScaler(), network if task == "prognosis" else linear)


def main(job, data, task, model):
    adata = anndata.read_h5ad(data)
    if job == "predict":
        pickle.loads(Path(model).read_bytes()).predict_proba(log_cpm(adata))
        return
    adata = adata[(adata.obs["sample_type"] == "Primary Tumor") & adata.obs[LABELS[task]].notna()]
    labels = adata.obs[LABELS[task]].astype(str)
    x, y = log_cpm(adata), labels.str.contains("III|IV") if task == "stage" else labels
    if job == "evaluate":
        from sklearn.model_selection import cross_val_score

        cross_val_score(untrained(task), x, y, cv=5)
    else:
        # For the prediction's timing: its cost does not depend on how well the model was trained.
        rows = y.reset_index(drop=True).groupby(y.to_numpy()).head(10).index if job == "rough" else slice(None)
        estimator = untrained(task)
        estimator.set_params(**{f"{estimator.steps[1][0]}__max_iter": 1} if job == "rough" else {})
        Path(model).write_bytes(pickle.dumps(estimator.fit(x[rows], y.to_numpy()[rows])))


if __name__ == "__main__":
    main(*sys.argv[1:])
