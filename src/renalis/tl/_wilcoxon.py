"""Wilcoxon tests and intervals between any groups of samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.wilcoxon import rank_sum_test, signed_rank_intervals
from renalis._data.results import params, storable_names, store
from renalis._data.slots import GeneMask
from renalis._util.errors import InputError, check_fraction, listing
from renalis.tl._inputs import all_genes, compared_rows, grouped_values


def wilcoxon(
    adata: AnnData,
    label: str,
    *,
    groups: Sequence[str] | None = None,
    all_samples: bool = False,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test every gene between two groups, as R's two-sample ``wilcox.test`` does.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    label
        The column of `obs` with the classes.
    groups
        The two classes of `label` to compare; needed if it has more.
    all_samples
        Also use normals, metastases and a patient's further samples, as suits a label such as the batch.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["wilcoxon_p"]`` and ``var["wilcoxon_fdr"]`` (Benjamini-Hochberg).
        - ``var["wilcoxon_auroc"]``: the probability that the second group's value is the higher.
        - ``uns["wilcoxon"]``: the number ``left_out`` for each reason, and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")
    >>> rn.tl.wilcoxon(kirp, "vital_status", groups=["Alive", "Dead"])
    >>> kirp.var.nsmallest(3, "wilcoxon_p")[["wilcoxon_auroc"]].round(2)
                 wilcoxon_auroc
    ACTG2_72               0.77
    UAP1_6675              0.76
    ASPM_259266            0.76
    """
    from scipy.stats import false_discovery_control

    rows, key = compared_rows(adata, label, all_samples), key_added or "wilcoxon"
    classes = sorted(rows.labels.unique())
    pair = classes if groups is None else [str(group) for group in groups]
    if len(pair) != 2 or len(set(pair) & set(classes)) != 2:
        raise InputError(f"Name two classes of {label!r} with groups=; it has {listing(classes)}.")
    by_group, genes = grouped_values(adata, layer, mask_var, rows.labels, pair[::-1])
    p, auroc = rank_sum_test(*by_group.values())
    table = pd.DataFrame({"p": p, "fdr": false_discovery_control(p), "auroc": auroc}, genes)
    result = {"left_out": rows.left_out, "params": params(label=label, groups=pair, layer=layer)}
    return store(adata, copy, var=all_genes(adata, table.add_prefix(f"{key}_")), uns={key: result})


def interval_table(by_group: dict[str, np.ndarray], level: float, drop_zeros: bool) -> pd.DataFrame:
    """Columns ``<group>_lower`` and ``<group>_upper``, a row per gene."""
    check_fraction("level", level)
    limits = [signed_rank_intervals(x, level, drop_zeros=drop_zeros) for x in by_group.values()]
    names = [f"{group}_{end}" for group in storable_names(by_group) for end in ("lower", "upper")]
    return pd.DataFrame(np.hstack(limits), columns=names)


def wilcoxon_intervals(
    adata: AnnData,
    label: str,
    *,
    level: float = 0.95,
    drop_zeros: bool = True,
    all_samples: bool = False,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Give each class its interval for every gene, as R's ``wilcox.test(x, conf.int=TRUE)`` does.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    label
        The column of `obs` with the classes.
    level
        The confidence level.
    drop_zeros
        Leave zeros out, as R does, which lifts the interval of a gene that is mostly not expressed.
    all_samples
        Also use normals, metastases and a patient's further samples, as suits a label such as the batch.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``varm["intervals"]``: the columns ``<class>_lower`` and ``<class>_upper``.
        - ``uns["wilcoxon_intervals"]``: the number ``left_out`` for each reason, and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :3].copy()
    >>> rn.tl.wilcoxon_intervals(kirp, "vital_status")
    >>> kirp.varm["intervals"].round(2)
                     Alive_lower  Alive_upper  Dead_lower  Dead_upper
    ARAP3_64411             6.22         6.54        6.68        7.58
    GPRC5C_55890           12.35        12.51       12.10       12.48
    RASGEF1C_255426         4.37         4.94        3.52        4.94
    """
    rows = compared_rows(adata, label, all_samples, min_per_class=0)
    if rows.labels.empty:
        raise InputError(f"{label!r} has no usable label; fill it in or name another column.")
    by_group, genes = grouped_values(adata, layer, mask_var, rows.labels, sorted(rows.labels.unique()))
    table = all_genes(adata, interval_table(by_group, level, drop_zeros).set_axis(genes))
    result = {"left_out": rows.left_out, "params": params(label=label, level=level, drop_zeros=drop_zeros, layer=layer)}
    return store(adata, copy, varm={key_added or "intervals": table}, uns={key_added or "wilcoxon_intervals": result})
