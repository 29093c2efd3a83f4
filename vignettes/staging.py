# %% [markdown]
# # Staging papillary kidney cancer, step by step
#
# The staging paper's analysis on the 274 bundled TCGA-KIRP tumours. Run it with
# `python vignettes/staging.py [FOLDER]`, or cell by cell in an editor. Figures go to `vignettes/output`.
#
# The paper had 57,035 genes in FPKM and 32 normals. This cohort has 2,284 genes and no normals, so the
# gene lists cannot be the paper's.
"""The staging paper on the bundled cohort."""

# %%
import sys
from pathlib import Path

import matplotlib.pyplot as plt

import renalis as rn

output = Path(sys.argv[1] if len(sys.argv) == 2 else "vignettes/output")
output.mkdir(parents=True, exist_ok=True)


def save(name):
    plt.savefig(output / f"staging-{name}.png", dpi=110)
    plt.close()


# %% [markdown]
# ## Set a fifth of the patients aside
#
# Everything up to Table 5 sees the training patients only.

# %%
cohort = rn.datasets.kipan("TCGA-KIRP")
rn.pp.log2(cohort)
rn.pp.stage_labels(cohort)
rn.pp.split(cohort, "stage_group")
training, validation = (cohort[cohort.obs["split"] == side].copy() for side in ("train", "validation"))
print(cohort.obs.groupby(["stage_number", "split"], observed=True).size().unstack())

# %% [markdown]
# ## From all genes to a panel (Table 3, Figure 1)

# %%
rn.pp.filter_low_expression(training)
rn.tl.stage_panel(training, mask_var="expressed")
print(training.uns["stage_panel"]["counts"])

_, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for ax, genes in zip(axes, ["expressed", "stage_genes", "stage_panel"], strict=True):
    rn.tl.mds(training, mask_var=genes)
    rn.pl.mds(training, "stage_number", ax=ax)
save("mds")
rn.pl.intervals(training, training.var_names[training.var["stage_panel"]])
save("intervals")
rn.pl.lasso_frequency(training)
save("lasso")

# %% [markdown]
# ## Five classifiers on that panel (Table 5)
#
# `training_accuracy` runs high, because the panel was chosen on those patients. The other columns are
# from the 50 validation patients, too few to rank the classifiers.

# %%
rn.tl.compare_classifiers(training, validation)
print(training.uns["classifiers"]["table"].round(3).to_string())

# %% [markdown]
# ## Would other patients give the same panel? (section 3.2)
#
# The paper found over 90% of its genes again in each of five sets.

# %%
rn.tl.panel_overlap(training, cohort=cohort)
print(training.uns["panel_overlap"]["table"].round(2))
rn.pl.panel_overlap(training)
save("overlap")

# %% [markdown]
# ## The same steps as one model, and a patient's dendrogram (Figure 3)

# %%
model = rn.models.StageClassifier(method="paper").fit(training)
rn.tl.annotate(validation, model)
print(validation.obs.groupby(["stage_number", "renalis_substage"], observed=False).size().unstack())
(tree,) = model.dendrograms(validation[:1]).values()
rn.pl.dendrogram(tree)
save("dendrogram")

# %% [markdown]
# ## Patients with no pathological stage (section 3.5)
#
# The paper compared these calls with the clinical stage. The bundled table has none, so the tumour's
# T category stands in: T3 and T4 mean a late stage.

# %%
rn.tl.stage_unstaged(cohort, model)
calls = cohort.uns["unstaged"]["predictions"].join(cohort.obs["ajcc_pathologic_t"].str[:2], on="sample")
print(calls.groupby(["ajcc_pathologic_t", "prediction"], observed=False).size().unstack(fill_value=0))
