"""Wilcoxon tests and intervals between any groups of samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.wilcoxon import rank_sum_test, signed_rank_intervals
from renalis._data.results import params, result_holder, storable_names
from renalis._data.samples import check_classes
from renalis._data.slots import GeneMask
from renalis._util.errors import InputError, check_fraction, listing
from renalis.tl._inputs import compared_rows, grouped_values, per_gene


def wilcoxon(
    adata: AnnData,
    label: str,
    *,
    groups: Sequence[str] | None = None,
    all_samples: bool = False,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str = "wilcoxon",
    copy: bool = False,
) -> AnnData | None:
    """Test every gene between two groups, as R's two-sample ``wilcox.test`` does.

    Parameters
    ----------
    groups
        The two classes of `label` to compare; needed if it has more.
    all_samples
        Also use normals, metastases and a patient's further samples, as suits a label such as the batch.

    Returns
    -------
    A copy if `copy`. Writes ``var[key_added + "_p"]``, ``"_fdr"`` (Benjamini-Hochberg), ``"_auroc"`` (the
    chance that the second group's value is the higher) and ``uns[key_added]`` (``left_out``, ``params``).
    """
    from statsmodels.stats.multitest import fdrcorrection

    rows = compared_rows(adata, label, all_samples)
    check_classes(rows, label, 1)
    classes = sorted(rows.labels.unique())
    pair = classes if groups is None else [str(group) for group in groups]
    if len(pair) != 2 or len(set(pair) & set(classes)) != 2:
        raise InputError(f"Name two classes of {label!r} with groups=; it has {listing(classes)}.")
    by_group, genes = grouped_values(adata, layer, mask_var, rows.labels, pair[::-1])
    p, auroc = rank_sum_test(*by_group.values())
    adata = result_holder(adata, copy)
    for name, values in {"p": p, "fdr": fdrcorrection(p)[1], "auroc": auroc}.items():
        adata.var[f"{key_added}_{name}"] = per_gene(adata, genes, values)
    adata.uns[key_added] = {"left_out": rows.left_out, "params": params(label=label, groups=pair, layer=layer)}
    return adata if copy else None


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
    key_added: str = "intervals",
    copy: bool = False,
) -> AnnData | None:
    """Give each class its interval for every gene, as R's ``wilcox.test(x, conf.int=TRUE)`` does.

    Parameters
    ----------
    drop_zeros
        Leave zeros out, as R does. That lifts the interval of a mostly silent gene.
    all_samples
        Also use normals, metastases and a patient's further samples, as suits a label such as the batch.

    Returns
    -------
    A copy if `copy`. Writes ``varm[key_added]`` (``<class>_lower``, ``<class>_upper``) and
    ``uns[key_added]`` (``left_out``, ``params``).
    """
    rows = compared_rows(adata, label, all_samples)
    if rows.labels.empty:
        raise InputError(f"{label!r} has no usable label; fill it in or name another column.")
    by_group, genes = grouped_values(adata, layer, mask_var, rows.labels, sorted(rows.labels.unique()))
    table = interval_table(by_group, level, drop_zeros)
    adata = result_holder(adata, copy)
    adata.varm[key_added] = table.set_axis(genes).reindex(adata.var_names)
    adata.uns[key_added] = {
        "left_out": rows.left_out,
        "params": params(label=label, level=level, drop_zeros=drop_zeros, layer=layer),
    }
    return adata if copy else None
