"""Files of one sample each: the GDC's STAR and HTSeq counts, STAR's own, salmon's and RSEM's."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from renalis._util.errors import InputError
from renalis._util.threads import thread_map
from renalis.io._assays import ASSAY_UNITS, Assays
from renalis.io._genes import gene_rows, gene_table
from renalis.io._limits import check_shape
from renalis.io._names import GENE_IDS, find, plain
from renalis.io._rows import Table
from renalis.io._table import read_table

_MAX_COLUMNS = 30
_ENDINGS = re.compile(
    r"(?:[._](?:gz|bz2|xz|zst|tsv|csv|txt|tab|xlsx|out|sf|genes|results|normalized_results|rsem|htseq|counts|fpkm(?:-uq)?"
    r"|rna_seq|augmented_star_gene_counts|star_gene_counts|readspergene|quant))+$",
    re.IGNORECASE,
)


def assay_columns(table: Table) -> dict[str, int]:
    """For a file of one sample, its assays and their columns in `numbers`; for any other table, nothing."""
    if len(table.header) > _MAX_COLUMNS or not table.text or not len(table.numbers):
        return {}
    if not table.headerless:
        names = {table.header[position]: at for at, position in enumerate(table.numeric)}
        return {name: at for name, at in names.items() if plain(name) in ASSAY_UNITS}
    ids = table.text[0]
    if len(table.numeric) == 3 and ids[0] == "N_unmapped":
        return {"unstranded": 0, "stranded_first": 1, "stranded_second": 2}
    if len(table.numeric) != 1:
        return {}
    named = re.search(r"htseq[._]counts?|fpkm-uq|fpkm", table.path.name.lower())
    counted = ids[-1].startswith("__") or (named and named[0].startswith("htseq"))
    return {"counts" if counted else named[0].replace("-", "_") if named else "values": 0}


def sample_names(paths: Sequence[Path]) -> list[str]:
    """From the files' names or, where those do not differ, as for salmon, from their folders'."""
    stems = [_ENDINGS.sub("", f".{path.name}")[1:] for path in paths]
    folders = [path.resolve().parent.name for path in paths]
    both = [f"{folder}_{stem}" for folder, stem in zip(folders, stems, strict=True)]
    return next((names for names in (stems, folders) if all(names) and len(set(names)) == len(names)), both)


def _ids(table: Table) -> list[str]:
    at = find([plain(table.header[position]) for position in table.text], (*GENE_IDS, "name"))
    return list(table.text.values())[at or 0]


def star_lengths(counts: np.ndarray, fpkm: np.ndarray, coding: np.ndarray) -> np.ndarray:
    """The GDC's gene lengths, which its files imply but do not list; NaN where too little is expressed."""
    reads, total = np.zeros(counts.shape[1]), fpkm.sum(axis=0, dtype=float)
    for row in counts:
        reads += row / max(row[coding].sum(dtype=float), 1)
    return np.round(1e9 * reads / np.where(total > 0, total, np.nan))


def complete(assays: Assays) -> Assays:
    """Store whole counts as integers, and add the lengths that STAR files imply."""
    for name, unit in assays.units().items():
        x = assays.matrices[name]
        if unit == "counts" and x.dtype.kind == "f" and all(_whole(row) for row in x):
            assays.matrices[name] = x.astype(np.int32)
    fpkm = next(
        (assays.matrices[name] for name in ("fpkm_unstranded", "fpkm_unstrand") if name in assays.matrices), None
    )
    if (
        fpkm is not None
        and "unstranded" in assays.matrices
        and "gene_type" in assays.var
        and "length" not in assays.var
    ):
        coding = (assays.var["gene_type"] == "protein_coding").to_numpy()
        assays.var["length"] = star_lengths(assays.matrices["unstranded"], fpkm, coding)
    return assays


def _whole(values: np.ndarray) -> bool:
    return bool((values == np.rint(values)).all() and np.abs(values).max() < 2**31)


def read_sample_files(paths: Sequence[Path], first: Table | None = None) -> Assays:
    """Stack like files, a row each. `obs` has their ``file_name`` and the ``file_id`` that their folder may be."""
    model = first or read_table(paths[0])
    columns, ids = assay_columns(model), _ids(model)
    if ids and ids[len(ids) // 2].startswith(("ENST", "NM_")):
        raise InputError(f"{paths[0]} holds transcripts; give the genes' file (quant.genes.sf, or genes.results).")
    genes = gene_rows(ids)
    var = gene_table(ids, model.frame())[genes]
    check_shape(f"The folder of {paths[0]}", len(paths), len(var), samples_first=True)
    # Integers where the format promises them: a large count is not exact in single precision.
    exact = [
        name
        for name in columns
        if name in ("unstranded", "stranded_first", "stranded_second", "counts")
        and _whole(model.numbers[genes, columns[name]])
    ]
    matrices = {name: np.empty((len(paths), len(var)), np.int32 if name in exact else np.float32) for name in columns}

    def fill(row: int) -> None:
        table = read_table(paths[row], lean=True) if row else model
        own, own_ids, kept = assay_columns(table), _ids(table), genes
        if own.keys() != columns.keys() or (own_ids != ids and sorted(own_ids) != sorted(ids)):
            raise InputError(
                f"{paths[row]} ({len(own_ids)} rows) does not have the columns and genes of {paths[0]} "
                f"({len(ids)} rows); "
                "get it again if it was cut short, or keep files of different kinds apart."
            )
        if own_ids != ids:
            kept = np.argsort(own_ids, kind="stable")[np.argsort(np.argsort(ids, kind="stable"))][genes]
        for name, column in own.items():
            values = table.numbers[:, column][kept]
            if name in exact and not _whole(values):
                raise InputError(f"{paths[row]} has missing or fractional values in {name!r}; get it again.")
            matrices[name][row] = values

    thread_map(fill, range(len(paths)), -1, "Reading")
    obs = pd.DataFrame({"file_name": [path.name for path in paths]}, pd.Index(sample_names(paths), dtype=str))
    return complete(Assays(paths[0] if len(paths) == 1 else f"The folder of {paths[0]}", matrices, obs, var))
