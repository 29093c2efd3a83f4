"""What the bundled table knows about each gene."""

from anndata import AnnData

from renalis._data.genes import ambiguous, annotation
from renalis._data.results import store
from renalis._data.slots import check_samples
from renalis._util.messages import info


def identify_genes(adata: AnnData, *, key_added: str | None = None, copy: bool = False) -> AnnData | None:
    """Look up Ensembl ids, Entrez ids, symbols, old aliases and joined ids offline.

    Models do this themselves; use it to see how well a data set's ids are understood. An alias of several
    genes is not guessed.

    Parameters
    ----------
    adata
        Samples in rows, with the ids as ``var_names``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["gene_entrez"]``, ``var["gene_symbol"]`` and ``var["gene_length"]`` (the bundled estimate).
        - ``uns["identify_genes"]``: ``coverage``, the fraction with an Entrez id, and the ``ambiguous`` aliases.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[:, :3].copy()
    >>> adata.var_names = ["ENSG00000134086.8", "55193", "P53"]
    >>> rn.pp.identify_genes(adata)
    >>> adata.var[["gene_symbol", "gene_entrez"]]
                      gene_symbol gene_entrez
    ENSG00000134086.8         VHL        7428
    55193                   PBRM1       55193
    P53                      TP53        7157
    """
    check_samples(adata)
    known, unsure = annotation(adata.var_names), ambiguous(adata.var_names)
    info(f"{known['entrez'].count()} of {adata.n_vars} ids have an Entrez gene; {len(unsure)} are ambiguous aliases.")
    var = known[["entrez", "symbol"]].astype("category").assign(length=known["length"])
    result = {"coverage": float(known["entrez"].notna().mean()), "ambiguous": unsure}
    return store(
        adata, copy, var=var.add_prefix(f"{key_added or 'gene'}_"), uns={key_added or "identify_genes": result}
    )
