"""Sort a file, a folder or an archive into expression and the tables that describe it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from renalis._util.errors import InputError, listing
from renalis.io._archive import is_archive, on_disk, unpacked
from renalis.io._context import ReadContext
from renalis.io._limits import MAX_MEMBERS
from renalis.io._names import plain
from renalis.io.clinical.files import is_json, read_json, read_labels
from renalis.io.clinical.labels import LabelTable
from renalis.io.formats import cbioportal
from renalis.io.formats.assays import ASSAY_UNITS, Assays
from renalis.io.formats.experiment import is_r_file, read_r_file
from renalis.io.formats.matrix import holds_expression, read_matrix
from renalis.io.formats.sample_files import assay_columns, read_sample_files, sample_names
from renalis.io.tables.files import open_table
from renalis.io.tables.rows import TableFile

_CLINICAL_NAME = re.compile(r"clinical|sample_?sheet|^metadata.*\.json|^manifest\.txt|^gdc_manifest|phenotype")
# What downloads and pipelines leave beside the data. Whatever else they leave is told by its contents.
_BYSTANDER = re.compile(
    r"^(annotations\.txt|readme|license|meta_|cases_|follow_up\.tsv|exposure|family_history|pathology_detail|bs_abund)"
    r"|zscores|sj\.out\.tab|flendist"
)
_TOOL_FOLDER = re.compile(r"^(\.|~\$|__MACOSX|logs$|aux_info$)|_STAR(genome|pass1|tmp)$")
_OF_TRANSCRIPTS = re.compile(r"^quant\.sf|isoforms")
_TABLE_NAME = re.compile(r"\.(tsv|csv|txt|tab|xlsx?|parquet|sf|counts|\w*results)(\.(gz|bz2|xz|zst))?$")


@dataclass
class Contents:
    """What one input holds."""

    expression: list[Assays] = field(default_factory=list)
    labels: list[LabelTable] = field(default_factory=list)
    genes: pd.DataFrame | None = None


def _assays_in(file: TableFile) -> tuple[str, ...]:
    return tuple(assay_columns(file.head(file.layout())))


def _read_file(path: Path, context: ReadContext, *, labels_only: bool = False) -> Contents:
    if is_json(path):
        return Contents(labels=[read_json(path, context)])
    file: Assays | TableFile
    if not is_r_file(path):
        file = open_table(path, context, lambda sheet: holds_expression(sheet, context) != labels_only)
    elif isinstance(file := read_r_file(path, context), Assays):
        if labels_only:
            raise InputError(f"{path} holds expression; give the labels as a data frame or a text table.")
        return Contents([file])
    if labels_only or not holds_expression(file, context):
        return Contents(labels=read_labels(file, context))
    if _assays_in(file):
        return Contents([read_sample_files([path], context, file)])
    if isinstance(found := read_matrix(file, context), pd.DataFrame):
        return Contents(genes=found)
    if path.name.startswith("data_"):
        found.usual_unit = cbioportal.stated_unit(path) or found.usual_unit
    return Contents([found])


def _files_in(folder: Path) -> list[Path]:
    files = []
    for path in folder.rglob("*"):
        if path.is_file() and not any(map(_TOOL_FOLDER.search, path.relative_to(folder).parts)):
            files.append(path)
        if len(files) > MAX_MEMBERS:
            raise InputError(
                f"{folder} holds more than the limit of {MAX_MEMBERS:,} files; give the folder of the data."
            )
    return sorted(files)


def _one_level(paths: list[Path], context: ReadContext) -> list[Path]:
    """Salmon and RSEM write both transcripts and genes: the genes, unless the user gives a map of transcripts."""
    of_genes = [path for path in paths if re.search(r"genes\.(sf|results)", path.name)]
    of_transcripts = [path for path in paths if _OF_TRANSCRIPTS.search(path.name)]
    unwanted = set(of_genes if context.tx2gene else of_transcripts) if of_genes and of_transcripts else set()
    tx2gene = context.tx2gene and Path(context.tx2gene).resolve()
    return [path for path in paths if path not in unwanted and not (tx2gene and path.resolve() == tx2gene)]


def _like_files(paths: Sequence[Path], context: ReadContext, folder: Path) -> tuple[list[Path], list[Path]]:
    """The files of one sample each, all of one kind, and the other tables."""
    kinds: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    # Files that end alike are alike: one look serves them all, and reading checks each.
    looked_at: dict[str, tuple[str, ...]] = {}
    for path in paths:
        ending = path.name.partition(".")[2]
        if ending not in looked_at or "." not in ending.removesuffix(".gz") or not looked_at[ending]:
            looked_at[ending] = ()
            with suppress(InputError):  # it is read again among the others
                looked_at[ending] = _assays_in(open_table(path, ReadContext()))
        kinds[looked_at[ending]].append(path)
    others = kinds.pop((), [])
    fitting = [kind for kind in kinds if context.unit in {ASSAY_UNITS.get(plain(name)) for name in kind}] or list(kinds)
    if len(fitting) > 1:
        examples = listing(kinds[kind][0].name for kind in fitting)
        raise InputError(
            f"{folder} holds files of different kinds ({examples}); choose with --unit, or keep them apart."
        )
    return kinds[fitting[0]] if fitting else [], others


def _beside_samples(path: Path, singles: list[Path], context: ReadContext) -> list[LabelTable]:
    """The labels in a table that lies among files of one sample. One that is named like those must be one of them."""
    try:
        file = open_table(path, context)
        if not holds_expression(file, context):
            return read_labels(file, context)
        found = read_matrix(file, ReadContext(tx2gene=context.tx2gene))
    except InputError:
        if "".join(path.suffixes[-2:]) in {"".join(one.suffixes[-2:]) for one in singles}:
            raise
    else:
        if isinstance(found, Assays) and len(found.var) > 1 and not set(found.obs.index) <= set(sample_names(singles)):
            raise InputError(
                f"{path.parent} holds both files of one sample and the matrix {path.name}; keep them apart."
            )
    context.summary.append(f"Passed over {path.name}.")
    return []


def _read_folder(folder: Path, context: ReadContext) -> Contents:
    contents, tables, files = Contents(), [], _files_in(folder)
    for path in cbioportal.study_files(files, context.unit) or files:
        name = path.name.lower()
        if _CLINICAL_NAME.search(name) and (_TABLE_NAME.search(name) or is_json(path) or is_archive(path)):
            contents.labels += read_source(path, context).labels
        elif _TABLE_NAME.search(name) and not _BYSTANDER.search(name):
            tables.append(path)
    singles, others = _like_files(_one_level(tables, context), context, folder)
    if singles:
        context.summary.append(f"{folder.name}: a sample from each file like {singles[0].name}.")
        contents.expression.append(read_sample_files(singles, context))
    for path in others:
        found = Contents(labels=_beside_samples(path, singles, context)) if singles else _read_file(path, context)
        contents.expression += found.expression
        contents.labels += found.labels
    if not contents.expression and not contents.labels:
        raise InputError(f"{folder} holds no expression or clinical files that renalis knows; check the path.")
    return contents


def read_source(path: Path, context: ReadContext, *, labels_only: bool = False) -> Contents:
    """With `labels_only`, a file is a clinical table whatever it holds."""
    with on_disk(path) as path:
        if path.is_dir():
            return _read_folder(path, context)
        if is_archive(path):
            with unpacked(path) as folder:
                return _read_folder(folder, context)
        return _read_file(path, context, labels_only=labels_only)
