# %% [markdown]
# # Staging papillary kidney cancer, step by step
#
# Can a tumour's expression tell whether it has spread beyond the kidney? The staging paper narrows all genes to a
# panel, trains a network on it, and finds the sub-stage by clustering. This reruns it on the bundled papillary renal
# cell carcinomas (TCGA-KIRP), which have only some of the genes and no normals.
# `python vignettes/run.py --gdc staging` runs it on the paper's cohort. The numbers of tables, figures and sections are
# the paper's:
#
# > Lee S, Jung J, Park I, Park K, Kim D-S. A deep learning and similarity-based hierarchical clustering approach for
# > pathological stage prediction of papillary renal cell carcinoma. *Computational and Structural Biotechnology
# > Journal* 2020, 18:2639-2646.

# %%
import os

import matplotlib.pyplot as plt
import pandas as pd

import renalis as rn

FROM_GDC = "RENALIS_VIGNETTE_GDC" in os.environ
cohort = rn.io.fetch_tcga("TCGA-KIRP", unit="fpkm") if FROM_GDC else rn.datasets.kipan("TCGA-KIRP")
print(f"{cohort.n_obs} samples x {cohort.n_vars} genes")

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
#
# Wilcoxon tests and their confidence intervals keep the genes that differ between early (I, II) and late (III, IV)
# tumours. Of those, the panel has the ones that a lasso selects again and again. The maps show the patients on the
# genes of each step.

# %%
rn.pp.filter_low_expression(training)
rn.tl.stage_panel(training, mask_var="expressed")
print(training.uns["stage_panel"]["counts"])

_, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for ax, genes in zip(axes, ["expressed", "stage_genes", "stage_panel"], strict=True):
    rn.tl.mds(training, mask_var=genes)
    rn.pl.mds(training, "stage_number", ax=ax)
plt.show()

# %% [markdown]
# Each gene of the panel has its interval in early and late tumours, and the fraction of lasso fits that chose it.

# %%
rn.pl.intervals(training, training.var_names[training.var["stage_panel"]])
plt.show()
rn.pl.lasso_frequency(training)
plt.show()

# %% [markdown]
# ## Five classifiers on that panel (Table 5)
#
# `training_accuracy` runs high, because the panel was chosen on those patients. The other columns are
# from the validation patients, too few to rank the classifiers.

# %%
rn.tl.compare_classifiers(training, validation)
print(training.uns["compare_classifiers"]["table"].drop(columns="settings").T.round(2))

# %% [markdown]
# ## Would other patients give the same panel? (section 3.2)
#
# The paper found over 90% of its genes again in each of five sets.

# %%
rn.tl.panel_overlap(training, cohort=cohort)
print(training.uns["panel_overlap"]["table"].round(2))
rn.pl.panel_overlap(training)
plt.show()

# %% [markdown]
# ## The same steps as one model, and a patient's dendrogram (Figure 3)
#
# The network calls early or late. The patient is then clustered with the most similar training patients of that stage
# group, and takes the stage of the nearest. The table sets the true stage against that call.

# %%
model = rn.models.StageClassifier(method="paper").fit(training)
rn.tl.annotate(validation, model)
print(validation.obs.groupby(["stage_number", "renalis_substage"], observed=False).size().unstack())
(tree,) = model.dendrograms(validation[:1]).values()
rn.pl.dendrogram(tree)
plt.show()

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
# So few validation patients give wide intervals, so no row here is shown to beat another; [Accuracy](../accuracy.md)
# compares the recipes over many folds. And the bundled genes are few, and were chosen for telling subtypes apart.

# %%
figures = {"the paper": {"auroc": 0.933}}
for name, trained in {"its recipe here": model, "the default": rn.models.StageClassifier().fit(training)}.items():
    rn.tl.evaluate(validation, trained, "ajcc_pathologic_stage", refit=False)
    figures[name] = validation.uns["evaluate"]["comparison"].loc["model", ["auroc", "auroc_lower", "auroc_upper"]]
print(pd.DataFrame(figures).T)
