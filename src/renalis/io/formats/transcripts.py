"""Transcripts to genes, as tximport sums them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from renalis._data.genes import recognised
from renalis._util.errors import InputError, listing
from renalis.io._archive import on_disk
from renalis.io._context import ReadContext
from renalis.io.tables.files import open_table
from renalis.io.tables.layout import Layout

TRANSCRIPT = re.compile(r"(?:ENS[A-Z]*T|[NX][MR]_)\d{5}")
_GENCODE_GENE = re.compile(r"\|(ENS[A-Z]*G\d[^|]*)")


def _stable(ids: pd.Series) -> pd.Series:
    """Without the version, and without what GENCODE's FASTA headers have after a bar."""
    return ids.str.replace(r"\|.*|(?<=\d{5})\.\d+", "", regex=True)


def _read_map(context: ReadContext, transcripts: pd.Series) -> pd.Series:
    """Transcript -> gene. The columns are told by their contents, and a header is a row that matches nothing."""
    with on_disk(Path(str(context.tx2gene))) as path:
        file = open_table(path, context)
        width = max(map(len, file.rows), default=0)
        table = file.read(Layout([""] * max(width, 2), [], 0, [], [])).frame().set_axis(range(max(width, 2)), axis=1)
    own = max(table, key=lambda at: _stable(table[at]).isin(transcripts).sum())
    some = table.drop(columns=own)[:: max(1, len(table) // 500)]
    likeness = {at: recognised(ids).mean() + ids.str.startswith("ENS").mean() for at, ids in some.items()}
    gene = max(likeness, key=lambda at: (not TRANSCRIPT.match(some[at].iloc[-1]), likeness[at]))
    table = table[table[gene] != ""]
    return pd.Series(table[gene].to_numpy(), _stable(table[own]).to_numpy()).groupby(level=0).first()


def genes_of(ids: list[str], source: object, context: ReadContext) -> pd.Series | None:
    """Each transcript's gene, or NaN; None if these `ids` are genes already."""
    are_transcripts = bool(ids) and bool(TRANSCRIPT.match(ids[len(ids) // 2]))
    if context.tx2gene is None:
        if not are_transcripts:
            return None
        if (genes := pd.Series(ids, dtype=object).str.extract(_GENCODE_GENE)[0]).isna().all():
            raise InputError(f"{source} holds transcripts; give a table of transcripts and their genes with --tx2gene.")
    else:
        transcripts = _stable(pd.Series(ids, dtype=object))
        genes = transcripts.map(_read_map(context, transcripts))
        if genes.notna().mean() < 0.5:
            if not are_transcripts:
                return None
            raise InputError(
                f"{context.tx2gene} lacks {genes.isna().sum():,} of the {len(ids):,} transcripts of {source}, such as "
                f"{listing(transcripts[genes.isna()], 2)}; give the table of the annotation that was quantified."
            )
        context.used.add("tx2gene")
    context.summary.append(f"Summed {genes.count():,} transcripts to {genes.nunique():,} genes.")
    if genes.isna().any():
        context.warn(f"{genes.isna().sum():,} transcripts have no gene, and are left out.")
    return genes


class GeneSums:
    """Adds up one sample's transcripts."""

    def __init__(self, genes: pd.Series) -> None:
        codes, self.genes = pd.factorize(genes)
        known = np.flatnonzero(codes >= 0)
        self._members = sparse.csr_array((np.ones(len(known)), (codes[known], known)), (len(self.genes), len(codes)))

    def total(self, values: np.ndarray) -> np.ndarray:
        """Of counts or abundances."""
        return self._members @ values

    def length(self, lengths: np.ndarray, abundance: np.ndarray) -> np.ndarray:
        """The transcripts' mean, weighted by their abundance if the gene is expressed."""
        total, unweighted = self.total(abundance), self.total(lengths) / self.total(np.ones(len(lengths)))
        return np.divide(self.total(lengths * abundance), total, out=unweighted, where=total > 0)
