"""What the bundled table knows about each gene."""

from anndata import AnnData

from renalis._data.genes import ambiguous, annotation
from renalis._data.results import result_holder
from renalis._util.messages import info


def identify_genes(adata: AnnData, *, key_added: str = "gene", copy: bool = False) -> AnnData | None:
    """Look up Ensembl ids, Entrez ids, symbols, old aliases and joined ids offline.

    Models do this themselves; use it to see how well a data set's ids are understood. An alias of several
    genes is not guessed.

    Returns
    -------
    A copy if `copy`. Writes ``var[key_added + "_entrez"]``, ``"_symbol"`` and ``"_length"`` (the bundled
    estimate), and ``uns[key_added]`` (``coverage``, the share with an Entrez id; ``ambiguous``).
    """
    adata = result_holder(adata, copy)
    known = annotation(adata.var_names)
    for name in ("entrez", "symbol"):
        adata.var[f"{key_added}_{name}"] = known[name].astype("category")
    adata.var[f"{key_added}_length"] = known["length"]
    unsure = ambiguous(adata.var_names)
    adata.uns[key_added] = {"coverage": float(known["entrez"].notna().mean()), "ambiguous": unsure}
    info(f"{known['entrez'].count()} of {adata.n_vars} ids have an Entrez gene; {len(unsure)} are ambiguous aliases.")
    return adata if copy else None
