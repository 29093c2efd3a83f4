"""Files of one sample each: the GDC's STAR and HTSeq counts, STAR's own, salmon's, kallisto's and RSEM's."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from renalis._data.conversion import shared_lengths
from renalis._util.errors import InputError
from renalis._util.threads import thread_map
from renalis.io._context import ReadContext
from renalis.io._limits import check_shape
from renalis.io._names import GENE_FACTS, GENE_IDS, find, plain
from renalis.io.formats.assays import ASSAY_UNITS, Assays
from renalis.io.formats.genes import gene_rows, gene_table
from renalis.io.formats.transcripts import GeneSums, genes_of
from renalis.io.tables.files import open_table
from renalis.io.tables.rows import Table, TableFile

_MAX_COLUMNS = 30
_ENDINGS = re.compile(
    r"(?:[._](?:gz|bz2|xz|zst|tsv|csv|txt|tab|xlsx|out|sf|genes|results|normalized_results|rsem|htseq|counts|fpkm(?:-uq)?"
    r"|rna_seq|augmented_star_gene_counts|star_gene_counts|readspergene|quant|abundance|isoforms)"
    r"|readspergene)+$",
    re.IGNORECASE,
)


def assay_columns(table: Table) -> dict[str, int]:
    """For a file of one sample, its assays and their columns in `numbers`; for any other table, nothing."""
    if len(table.header) > _MAX_COLUMNS or not table.text or not table.text[min(table.text)]:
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
    at = find([plain(table.header[position]) for position in table.text], (*GENE_IDS, "name", "target_id"))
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
        if unit == "counts" and x.dtype.kind == "f" and all(are_whole(row) for row in x):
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


def are_whole(values: np.ndarray) -> bool:
    """Whether 32-bit integers can hold them."""
    return bool((values == np.rint(values)).all() and np.abs(values).max() < 2**31)


def _read(file: TableFile, *, lean: bool = False) -> Table:
    layout = file.layout()
    table = file.read(layout.with_text(at for at in layout.numeric if plain(layout.header[at]) in GENE_IDS), lean=lean)
    table.check(assay_columns(table).values())
    return table


def _length_column(table: Table) -> int | None:
    return find([plain(table.header[position]) for position in table.numeric], GENE_FACTS["length"])


def read_sample_files(paths: Sequence[Path], context: ReadContext, first: TableFile | None = None) -> Assays:
    """Stack like files, a row each. `obs` has their ``file_name``."""
    model = _read(first or open_table(paths[0], context))
    columns, ids, length_at = assay_columns(model), _ids(model), _length_column(model)
    genes = gene_rows(ids)
    var = gene_table(ids, model.frame())[genes]
    owners = genes_of(var.index.tolist(), paths[0], context)
    if sums := None if owners is None else GeneSums(owners):
        var = pd.DataFrame(index=pd.Index(sums.genes, dtype=str))
    check_shape(f"The folder of {paths[0]}", len(paths), len(var), samples_first=True)
    # Integers where the format promises them: a large count is not exact in single precision.
    exact = [
        name
        for name in columns
        if name in ("unstranded", "stranded_first", "stranded_second", "counts")
        and are_whole(model.numbers[genes, columns[name]])
    ]
    matrices = {name: np.empty((len(paths), len(var)), np.int32 if name in exact else np.float32) for name in columns}
    lengths = np.empty((len(paths), 0 if length_at is None else len(var)), np.float32)
    abundance = next((name for name in columns if plain(name) == "tpm"), next(iter(columns)))

    def fill(row: int) -> None:
        table = _read(open_table(paths[row], context), lean=True) if row else model
        own, own_ids, kept = assay_columns(table), _ids(table), genes
        if own.keys() != columns.keys() or (own_ids != ids and sorted(own_ids) != sorted(ids)):
            raise InputError(
                f"{paths[row]} ({len(own_ids)} rows) does not have the columns and genes of {paths[0]} "
                f"({len(ids)} rows); get it again if it was cut short, or keep files of different kinds apart."
            )
        if own_ids != ids:
            kept = np.argsort(own_ids, kind="stable")[np.argsort(np.argsort(ids, kind="stable"))][genes]
        for name, column in own.items():
            values = table.numbers[:, column][kept]
            if name in exact and not are_whole(values):
                raise InputError(f"{paths[row]} has missing or fractional values in {name!r}; get it again.")
            matrices[name][row] = sums.total(values) if sums else values
        if length_at is not None:
            at = _length_column(table)
            values = np.full(len(ids), np.nan)[kept] if at is None else table.numbers[:, at][kept]
            lengths[row] = sums.length(values, table.numbers[:, own[abundance]][kept]) if sums else values

    thread_map(fill, range(len(paths)), -1, "Reading")
    obs = pd.DataFrame({"file_name": [path.name for path in paths]}, pd.Index(sample_names(paths), dtype=str))
    assays = Assays(paths[0] if len(paths) == 1 else f"The folder of {paths[0]}", matrices, obs, var)
    if length_at is not None:
        var["length"], assays.lengths = shared_lengths(lengths)
    return complete(assays)
