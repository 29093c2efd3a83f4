"""Tables of many samples: plain ones, and those of Xena, cBioPortal, Firehose and featureCounts."""

import re
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from renalis._data.genes import recognised
from renalis._data.samples import BARCODE
from renalis._util.errors import InputError, listing
from renalis._util.messages import note
from renalis.io._assays import Assays
from renalis.io._genes import gene_rows, gene_table
from renalis.io._limits import MAX_SAMPLES
from renalis.io._names import GENE_IDS, HEADINGS, LABELS, NOT_EXPRESSION, PATIENT_IDS, SAMPLE_IDS, find, plain
from renalis.io._numbers import is_number
from renalis.io._rows import Table

_UNIT_BY_FILE_NAME = {
    r"\.(star|htseq)_counts\.|gene_expected_count": "log2_counts",
    r"\.star_tpm\.|rsem_gene_tpm": "log2_tpm",
    r"\.(star|htseq)_fpkm-uq\.": "log2_fpkm_uq",
    r"\.(star|htseq)_fpkm\.|rsem_gene_fpkm": "log2_fpkm",
    r"hiseqv2(\.gz|\.tsv|$)|rsem_hugo_norm_count": "log2_normalized_counts",
    r"^data_.*zscores": "scaled",
    r"^data_(m?rna_seq_v2_rsem|rna_seq_v2_expression_median)": "normalized_counts",
    r"^data_mrna_seq_tpm": "tpm",
    r"^data_mrna_seq_[fr]pkm": "fpkm",
    r"^data_mrna_seq_read_counts": "counts",
}
_NO_IDS = "{} has no column of ids; add one that names each gene or sample."
_GENE_WORD = re.compile(r"ENSG\d.*|(?:gene|g|feature)[-_ .]?\d+", re.IGNORECASE)
_SAMPLE_WORD = re.compile(rf"{BARCODE}|GTEX|GSM\d|SRR\d|(?:sample|s|patient|p|pt|tumou?r|case)[-_ .]?\d", re.IGNORECASE)


def _id_column(table: Table) -> int:
    """Position in the header of the rows' ids."""
    positions = list(table.text)
    if not positions:
        raise InputError(_NO_IDS.format(table.path))
    names = [plain(table.header[position]) for position in positions]
    for spellings in (GENE_IDS, SAMPLE_IDS):
        if (at := find(names, spellings)) is not None:
            return positions[at]
    numbered = all(map(str.isdecimal, table.text[positions[0]]))
    # An unnamed column of numbers before another is only the row count that R and pandas write.
    if names[0] in ("id", "name") or not (names[0] or (numbered and len(positions) > 1)):
        return positions[0]
    at = find(names, PATIENT_IDS)
    distinct = (
        position for position in positions[not names[0] :] if len(set(table.text[position])) == len(table.numbers)
    )
    return next(distinct, positions[0]) if at is None else positions[at]


