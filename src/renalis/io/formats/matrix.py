"""Tables of many samples: plain ones, and those of Xena, cBioPortal, Firehose and featureCounts."""

import re
from collections import defaultdict
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from renalis._data.genes import recognised
from renalis._data.sample_types import BARCODE
from renalis._util.errors import InputError, listing
from renalis.io._context import ReadContext
from renalis.io._limits import MAX_SAMPLES
from renalis.io._names import GENE_IDS, HEADINGS, PATIENT_IDS, SAMPLE_IDS, find, plain, unit_named, words
from renalis.io.clinical.columns import counts_rows
from renalis.io.clinical.files import is_series_matrix
from renalis.io.clinical.labels import holds_labels
from renalis.io.formats.assays import Assays
from renalis.io.formats.gene_columns import NUMBERED_GENE, genes_among, labels_among
from renalis.io.formats.genes import gene_rows, gene_table
from renalis.io.formats.sample_columns import holding_annotation, named_as_annotation, names_annotation
from renalis.io.formats.transcripts import TRANSCRIPT, genes_of
from renalis.io.tables.layout import Layout
from renalis.io.tables.numbers import is_number
from renalis.io.tables.rows import Table, TableFile

_UNIT_BY_FILE_NAME = {
    r"\.(star|htseq)_counts\.|gene_expected_count": "log2_counts",
    r"\.star_tpm\.|rsem_gene_tpm": "log2_tpm",
    r"\.(star|htseq)_fpkm-uq\.": "log2_fpkm_uq",
    r"\.(star|htseq)_fpkm\.|rsem_gene_fpkm": "log2_fpkm",
    r"hiseqv2(\.gz|\.tsv|$)|rsem_hugo_norm_count": "log2_normalized_counts",
    r"^data_.*zscores": "scaled",
    r"^data_(m?rna_seq_v2_rsem|rna_seq_v2_expression_median)": "normalized_counts",
}
_GCT = ["name", "description"]
_NO_IDS = "{} has no column of ids; add one that names each gene or sample."
_SAMPLE_WORD = re.compile(
    rf"{BARCODE.pattern}|GTEX|GSM\d|SRR\d|(?:sample|s|patient|p|pt|tumou?r|case)[-_ .]?\d", re.IGNORECASE
)


def unit_by_name(name: str) -> str | None:
    """The unit of a file that Xena or cBioPortal named."""
    known = (unit for pattern, unit in _UNIT_BY_FILE_NAME.items() if re.search(pattern, name.lower()))
    return next(known, unit_named(name)[0] if name.lower().startswith("data_mrna") else None)


