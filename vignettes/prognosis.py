# %% [markdown]
# # Prognosis with COST-HDL
#
# COST-HDL (cost-sensitive hybrid deep learning) compresses a tumour's genes into deep features with an autoencoder,
# and trains a classifier on them at the same time, with a loss that favours the rare class. This reruns the paper on
# the bundled kidney tumours, which have only some of the genes and no normals.
# `python vignettes/run.py --gdc prognosis` runs it on the paper's cohort. The numbers of tables and figures are the
# paper's:
#
# > Shon HS, Batbaatar E, Kim KO, Cha EJ, Kim K-A. Classification of Kidney Cancer Data Using Cost-Sensitive Hybrid Deep
# > Learning Approach. *Symmetry* 2020, 12(1):154. [doi:10.3390/sym12010154](https://doi.org/10.3390/sym12010154)
#
# The default solver trains on principal components, which is quick. `CostHDL(method="paper")` is the paper's own
# schedule. To predict the time to death, see the [survival signature](survival.md).

# %%
import os

import matplotlib.pyplot as plt
import pandas as pd

import renalis as rn

FROM_GDC = "RENALIS_VIGNETTE_GDC" in os.environ
PROJECTS = ["TCGA-KIRC", "TCGA-KIRP", "TCGA-KICH", "TARGET-WT"]
cohort = rn.io.fetch_tcga(PROJECTS, unit="fpkm") if FROM_GDC else rn.datasets.kipan()
rn.pp.split(cohort, "vital_status")
training, validation = (cohort[cohort.obs["split"] == side].copy() for side in ("train", "validation"))
print(f"{training.n_obs} training and {validation.n_obs} validation samples x {cohort.n_vars} genes")

# %% [markdown]
# ## Train, and watch the losses (Figure 9)
#
# The focal loss would fall to zero, as the network can learn every training patient by heart. The loss on patients
# held out inside the fit says when to stop. Beside it are the top contributing genes for death.

# %%
model = rn.models.CostHDL().fit(training, "vital_status")
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
rn.pl.loss_curves(model, ax=left)
rn.pl.gene_contributions(model.class_genes(12).query("`class` == 'Dead'"), ax=right)
plt.show()

# %% [markdown]
# ## Deep features beside PCA and LASSO (Figure 5)
#
# These are validation patients. On training patients any supervised features look well separated.

# %%
rn.tl.feature_maps(validation, model, training=training)
_, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for ax, features in zip(axes, ["deep", "pca", "lasso"], strict=True):
    rn.pl.feature_map(validation, features, ax=ax)
plt.show()

# %% [markdown]
# ## The losses and the 20 baselines (Tables 5 to 9)
#
# One call runs each of the paper's tasks that the cohort has. The bundled cohort has no normals, so no sample type;
# and its genes were chosen by subtype, which would flatter a model of diagnosis. So here it is asked for two.

# %%
rn.tl.compare_prognosis(cohort, model, None if FROM_GDC else ["ajcc_pathologic_stage", "vital_status"], folds=3)
tables = cohort.uns["compare_prognosis"]
print(tables["losses"].to_string(index=False))
print(tables["classifiers"].set_index(["classifier", "features", "sampling", "label"])["f1"].unstack())

# %% [markdown]
# ## Beside the paper
#
# Macro F1. The paper's figures are from one split of its files, in which a patient's tumour and normal probably fell
# on both sides and the normals kept their patient's labels. Ours are means over patient-wise folds of tumours alone.
# Its kernel SVM only ever gave the majority class; ours has its inputs scaled.

# %%
paper = {"sample_type": 1.0, "icd_10_code": 0.965, "ajcc_pathologic_stage": 0.467, "vital_status": 0.693}
scores = tables["classifiers"].astype({"label": str})
own = scores["classifier"] == "COST-HDL"
ours = {"here": scores[own].set_index("label")["f1"], "best baseline here": scores[~own].groupby("label")["f1"].max()}
print(pd.DataFrame({"the paper": paper, **ours}).dropna(subset="here"))

# %% [markdown]
# ## Does it mean anything?
#
# Alive or dead depends on how long a patient was followed, and a pooled cohort lets a model score by recognising the
# subtype. So ask for death within three years, look within each project, and compare with the stage alone.

# %%
rn.pp.horizon_label(cohort, 3)
rn.tl.evaluate(cohort, rn.models.CostHDL(), "death_within_3_years", repeats=1)
result = cohort.uns["evaluate"]
print(result["comparison"][["auroc", "auroc_lower", "auroc_upper", "macro_f1"]])
print(result["survival"]["table"].drop(columns=["c_index_lower", "c_index_upper"]))
_, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for ax, project in zip(axes, [None, "TCGA-KIRC", "TCGA-KIRP"], strict=True):
    rn.pl.survival(cohort, project=project, ax=ax)
plt.show()
