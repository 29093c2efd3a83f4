# %% [markdown]
# # renalis in a scanpy workflow
#
# renalis reads and writes AnnData, so it takes three lines of a workflow: train, annotate, plot. The data are the
# bundled kidney tumours. A model sees half of the patients, and the plots show the other half.

# %%
import matplotlib.pyplot as plt
import scanpy as sc

import renalis as rn

cohort = rn.datasets.kipan()
rn.pp.split(cohort, "vital_status", validation_share=0.5)
training, adata = (cohort[cohort.obs["split"] == side].copy() for side in ("train", "validation"))

# %% [markdown]
# ## The usual map, coloured by renalis's calls
#
# `annotate` writes each column of a prediction to `obs`. Principal components show the three subtypes; the stage is a
# gradient within them.

# %%
rn.tl.annotate(adata, rn.models.StageClassifier().fit(training), key_added="stage")
sc.pp.pca(adata)
_, axes = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
for ax, column in zip(axes, ["project", "stage_p_late", "stage_status"], strict=True):
    sc.pl.pca(adata, color=column, ax=ax, show=False)
plt.show()

# %% [markdown]
# ## UMAP of the deep features
#
# A `CostHDL` also writes its deep features to `obsm`. They were trained to rebuild the genes and to tell who died,
# so risk runs along this map.

# %%
model = rn.models.CostHDL().fit(training, "vital_status")
rn.tl.annotate(adata, model)
sc.pp.neighbors(adata, use_rep="X_renalis")
sc.tl.umap(adata)
_, axes = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
for ax, column in zip(axes, ["project", "renalis_p_Dead", "vital_status"], strict=True):
    sc.pl.umap(adata, color=column, ax=ax, show=False)
plt.show()

# %% [markdown]
# ## The genes behind each class, in scanpy's own plot
#
# renalis works from unscaled values, so keep them in a layer if you run `sc.pp.scale`, and pass `layer=` and `unit=`.

# %%
genes = model.class_genes(6).groupby("class")["gene"].agg(list).to_dict()
called = adata[adata.obs["renalis_prediction"].notna()].copy()  # a sample unlike the training ones has no call
sc.pl.matrixplot(called, genes, groupby=["project", "renalis_prediction"], standard_scale="var", show=False)
plt.show()