def likeness_to_genes(ids: list[str]) -> float:
    """From -1, all samples, to 1, all genes."""
    some = ids[:: max(1, len(ids) // 300)]
    scores = np.array(
        [
            bool(NUMBERED_GENE.fullmatch(name) or TRANSCRIPT.match(name)) - bool(_SAMPLE_WORD.match(name))
            for name in some
        ]
    )
    if not scores.all():
        # Samples are numbered too, but with small numbers; Entrez ids soon grow large.
        scores[recognised(some) & [not name.isdecimal() or int(name) > MAX_SAMPLES for name in some]] = 1
    return float(scores.mean()) if some else 0


def _id_column(table: Table, context: ReadContext) -> int:
    """Position in the header of the rows' ids."""
    positions = list(table.text)
    if not positions:
        raise InputError(_NO_IDS.format(table.path))
    names = [plain(table.header[position]) for position in positions]
    for spellings in (GENE_IDS, (plain(context.sample_column),) * bool(context.sample_column), SAMPLE_IDS):
        if (at := find(names, spellings)) is not None:
            return positions[at]
    if len(positions) > 1:
        likeness = {position: likeness_to_genes(table.text[position]) for position in positions[:20]}
        if max(likeness.values()) > 0.5:
            return max(likeness, key=lambda position: round(likeness[position], 1))
    first_counts = len(positions) > 1 and counts_rows(table.text[positions[0]])
    if names[0] in ("id", "name") or not (names[0] or first_counts):
        return positions[0]
    distinct = [position for position in positions if len(set(table.text[position])) == len(table.numbers)]
    named = (at for at in distinct if "id" in words(table.header[at]) or not all(map(is_number, table.text[at])))
    at = find(names, PATIENT_IDS)
    return next(named, (distinct or positions)[0]) if at is None else positions[at]


def _genes_are_rows(table: Table, context: ReadContext) -> bool | None:
    """None if the ids do not tell."""
    if not table.text:
        return None
    id_column = _id_column(table, context)
    if plain(table.header[id_column]) in GENE_IDS or [plain(name) for name in table.header[:2]] == _GCT:
        return True
    # Xena heads its genes with "sample", so that word counts only after the ids themselves.
    of_rows, columns = likeness_to_genes(table.text[id_column]), [table.header[at] for at in table.numeric]
    lean = of_rows - (of_columns := likeness_to_genes(columns))
    if lean > 0.3 and (of_rows > 0 or len(table.text) == 1):
        return True
    return False if lean < -0.3 or (of_rows <= 0 < of_columns and genes_among(columns).sum() > 2) else None


def holds_expression(file: TableFile, context: ReadContext) -> bool:
    """Whether a table may hold genes, as opposed to a clinical table, a sample sheet or a manifest."""
    if is_series_matrix(file):
        return False
    layout = file.layout()
    head, names = file.head(layout), [plain(name) for name in layout.header]
    if {"file_name", "filename"} & set(names) and set(names).isdisjoint(GENE_IDS):
        return False
    if layout.headerless or _genes_are_rows(head, context) or not len(head.numbers):
        return True
    if genes_among([layout.header[at] for at in layout.numeric[:2000]]).any():
        return True
    return not holds_labels(file.head(file.layout(numbers=False)).frame(), beside_numbers=bool(layout.numeric))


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


def _rows_of(numbers: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """What is dropped mostly lies at the ends, where a slice does it without a copy."""
    at = np.flatnonzero(kept)
    return numbers[at[0] : at[-1] + 1] if len(at) and at[-1] - at[0] + 1 == len(at) else numbers[at]


def _parts_of_genes(table: Table, ids: list[str], id_column: int) -> pd.DataFrame | None:
    """Where genes are repeated: whether the rows are exons or transcripts. A row per gene and sample is refused."""
    if len(set(ids)) == len(ids):
        return None
    rows = table.frame().set_axis(list(table.text), axis=1).drop(columns=id_column).assign(gene=ids)
    for at in rows.columns[:-1]:
        crossed = 0.8 * rows[at].nunique() * len(set(ids)) < len(ids) and len(set(ids)) < len(ids) / 1.5
        if crossed and len(set(ids)) > 1 and not rows.duplicated([at, "gene"]).any():
            raise InputError(
                f"{table.path} has a row for each gene and each {table.header[at]!r}; give a table with a row for "
                "each gene and a column for each sample."
            )
    named = {plain(table.header[at]): pd.to_numeric(rows[at], errors="coerce") for at in rows.columns[:-1]}
    if {"start", "end"} <= named.keys() and rows.duplicated().mean() < 0.5:
        return pd.DataFrame({name: named[name] for name in ("start", "end")})
    names = [table.header[at] for at in rows.columns[:-1]]
    holds_parts = (
        TRANSCRIPT.match(rows[at].iloc[0]) or not {"tx", "transcript", "isoform", "exon"}.isdisjoint(words(name))
        for at, name in zip(rows.columns, names, strict=False)
        if not rows.duplicated([at, "gene"]).any()
    )
    return rows[[]] if any(holds_parts) else None


def _by_assay(table: Table, x: np.ndarray, samples: pd.Index) -> tuple[dict[str, np.ndarray], pd.Index]:
    """Columns such as ``A_count`` and ``A_FPKM`` are two assays of one sample."""
    columns: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for at, (unit, rest) in enumerate(map(unit_named, samples)):
        columns[unit or "values"][tuple(rest)] = at
    stated = [own for unit, own in columns.items() if unit != "values"]
    first = (stated or [{}])[0]
    if len(columns) > 1 and all(own.keys() == first.keys() for own in columns.values()) and all(first):
        word = r"[\W_]*(?i:raw|read|expected|est|log2|count|[fr]pkm|tpm|cpm|norm(?:ali[sz]ed)?)s?(?![a-z])[\W_]*"
        names = [re.sub(f"^(?:{word})+|(?:{word})+$", "", samples[at]) for at in first.values()]
        return {unit: x[[own[name] for name in first]] for unit, own in columns.items()}, pd.Index(names, dtype=str)
    if len(stated) > 1:
        examples = listing(samples[min(own.values())] for own in stated)
        raise InputError(f"The columns of {table.path} are in different units ({examples}); keep those of one unit.")
    return {"values": x}, samples


def _set_aside(table: Table, columns: dict[str, str], context: ReadContext) -> None:
    if columns:
        described = [f"{name!r}" + (f" ({kind})" if kind else "") for name, kind in columns.items()]
        more = f" and {len(described) - 12} more" if len(described) > 12 else ""
        context.summary.append(f"{table.path.name}: set aside {', '.join(described[:12])}{more}.")


def _from_gene_rows(table: Table, context: ReadContext) -> Assays:
    id_column = _checked_id_column(table, context)
    ids, samples = _row_gene_ids(table, id_column), pd.Index([table.header[at] for at in table.numeric], dtype=str)
    genes, var = gene_rows(ids), gene_table(ids, table.frame())
    parts = _parts_of_genes(table, ids, id_column)
    if (owners := genes_of(ids, table.path, context)) is not None:
        genes &= owners.notna().to_numpy()
        var = pd.DataFrame(index=pd.Index(owners.fillna("").tolist(), dtype=str))
        parts = var[[]]
    x, var, parts = _rows_of(table.numbers, genes).T, var[genes], None if parts is None else parts[genes]
    below = [
        [row[position].strip() if position < len(row) else "" for position in (0, *table.numeric)]
        for row in table.subheaders
    ]
    if plain(table.header[0]) == "hybridization_ref" and below:
        table.check(range(len(samples)))
        assays = np.array(below[0][1:])
        matrices = {str(name): x if (assays == name).all() else x[assays == name] for name in dict.fromkeys(assays)}
        if "scaled_estimate" in matrices:
            matrices["tpm"] = matrices.pop("scaled_estimate") * 1e6
        matrices.pop("transcript_id", None)
        return Assays(table.path, matrices, pd.DataFrame(index=samples[assays == assays[0]]), var)

    found = holding_annotation(samples.tolist(), x.T, var.index.tolist())
    kept = ~np.isin(np.arange(len(samples)), list(found))
    table.check(np.flatnonzero(kept))
    text = [table.header[at] for at in table.text if at != id_column and table.header[at]]
    _set_aside(table, dict.fromkeys(text, "") | {samples[at]: kind for at, kind in found.items()}, context)
    if unknown := [name for name in text if not names_annotation(name)]:
        context.warn(f"Columns {listing(unknown)} hold text, and are not read as samples.")
    if "" in samples[kept]:
        raise InputError(f"{table.path} has a column of values without a name; name it, or remove it.")
    obs, x = pd.DataFrame({row[0]: row[1:] for row in below if row[0]}, samples)[kept], _rows_of(x, kept)
    if [plain(name) for name in table.header[:6]] == ["geneid", "chr", "start", "end", "strand", "length"]:
        files = pd.Index([PureWindowsPath(name).name.removesuffix(".bam") for name in obs.index], dtype=str)
        return Assays(table.path, {"counts": x}, obs.set_axis(files) if files.is_unique else obs, var, parts=parts)
    matrices, names = _by_assay(table, x, obs.index)
    obs = obs if len(matrices) == 1 else pd.DataFrame(index=names)
    return Assays(table.path, matrices, obs, var, unit_by_name(table.path.name), parts=parts)


def _checked_id_column(table: Table, context: ReadContext) -> int:
    id_column = _id_column(table, context)
    if not table.numeric or not len(table.numbers):
        others = [table.header[at] for at in table.text if at != id_column]
        aside = f", only {listing(others)}" if others and len(table.numbers) else ""
        raise InputError(f"{table.path} holds no expression values{aside}; check the file.")
    ids = table.text[id_column][:1000]
    numbered = all(map(str.isdecimal, ids)) and len(set(ids)) > 0.9 * len(ids)
    values_instead = not numbered and all(map(is_number, ids)) and plain(table.header[id_column]) not in HEADINGS
    if values_instead or not any(ids):
        raise InputError(_NO_IDS.format(table.path))
    if table.headerless:
        raise InputError(f"{table.path} has no header; add a first row that names each sample.")
    return id_column


def _from_sample_rows(file: TableFile, layout: Layout, context: ReadContext) -> Assays:
    names = [layout.header[at] for at in layout.numeric]
    asked_for = {plain(name) for name in context.named_columns}
    genes = genes_among(names) if any(names) else np.ones(len(names), dtype=bool)
    if not genes.any():  # ids of no known kind
        genes = np.array([plain(name) not in HEADINGS for name in names])
    genes &= [name[:3] == "ENS" or plain(name) not in asked_for for name in names]
    table = file.read(layout := layout.with_text(np.compress(~genes, layout.numeric)))
    if labels := labels_among([table.header[at] for at in table.numeric], table.numbers):
        table = file.read(layout.with_text(table.numeric[at] for at in labels))
    id_column, ids = _checked_id_column(table, context), [table.header[at] for at in table.numeric]
    table.check(range(len(ids)))
    if context.sample_column and plain(table.header[id_column]) == plain(context.sample_column):
        context.used.add("sample_column")
    samples = gene_rows(table.text[id_column])
    obs = table.frame().set_axis(pd.Index(table.text[id_column], dtype=str))
    obs = obs.loc[samples, obs.columns != ""]
    context.summary.append(
        f"{table.path.name}: a sample in each row, named by {table.header[id_column] or 'the first column'!r}."
    )
    _set_aside(table, {name: "" for name in obs.columns if name != table.header[id_column]}, context)
    x, var = _rows_of(table.numbers, samples), gene_table(ids, pd.DataFrame())
    assays = Assays(table.path, {"values": x}, obs, var, unit_by_name(table.path.name))
    if (owners := genes_of(ids, table.path, context)) is not None:
        assays.matrices = {"values": x[:, owners.notna()]}
        assays.var = assays.parts = pd.DataFrame(index=pd.Index(owners.dropna().tolist(), dtype=str))
    return assays


def read_matrix(file: TableFile, context: ReadContext) -> Assays | pd.DataFrame:
    """Tell which way round a table lies, and part the expression from the rest. Facts of genes alone give a `var`."""
    layout = file.layout()
    if _genes_are_rows(file.head(layout), context) is False:
        return _from_sample_rows(file, layout, context)
    table = file.read(layout.with_text(named_as_annotation(layout.header, layout.numeric)))
    rows = table.text[_id_column(table, context)]
    if not table.numeric and "length" in (genes := gene_table(rows, table.frame())):
        return genes
    by_gene, columns = _genes_are_rows(table, context), [table.header[at] for at in table.numeric]
    if by_gene is None:
        _checked_id_column(table, context)
        if plain(table.header[_id_column(table, context)]) in (*SAMPLE_IDS, *PATIENT_IDS) and len(table.text) > 1:
            by_gene = False
        elif max(len(rows), len(columns)) > MAX_SAMPLES or min(len(rows), len(columns)) == 1:
            by_gene = len(rows) > len(columns)
        else:
            raise InputError(
                f"In {table.path} either the rows ({listing(rows, 2)}) or the columns ({listing(columns, 2)}) could "
                "be the genes; head the column of ids with 'gene' if they are genes, or else use known gene ids."
            )
    return _from_gene_rows(table, context) if by_gene else _from_sample_rows(file, layout, context)
