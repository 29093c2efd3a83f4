"""What a user would run without renalis. Each function sets a peer up, and returns the work to time."""

from functools import partial

import numpy as np
import pandas as pd
import scanpy as sc
from common import NORMAL
from scipy.stats import mannwhitneyu, ttest_ind
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier

from renalis._data.genes import annotation


def in_r(code, **values):
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri

    with (robjects.default_converter + numpy2ri.converter).context():
        for name, value in values.items():
            robjects.globalenv[name] = (
                robjects.StrVector(value) if isinstance(value, list) else np.asarray(value, float)
            )
    robjects.r("suppressMessages({library(glmnet); library(pvclust)}); options(warn = -1)")
    return partial(robjects.r, f"suppressMessages({{{code}}}); NULL")


def labelled(adata, label):
    """The values and codes of the tumours that have this label."""
    rows = (adata.obs[label].notna() & (adata.obs["sample_type"] == "Primary Tumor")).to_numpy()
    return adata.X[rows], pd.factorize(adata.obs[label][rows])[0]


def scanpy_log(counts):
    def work():
        sc.pp.log1p(sc.pp.normalize_total(counts, target_sum=1e6, inplace=False)["X"], base=2)

    work()
    return work


def numpy_filter(logged):
    x = logged.X
    return lambda: ((x == 0).mean(axis=0) <= 0.75) & (x.max(axis=0) >= 1) & (np.ptp(x, axis=0) > 0)


def numpy_tpm(counts):
    lengths = annotation(counts.var_names)["length"].fillna(1000).to_numpy()

    def work():
        rates = counts.X / lengths
        return rates / rates.sum(axis=1, keepdims=True) * 1e6

    return work


def annotation_dbi(counts):
    in_r("library(org.Hs.eg.db)")()
    code = "AnnotationDbi::select(org.Hs.eg.db, ids, c('ENTREZID', 'SYMBOL'), 'ENSEMBL')"
    return in_r(code, ids=[name.partition(".")[0] for name in counts.var_names])


def scipy_wilcoxon(logged, label="stage_group", pairs=((0, 1),)):
    x, codes = labelled(logged, label)
    return lambda: [mannwhitneyu(x[codes == first], x[codes == second]) for first, second in pairs]


def scanpy_wilcoxon(logged):
    staged = logged[logged.obs["stage_group"].notna()].copy()
    return partial(sc.tl.rank_genes_groups, staged, "stage_group", groups=["late"], method="wilcoxon", tie_correct=True)


def scipy_stage_tests(logged):
    """The two tests alone, without the intervals."""
    normals, stage_groups = logged.X[logged.obs["sample_type"] == NORMAL], scipy_wilcoxon(logged)
    return lambda: (mannwhitneyu(normals, labelled(logged, "stage_group")[0]), stage_groups())


def r_intervals(logged):
    x, codes = labelled(logged, "stage_group")
    code = "for (k in 0:1) for (j in seq_len(ncol(x))) try(wilcox.test(x[y == k, j], conf.int = TRUE), silent = TRUE)"
    return in_r(code, x=x, y=codes)


def scipy_degs(logged):
    normal, project = (logged.obs["sample_type"] == NORMAL).to_numpy(), logged.obs["project"].to_numpy()
    return lambda: [
        ttest_ind(logged.X[~normal & (project == name)], logged.X[normal & (project == name)], equal_var=False)
        for name in set(project)
    ]


def glmnet(panel, label, fits=1, fraction=1.0):
    x, codes = labelled(panel, label)
    rows, family = round(fraction * len(x)), "binomial" if codes.max() == 1 else "multinomial"
    fit = f"rows <- sample(nrow(x), {rows}); cv.glmnet(x[rows, ], c(y)[rows], family = '{family}')"
    return in_r(f"set.seed(0); for (fit in 1:{fits}) {{ {fit} }}", x=x, y=codes)


def pvclust(adata):
    code = "pvclust(`colnames<-`(t(x), seq_len(nrow(x))), 'ward.D2', 'euclidean', nboot = 1000, quiet = TRUE)"
    return in_r(code, x=adata.X)


def pca(logged, solver):
    return partial(PCA(2, svd_solver=solver).fit_transform, logged.X)


def fast_select(panel):
    from fast_select import ReliefF

    x, codes = labelled(panel, "project")
    work = partial(ReliefF(n_neighbors=10, backend="cpu").fit, x, codes)
    work()
    return work


def forest(panel):
    return partial(RandomForestClassifier(500, n_jobs=-1).fit, *labelled(panel, "project"))


def network(signature):
    return partial(MLPClassifier((5, 5), batch_size=1, max_iter=10).fit, *labelled(signature, "stage_group"))


def networks(signature, count):
    """The middle of the search grid, so many times."""
    model, given = MLPClassifier((10, 10), batch_size=32, max_iter=50), labelled(signature, "stage_group")
    return lambda: [cross_val_score(model, *given, cv=5) for _ in range(count)]
