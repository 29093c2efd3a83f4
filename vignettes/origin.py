# %% [markdown]
# # Tissue of origin with ReliefFk_RFw
#
# A metastasis keeps much of the expression of the tumour that it came from. The origin paper finds the genes that
# change in one cancer only, weighs them with ReliefFk, and grows a forest in which better trees count for more.
#
# The bundled cohort holds three kidney cancers and no normals, on genes that its source chose for telling those very
# cancers apart. It shows the steps, and flatters every figure. `python vignettes/run.py --gdc origin` runs them on the
# paper's six cancers. To call your own samples with no training, use the [ready model](biopsy.md). The paper is:
#
# > [An improved random forest algorithm for tracing the origin of metastatic renal cancer tissues][paper].
# > *Archives of Medical Science*.
#
# [paper]: https://www.archivesofmedicalscience.com/An-improved-random-forest-algorithm-for-tracing-the-origin-of-metastatic-renal-cancer,168973,0,2.html

# %%
import os

import matplotlib.pyplot as plt
import pandas as pd

import renalis as rn

FROM_GDC = "RENALIS_VIGNETTE_GDC" in os.environ
PROJECTS = [f"TCGA-{name}" for name in ("KIRC", "KIRP", "LUAD", "LUSC", "LIHC", "PAAD")]
cohort = rn.io.fetch_tcga(PROJECTS, unit="fpkm") if FROM_GDC else rn.datasets.kipan()
rn.pp.log2(cohort)
rn.pp.split(cohort, "project")
training, validation = (cohort[cohort.obs["split"] == side].copy() for side in ("train", "validation"))

# %% [markdown]
# ## From all genes to a panel (Figure 5)
#
# Each cancer is tested against its normals or, where it has none, against the other cancers. The table counts each
# cancer's differentially expressed genes (DEGs), those specific to it, the strongest of these, and those in the panel.

# %%
rn.tl.origin_panel(training)
print(training.uns["origin_panel"]["counts"])
_, (left, middle, right) = plt.subplots(1, 3, figsize=(14, 4.6), layout="constrained")
rn.pl.volcano(training, "TCGA-KIRP", ax=left)
rn.pl.deg_overlap(training, n_sets=14, ax=middle)
rn.pl.relief_weights(training, n_genes=20, ax=right)
plt.show()

# %% [markdown]
# ## Five classifiers, beside the paper
#
# Here the genes are chosen anew in every fold. The paper does not say that it did so, and its accuracy looks like the
# mean of each class against the rest, which runs well above the plain fraction of right calls. Both are shown.

# %%
rn.tl.compare_origin(cohort)
paper = pd.DataFrame(
    {"paper_accuracy": [0.9865, 0.9879, 0.9857, 0.9953], "paper_f1": [0.9630, 0.9650, 0.9664, 0.9911]},
    index=["SVM", "Decision tree", "Random forest", "ReliefFk_RFw"],
)
print(cohort.uns["compare_origin"]["table"].join(paper))
_, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for ax, classifier in zip(axes, ["Decision tree", "ReliefFk_RFw"], strict=True):
    rn.pl.confusion(cohort, classifier, ax=ax)
plt.show()

# %% [markdown]
# ## A sample from another lab
#
# Such a sample often lacks some genes; here a third are dropped. The paper's forest then makes no call. The default
# reads many genes and was trained on simulated biopsies, so it keeps going, and says which genes decided.

# %%
elsewhere = validation[:, [number % 3 > 0 for number in range(validation.n_vars)]].copy()
for model in (rn.models.OriginClassifier(method="paper"), rn.models.OriginClassifier()):
    rn.tl.evaluate(elsewhere, model.fit(training), "project", refit=False)
    print(model, {name: round(fraction, 2) for name, fraction in elsewhere.uns["evaluate"]["status"].items()})
print(f"Accuracy of the default without a third of the genes: {elsewhere.uns['evaluate']['accuracy']:.3f}")
print(model.predict(elsewhere[:3])[["sample", "prediction", "status", "ranking"]])
rn.pl.gene_contributions(model.explain(elsewhere[:1]))
plt.show()
