# %% [markdown]
# # A prognostic signature, from discovery to a 20-gene panel
#
# This finds a signature in the bundled clear cell kidney cancers, asks whether it adds to stage and age, validates it
# on the papillary cancers, which it never saw, and cuts it to a panel. The bundled cohort has only some of the genes.
# `python vignettes/run.py --gdc survival` runs it on all genes. [Survival](../survival.md) explains the method and
# each column.

# %%
import os

import matplotlib.pyplot as plt

import renalis as rn

FROM_GDC = "RENALIS_VIGNETTE_GDC" in os.environ
if FROM_GDC:
    discovery, validation = (rn.io.fetch_tcga([project]) for project in ("TCGA-KIRC", "TCGA-KIRP"))
else:
    discovery, validation = (rn.datasets.kipan(project) for project in ("TCGA-KIRC", "TCGA-KIRP"))
clinical = ["stage"] if FROM_GDC else ["stage", "age"]
recipe = rn.models.SurvivalModel(covariates=clinical)
FIGURES = ["c_index", "c_index_lower", "c_index_upper", "uno_c", "auc_3y", "brier_3y"]
RATIOS = ["term", "model", "hazard_ratio", "lower", "upper", "p", "p_proportional"]

# %% [markdown]
# ## Does it add to the stage?
#
# Each fold refits everything without its patients. So the hazard ratio of the gene score is that of patients who had
# no part in it, which a signature tested on the patients that chose it cannot claim. The row to beat is
# `covariates only`.

# %%
rn.tl.evaluate(discovery, recipe)
result = discovery.uns["evaluate"]
print(result["comparison"][FIGURES])
print(result["hazard_ratios"][RATIOS].to_string(index=False))
_, (left, right) = plt.subplots(1, 2, figsize=(12, 4.4), layout="constrained")
rn.pl.survival(discovery, ax=left)
rn.pl.hazard_ratios(discovery, ax=right)
plt.show()

# %% [markdown]
# ## Does it hold in another cohort?
#
# The model is trained on all clear cell patients, and scored as it is. This is a hard test, as papillary cancer is
# another disease. Look at the order of the patients and at the calibration apart: a signature can rank patients well
# and still give the wrong probabilities where the baseline hazard differs. Do not count on the status to
# notice a related cancer.

# %%
model = recipe.fit(discovery)
rn.tl.evaluate(validation, model, refit=False)
result = validation.uns["evaluate"]
print(result["comparison"][FIGURES])
print(result["hazard_ratios"][RATIOS].to_string(index=False))
print({status: f"{fraction:.0%}" for status, fraction in result["status"].items()})
_, axes = plt.subplots(1, 3, figsize=(13, 4.4), layout="constrained")
for plot, ax in zip((rn.pl.survival, rn.pl.auc_over_time, rn.pl.calibration), axes, strict=True):
    plot(validation, ax=ax)
plt.show()

# %% [markdown]
# ## How few genes will do?
#
# The panel is chosen anew in each fold, at several sizes. `loss` is the C-index that it gives up to all genes.

# %%
small = rn.models.SurvivalModel(covariates=clinical, n_genes=20)
rn.tl.evaluate(discovery, small, repeats=1, key_added="panel")
print(discovery.uns["panel"]["panel_sizes"].to_string(index=False))
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
rn.pl.panel_sizes(discovery, key="panel", ax=left)
rn.pl.gene_stability(discovery, key="panel", ax=right)
plt.show()

# %% [markdown]
# ## The panel, and one patient
#
# The table is the whole formula. The panel reads its 20 genes and 10 reference genes, and nothing else. Here it is
# trained without the first three patients, and then predicts them from those 30 genes.

# %%
tumours = discovery[discovery.obs["sample_type"] == "Primary Tumor"]
small.fit(tumours[3:])
print(small.coefficients().to_string(index=False))
table = small.predict(tumours[:3, small.genes_.index])
print(table.drop(columns=["model", "reason", "stratum", "gene_score"]).to_string(index=False))
rn.pl.survival_curves(table.dropna(subset="risk_group")[:1], small)
plt.show()
