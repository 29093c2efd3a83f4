"""Sort a file, a folder or an archive into expression and the tables that describe it."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from xopen import xopen

from renalis._util.errors import InputError, listing
from renalis._util.messages import tell
from renalis.io._annotate import Annotation
from renalis.io._archive import is_archive, unpacked
from renalis.io._assays import ASSAY_UNITS, Assays
from renalis.io._clinical import standard_table
from renalis.io._experiment import read_rds
from renalis.io._gdc_records import json_table, sheet_table
from renalis.io._genes import gene_table
from renalis.io._limits import MAX_MEMBERS
from renalis.io._matrix import describes_samples, matrix_assays
from renalis.io._names import GENE_IDS, find, plain
from renalis.io._rows import Table, readable
from renalis.io._sample_files import assay_columns, read_sample_files
from renalis.io._table import read_table

_JSON = re.compile(r"\.json(\.gz)?$")
_ANNOTATION_NAME = re.compile(r"clinical|sample_?sheet|^metadata.*\.json|^manifest\.txt|^gdc_manifest|phenotype")
# What downloads and pipelines leave beside the data.
_BYSTANDER = re.compile(
    r"^(annotations\.txt|readme|license|meta_|cases_|follow_up|exposure|family_history|pathology_detail|quant\.sf)"
    r"|isoforms|zscores|\.(summary|log|parcel|md|pdf|html|png|svs|xml|bam|bai|py|r|sh)$"
)
_TABLE_NAME = re.compile(r"\.(tsv|csv|txt|tab|xlsx?|parquet|sf|counts|\w*results)(\.(gz|bz2|xz|zst))?$")


@dataclass
class Contents:
    """What one input holds."""

    expression: list[Assays] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    genes: pd.DataFrame | None = None


def read_annotation(path: Path) -> Annotation:
    """A clinical table, a sample sheet, a manifest or GDC's JSON."""
    if _JSON.search(path.name.lower()):
        with readable(path, "the GDC's JSON"), xopen(path, "rb") as file:
            return path, standard_table(json_table(json.load(file)), path)
    frame = read_table(path, None).frame()
    visits = path.with_name("follow_up.tsv")
    if path.name == "clinical.tsv" and visits.is_file():
        frame = _with_follow_ups(frame, read_table(visits, None).frame())
    return path, standard_table(sheet_table(frame), path)


def _with_follow_ups(clinical: pd.DataFrame, visits: pd.DataFrame) -> pd.DataFrame:
    visits = visits.set_axis([plain(name) for name in visits.columns], axis=1)
    names = [plain(name) for name in clinical.columns]
    key = next((name for name in ("cases_submitter_id", "case_submitter_id") if name in names and name in visits), None)
    if key is None or "days_to_follow_up" not in visits:
        return clinical
    last = pd.to_numeric(visits["days_to_follow_up"], errors="coerce").groupby(visits[key]).max()
    return clinical.assign(days_to_follow_up=clinical.iloc[:, names.index(key)].map(last))


def _is_annotation(table: Table) -> bool:
    return not assay_columns(table) and describes_samples(table)


def _read_file(path: Path, as_text: Collection[str]) -> Contents:
    if _JSON.search(path.name.lower()):
        return Contents(annotations=[read_annotation(path)])
    if path.suffix.lower() == ".rds":
        return Contents([read_rds(path)])
    if _is_annotation(read_table(path, None, head_only=True)):
        return Contents(annotations=[read_annotation(path)])
    table = read_table(path, as_text)
    if assay_columns(table):
        return Contents([read_sample_files([path], table)])
    columns = table.frame()
    at = find([plain(name) for name in columns.columns], GENE_IDS)
    if (
        not table.numeric
        and at is not None
        and "length" in (genes := gene_table(columns.iloc[:, at].tolist(), columns))
    ):
        return Contents(genes=genes)
    return Contents([matrix_assays(table)])


def _files_in(folder: Path) -> list[Path]:
    files = []
    for path in folder.rglob("*"):
        hidden = any(
            part.startswith((".", "~$", "__MACOSX")) or part in ("logs", "aux_info")
            for part in path.relative_to(folder).parts
        )
        if path.is_file() and not hidden:
            files.append(path)
        if len(files) > MAX_MEMBERS:
            raise InputError(
                f"{folder} holds more than the limit of {MAX_MEMBERS:,} files; give the folder of the data."
            )
    return sorted(files)


def _like_files(paths: Sequence[Path], unit: str | None, folder: Path) -> tuple[list[Path], list[Path]]:
    """The files of one sample each, all of one kind, and the other tables."""
    kinds: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    # Files that end alike are alike: one look serves them all, and reading checks each.
    looked_at: dict[str, tuple[str, ...]] = {}
    for path in paths:
        ending = path.name.partition(".")[2]
        if ending not in looked_at or "." not in ending.removesuffix(".gz") or not looked_at[ending]:
            looked_at[ending] = tuple(assay_columns(read_table(path, head_only=True)))
        kinds[looked_at[ending]].append(path)
    others = kinds.pop((), [])
    fitting = [kind for kind in kinds if unit in {ASSAY_UNITS.get(plain(name)) for name in kind}] or list(kinds)
    if len(fitting) > 1:
        examples = listing(kinds[kind][0].name for kind in fitting)
        raise InputError(
            f"{folder} holds files of different kinds ({examples}); choose with --unit, or keep them apart."
        )
    return kinds[fitting[0]] if fitting else [], others


def _read_folder(folder: Path, unit: str | None, as_text: Collection[str]) -> Contents:
    contents, tables = Contents(), []
    files = _files_in(folder)
    study = any(path.name == "meta_study.txt" or path.name.startswith("data_mrna") for path in files)
    for path in files:
        name = path.name.lower()
        if study and not re.match(r"data_(clinical_(patient|sample)|m?rna_seq(?!.*(zscores|normal)))", name):
            continue
        if _ANNOTATION_NAME.search(name) and (_TABLE_NAME.search(name) or _JSON.search(name) or is_archive(path)):
            contents.annotations += read_source(path).annotations
        elif _TABLE_NAME.search(name) and not _BYSTANDER.search(name):
            tables.append(path)
    singles, others = _like_files(tables, unit, folder)
    if singles:
        tell(f"Reading {len(singles)} files of one sample each.")
        contents.expression.append(read_sample_files(singles))
    for path in others:
        found = _read_file(path, as_text)
        if singles and found.expression:
            raise InputError(f"{folder} holds both files of one sample and the matrix {path.name}; keep them apart.")
        contents.expression += found.expression
        contents.annotations += found.annotations
    if not contents.expression and not contents.annotations:
        hint = (
            " salmon's quant.sf holds transcripts; run it with --geneMap."
            if any(p.name == "quant.sf" for p in files)
            else ""
        )
        raise InputError(f"{folder} holds no expression or clinical files that renalis knows; check the path.{hint}")
    return contents


def read_source(path: Path, unit: str | None = None, as_text: Collection[str] = ()) -> Contents:
    """`unit` chooses among a folder's kinds of file; columns named in `as_text` are not genes."""
    if path.is_dir():
        return _read_folder(path, unit, as_text)
    if not path.exists():
        raise InputError(f"There is no file or folder {path}; check the path.")
    if is_archive(path):
        with unpacked(path) as folder:
            return _read_folder(folder, unit, as_text)
    return _read_file(path, as_text)
