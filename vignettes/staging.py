# %% [markdown]
# # Staging papillary kidney cancer, step by step
#
# Can a tumour's expression tell whether it has spread beyond the kidney? The staging paper narrows 57,035 genes to a
# panel, trains a network on it, and finds the sub-stage by clustering. This reruns it on the 274 bundled TCGA-KIRP
# tumours, which have 2,284 genes and no normals. `python vignettes/run.py --gdc staging` runs it on the paper's cohort.

# %%
import pandas as pd
from common import FROM_GDC, panels, save

import renalis as rn

cohort = rn.io.fetch_tcga("TCGA-KIRP", unit="fpkm") if FROM_GDC else rn.datasets.kipan("TCGA-KIRP")

# %% [markdown]
# ## Set a fifth of the patients aside
#
# Everything up to Table 5 sees the training patients only.

# %%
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

for ax, genes in zip(panels(3), ["expressed", "stage_genes", "stage_panel"], strict=True):
    rn.tl.mds(training, mask_var=genes)
    rn.pl.mds(training, "stage_number", ax=ax)
save("staging-mds")
rn.pl.intervals(training, training.var_names[training.var["stage_panel"]])
save("staging-intervals")
rn.pl.lasso_frequency(training)
save("staging-lasso")

# %% [markdown]
# ## Five classifiers on that panel (Table 5)
#
# `training_accuracy` runs high, because the panel was chosen on those patients. The other columns are
# from the validation patients, too few to rank the classifiers.

# %%
rn.tl.compare_classifiers(training, validation)
print(training.uns["compare_classifiers"]["table"].round(3).to_string())

# %% [markdown]
# ## Would other patients give the same panel? (section 3.2)
#
# The paper found over 90% of its genes again in each of five sets.

# %%
rn.tl.panel_overlap(training, cohort=cohort)
print(training.uns["panel_overlap"]["table"].round(2))
rn.pl.panel_overlap(training)
save("staging-overlap")

# %% [markdown]
# ## The same steps as one model, and a patient's dendrogram (Figure 3)

# %%
model = rn.models.StageClassifier(method="paper").fit(training)
rn.tl.annotate(validation, model)
print(validation.obs.groupby(["stage_number", "renalis_substage"], observed=False).size().unstack())
(tree,) = model.dendrograms(validation[:1]).values()
rn.pl.dendrogram(tree)
save("staging-dendrogram")

# %% [markdown]
# ## Patients with no pathological stage (section 3.5)
#
# The paper compared these calls with the clinical stage. The bundled table has none, so the tumour's
# T category stands in: T3 and T4 mean a late stage.

# %%
rn.tl.stage_unstaged(cohort, model)
calls = cohort.uns["stage_unstaged"]["predictions"].join(cohort.obs.filter(["ajcc_pathologic_t"]), on="sample")
known = "clinical_stage" if calls["clinical_stage"].notna().any() else "ajcc_pathologic_t"
print(calls.groupby([known, "prediction"], observed=True).size().unstack(fill_value=0))

# %% [markdown]
# ## Beside the paper
#
# The last row is the default stage classifier on the same split. The figures differ from the paper's for two reasons.
# Fifty patients give an AUROC only to within about 0.1, so no row here is shown to beat another; over many folds the
# two recipes average 0.80 and 0.86. And the bundled genes are few, and were chosen for telling subtypes apart.

# %%
figures = {"the paper": {"auroc": 0.933}}
for name, trained in {"its recipe here": model, "the default": rn.models.StageClassifier().fit(training)}.items():
    rn.tl.evaluate(validation, trained, "ajcc_pathologic_stage", refit=False)
    figures[name] = validation.uns["evaluate"]["comparison"].loc["model", ["auroc", "auroc_lower", "auroc_upper"]]
print(pd.DataFrame(figures).T)
