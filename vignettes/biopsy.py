# %% [markdown]
# # A biopsy's profile
#
# `rn.profile` says what a sample is and, for a primary kidney tumour, how advanced it is and what the outlook is. It
# needs no training and no other sample. This follows one tumour from its file to its report, and then a mixed batch.
#
# **The samples here are TCGA patients of the bundled cohort, which the ready kidney models learned from.** The origin
# model learned from TCGA too. So these answers look better than those of a new patient would. The last section asks
# again with kidney models that left these patients out, and [Ready models](../ready-models.md) has the held-out
# accuracy.
#
# ## Read the file
#
# One column of values will do, under Ensembl ids, Entrez ids or symbols. The bundled cohort's first clear cell
# renal cell carcinoma (RCC) stands in for yours.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import renalis as rn

cohort = rn.datasets.kipan()
values = 2 ** cohort.to_df()
clear_cell = cohort.obs.query("project == 'TCGA-KIRC'").index[0]
values.loc[clear_cell].rename("biopsy").rename_axis("gene").round(1).to_csv("biopsy.tsv", sep="\t")
print(*Path("biopsy.tsv").read_text().splitlines()[:4], sep="\n")

biopsy = rn.io.read("biopsy.tsv", unit="normalized_counts")

# %% [markdown]
# ## Profile it
#
# The origin comes first. If it is a kidney cancer, that subtype's stage model and the survival model are asked next.
# Each answer has its own status: `ok`, or `uncertain` with the reason. A sample that is `unlike_training` or has
# `low_coverage` gets no call.

# %%
print(rn.profile(biopsy).iloc[0].dropna().to_string())

# %% [markdown]
# ## Add what the clinic knows
#
# The outlook above is from genes alone. Given the pathological stage and the age in years, the survival model uses all
# three. With files, pass the table as `clinical=` to `rn.io.read`.

# %%
clinical = ["ajcc_pathologic_stage", "age"]
informed = biopsy.copy()
informed.obs[clinical] = cohort.obs.loc[[clear_cell], clinical].set_axis(biopsy.obs_names)
print(informed.obs[clinical])
print(rn.profile(informed).filter(regex="^risk_group|^survival_(.y|basis)").to_string(index=False))

survival = rn.models.load("kidney-survival")
rn.pl.survival_curves(survival.predict(informed), survival)
plt.show()

# %% [markdown]
# ## The genes behind each answer
#
# Each ready model can be opened by its name. These are the genes that weigh most in this sample's calls. They are
# associations in the model, not causes.

# %%
_, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for name, ax in zip(["pan-cancer-origin", "kirc-stage", "kidney-survival"], axes, strict=True):
    genes = rn.models.load(name).explain(biopsy)
    rn.pl.gene_contributions(genes, ax=ax).set_title(f"{name}: {genes['class'][0]}")
plt.show()

# %% [markdown]
# ## A mixed batch, and its report
#
# Here are a tumour of each kidney subtype, a library that failed, simulated by drawing very few reads, and a sample in
# which most genes were not measured. An answer that does not apply is empty, and has its reason.

# %%
chosen = [clear_cell, *cohort.obs.query("project != 'TCGA-KIRC'").drop_duplicates("project").index]
table = values.loc[chosen].copy()
table.loc["failed"] = np.random.default_rng(0).poisson(table.iloc[0] / table.iloc[0].sum() * 1000)
table.loc["few genes"] = table.iloc[0, :200]
table.T.to_csv("batch.csv")

profile = rn.report.profile(rn.io.read("batch.csv", unit="normalized_counts"), "profile").set_index("sample")
print(profile[["library", "origin_name", "origin_status", "stage", "stage_status", "risk_group", "survival_5y"]])
print(profile[["origin_reason", "stage_reason"]].stack().dropna().to_string())

# %% [markdown]
# `rn.report.profile` also wrote the table, the genes behind each answer and [this report](biopsy/report.html). From a
# shell, the same files come from `renalis profile batch.csv --unit normalized_counts -o profile`.
#
# ## With models that never saw these patients
#
# `models=` names a folder whose files take the place of the ready models. `rn.build_models` fills one from the GDC.
# Here the ready models' recipes are trained again without the three patients, whose known stage and outcome stand
# beside the answers. The origin model is still the ready one, which may know them. Three patients show the steps; they
# measure nothing.

# %%
Path("models").mkdir()
for name in ("kirc-stage", "kirp-stage", "kidney-survival"):
    rn.models.load(name).fit(cohort[~cohort.obs_names.isin(chosen)]).save(f"models/{name}.renalis")

held_out = rn.profile(cohort[chosen], models="models").set_index("sample")
known = cohort.obs[["ajcc_pathologic_stage", "vital_status", "survival_days"]]
print(held_out[["stage", "p_late", "risk_group", "survival_5y"]].join(known))