def _likeness_to_genes(ids: list[str]) -> float:
    """From -1, all samples, to 1, all genes."""
    some = ids[:: max(1, len(ids) // 300)]
    scores = np.array([bool(_GENE_WORD.fullmatch(name)) - bool(_SAMPLE_WORD.match(name)) for name in some])
    if not scores.all():
        # Samples are numbered too, but with small numbers; Entrez ids soon grow large.
        scores[recognised(some) & [not name.isdecimal() or int(name) > MAX_SAMPLES for name in some]] = 1
    return float(scores.mean())


def _genes_are_rows(table: Table, id_column: int) -> bool:
    corner, rows = plain(table.header[id_column]), table.text[id_column]
    columns = [table.header[position] for position in table.numeric]
    if corner in GENE_IDS:
        return True
    # Xena heads its genes with "sample", so that word counts only after the ids themselves.
    lean = _likeness_to_genes(rows) - _likeness_to_genes(columns)
    if abs(lean) > 0.3:
        return lean > 0
    labels = {name for names in (*LABELS.values(), SAMPLE_IDS, PATIENT_IDS) for name in names}
    if any(plain(table.header[position]) in labels for position in table.text):
        return False
    if max(len(rows), len(columns)) > MAX_SAMPLES or min(len(rows), len(columns)) == 1:
        return len(rows) > len(columns)
    raise InputError(
        f"In {table.path} either the rows ({listing(rows, 2)}) or the columns ({listing(columns, 2)}) could be the "
        "genes; head the column of ids with 'gene' or with 'sample'."
    )


def _row_gene_ids(table: Table, id_column: int) -> list[str]:
    ids = table.text[id_column]
    names = [plain(table.header[position]) for position in table.text]
    at = find(names, GENE_IDS[GENE_IDS.index("entrez_gene_id") :])
    if at is None or list(table.text)[at] == id_column or ids[0].startswith("ENS"):
        return ids
    # cBioPortal's symbols can be blank or repeated, and its Entrez ids blank; each helps the other out.
    numbers = [cell.removesuffix(".0") for cell in list(table.text.values())[at]]
    unusable = pd.Index(ids).duplicated(keep=False) | ~recognised(ids)
    return [
        (f"{symbol or '?'}|{number}" if weak and number.isdecimal() and int(number) else symbol)
        for symbol, number, weak in zip(ids, numbers, unusable, strict=True)
    ]


def _without_tallies(numbers: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """Tallies lie at the ends, where a slice drops them without a copy."""
    kept = np.flatnonzero(genes)
    return numbers[kept[0] : kept[-1] + 1] if len(kept) and kept[-1] - kept[0] + 1 == len(kept) else numbers[kept]


def _from_gene_rows(table: Table, id_column: int, usual_unit: str | None) -> Assays:
    ids = _row_gene_ids(table, id_column)
    genes = gene_rows(ids)
    x = _without_tallies(table.numbers, genes).T
    var = gene_table(ids, table.frame())[genes]
    samples = pd.Index([table.header[position] for position in table.numeric], dtype=str)
    plain_header = [plain(name) for name in table.header[:6]]
    if plain_header == ["geneid", "chr", "start", "end", "strand", "length"]:
        files = pd.Index([PureWindowsPath(name).name.removesuffix(".bam") for name in samples], dtype=str)
        return Assays(table.path, {"counts": x}, pd.DataFrame(index=files if files.is_unique else samples), var)
    below = [
        [row[position].strip() if position < len(row) else "" for position in (0, *table.numeric)]
        for row in table.subheaders
    ]
    if plain_header[0] == "hybridization_ref" and below:
        assays = np.array(below[0][1:])
        matrices = {str(name): x if (assays == name).all() else x[assays == name] for name in dict.fromkeys(assays)}
        if "scaled_estimate" in matrices:
            matrices["tpm"] = matrices.pop("scaled_estimate") * 1e6
        matrices.pop("transcript_id", None)
        return Assays(table.path, matrices, pd.DataFrame(index=samples[assays == assays[0]]), var)
    obs = pd.DataFrame({row[0]: row[1:] for row in below if row[0]}, samples)
    unknown = [table.header[at] for at in table.text if at != id_column and table.header[at]]
    unknown = [name for name in unknown if plain(name) not in NOT_EXPRESSION]
    notes = [note(f"Columns {listing(unknown)} hold text, and are not read as samples.")] if unknown else []
    real = gene_rows(samples.tolist())  # a column of totals is no sample
    return Assays(table.path, {"values": x if real.all() else x[real]}, obs[real], var, usual_unit, notes)


def _check_columns(table: Table, id_column: int) -> None:
    if not table.numeric or not len(table.numbers):
        raise InputError(f"{table.path} holds no expression values; check the file.")
    if any(not table.header[position] for position in table.numeric):
        raise InputError(f"{table.path} has a column of values without a name; name it, or remove it.")
    ids = table.text[id_column][:1000]
    numbered = all(map(str.isdecimal, ids)) and len(set(ids)) > 0.9 * len(ids)
    values_instead = not numbered and all(map(is_number, ids)) and plain(table.header[id_column]) not in HEADINGS
    if values_instead or not any(ids):
        raise InputError(_NO_IDS.format(table.path))
    if table.headerless:
        raise InputError(f"{table.path} has no header; add a first row that names each sample.")


def matrix_assays(table: Table) -> Assays:
    """Tell which way round a table lies, and part the labels from the expression."""
    id_column = _id_column(table)
    _check_columns(table, id_column)
    name = table.path.name.lower()
    usual_unit = next((unit for pattern, unit in _UNIT_BY_FILE_NAME.items() if re.search(pattern, name)), None)
    if _genes_are_rows(table, id_column):
        return _from_gene_rows(table, id_column, usual_unit)
    ids = [table.header[position] for position in table.numeric]
    genes, samples = gene_rows(ids), gene_rows(table.text[id_column])
    obs = table.frame().set_axis(pd.Index(table.text[id_column], dtype=str))
    obs = obs.loc[samples, obs.columns != ""]
    x = _without_tallies(_without_tallies(table.numbers, samples).T, genes).T
    return Assays(table.path, {"values": x}, obs, gene_table(ids, pd.DataFrame())[genes], usual_unit)


def describes_samples(head: Table) -> bool:
    """Whether a table, read as text, is a clinical table, a sheet or a manifest and holds no expression."""
    names = [plain(name) for name in head.header]
    if not set(names).isdisjoint(GENE_IDS) or not len(head.numbers):
        return False
    if {"file_name", "filename"} & set(names):
        return True
    labels = {name for spellings in LABELS.values() for name in spellings}
    if labels.isdisjoint(names):
        return False
    numeric = [
        name for at, (name, simple) in enumerate(zip(head.header[:2000], names, strict=False))
        if simple not in NOT_EXPRESSION and any(map(is_number, head.text[at][:10]))
    ]  # fmt: skip
    # Genes under unknown ids still show by their number.
    return not numeric or (_likeness_to_genes(numeric) < 0.3 and len(numeric) < max(10, 0.6 * len(names[:2000])))
