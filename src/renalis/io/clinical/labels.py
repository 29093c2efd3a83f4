"""Clinical tables of any origin, under renalis's names and spellings."""

import re
from dataclasses import dataclass

import pandas as pd

from renalis._data.sample_types import gdc_sample_type, sample_type_column
from renalis._data.samples import as_text
from renalis._data.stages import STAGE_LABEL, gdc_spelling
from renalis._data.survival import DAYS, VITAL_LABEL
from renalis._util.errors import listing
from renalis.io._context import ReadContext
from renalis.io._names import LABELS, PATIENT_IDS, SAMPLE_IDS, find, plain, words
from renalis.io.clinical.columns import Columns, numbers_in
from renalis.io.clinical.survival import DEATH, LAST_CONTACT, survival_columns

STANDARD = (*LABELS, "sample_type", VITAL_LABEL, DAYS)
_CLINICAL_STAGE = "ajcc_clinical_stage"
_DESCRIPTORS = {"primary": "Primary Tumor", "recurrence": "Recurrent Tumor", "new primary": "Additional - New Primary"}
_OF_DIAGNOSIS = re.compile(
    r".*stage$|icd_10.*|primary_diagnosis|ajcc_.*|age_at_diagnosis|morphology|tumor_grade|tissue_or_organ_of_origin"
)
_KEPT_FROM_GDC = re.compile(rf"{_OF_DIAGNOSIS.pattern}|sex_at_birth|gender|race|primary_site|disease_type")
_GDC_MARKS = {"cases_submitter_id", "case_submitter_id", "diagnosis_is_primary_disease", "classification_of_tumor"}
_PATIENT_WORDS = {"patient", "subject", "donor", "participant", "individual", "case", "pt"}
_ID_WORDS = {"id", "no", "number", "name", "code", "barcode", "identifier"}
# T, N and M are numbered like stages; other systems have stages of their own.
_NOT_AJCC = {
    "t",
    "n",
    "m",
    "pt",
    "pn",
    "pm",
    "ct",
    "cn",
    "cm",
    "cog",
    "bclc",
    "masaoka",
    "ann",
    "iss",
    "ckd",
    "fibrosis",
}


@dataclass(frozen=True, eq=False)
class LabelTable:
    """`table` has ``sample``, ``patient`` and the labels, then the file's other columns.

    `columns` has the same rows as they were written, and `origins` the column that each label came from.
    """

    source: object
    table: pd.DataFrame
    columns: Columns
    origins: dict[str, str]

    @property
    def name(self) -> str:
        """For the account of a read, which goes into reports: a file without its folder."""
        return str(getattr(self.source, "name", self.source))


def _patient_column(columns: Columns, context: ReadContext) -> pd.Series | None:
    if (cells := columns.asked_for(context.patient_column)) is not None:
        context.used.add("patient_column")
        return cells
    others = (cells for name, cells in columns if name & _PATIENT_WORDS and name <= _PATIENT_WORDS | _ID_WORDS)
    cells = next(others, None) if (usual := columns.get(*PATIENT_IDS)) is None else usual
    # A column "case" may also tell cases from controls.
    return None if cells is None or (cells.nunique() <= 2 and cells.count() > 8 and not columns.fixed) else cells


def _stage_columns(columns: Columns, context: ReadContext) -> dict[str, pd.Series]:
    """Under other names than the usual, stages show by the word in their cells, or in their name."""
    found: dict[str, list[pd.Series]] = {STAGE_LABEL: [], _CLINICAL_STAGE: []}
    for name, cells in columns:
        if cells.nunique() < 40 and name.isdisjoint(_NOT_AJCC):
            stages = cells.map(gdc_spelling, na_action="ignore").astype(object)
            said = name & {"stage", "staging", "ajcc", "uicc"} or cells.str.contains("(?i)stage").any()
            if said and stages.str.startswith("Stage ").sum() >= 0.8 * cells.count():
                found[_CLINICAL_STAGE if name & {"clinical", "clin", "c"} else STAGE_LABEL].append(stages)
    pathological = [one for one in found[STAGE_LABEL] if any(word.startswith("path") for word in words(one.name))]
    found[STAGE_LABEL] = pathological or found[STAGE_LABEL]
    chosen = {}
    for label, candidates in found.items():
        if (usual := columns.get(*LABELS[label])) is not None:
            chosen[label] = usual.map(gdc_spelling, na_action="ignore").astype(object)
        elif any((one.dropna() != candidates[0][one.notna()]).any() for one in candidates):
            names = listing(one.name for one in candidates)
            context.warn(f"In {columns.source}, any of {names} could be the stage; name one with --label.")
        elif candidates:
            chosen[label] = candidates[0]
    return chosen


def _without_wilms(stage: pd.Series, owners: list[pd.Series], source: object, context: ReadContext) -> pd.Series:
    """A bare "stage" is AJCC's only where the project has no system of its own."""
    if plain(stage.name).startswith(("ajcc", "path")) or not owners:
        return stage
    wilms = pd.concat([ids.astype(str).str.match("TARGET", na=False) for ids in owners], axis=1).any(axis=1)
    if (wilms & stage.notna()).any():
        context.warn(f"Column {stage.name!r} of {source} is not taken as AJCC stage for TARGET's patients.")
    return stage.mask(wilms)


def _sample_type(columns: Columns) -> pd.Series | None:
    tissue, descriptor, specimen = (columns.get(name) for name in ("tissue_type", "tumor_descriptor", "specimen_type"))
    if tissue is None or descriptor is None:
        stated = sample_type_column(cells for _, cells in columns)
    else:
        derived = descriptor.map(lambda word: _DESCRIPTORS.get(word.lower(), word), na_action="ignore")
        normal = "Solid Tissue Normal" if specimen is None else specimen.fillna("Solid Tissue") + " Normal"
        derived, stated = derived.mask(tissue == "Normal", normal), columns.get("sample_type")
        stated = derived if stated is None else stated.where(stated.notna(), derived)
    return None if stated is None else stated.map(gdc_sample_type, na_action="ignore")


def _labels(columns: Columns, context: ReadContext) -> dict[str, pd.Series]:
    named = {"sample": columns.get(*SAMPLE_IDS), "patient": _patient_column(columns, context)}
    named |= {label: columns.get(*spellings) for label, spellings in LABELS.items()}
    named |= _stage_columns(columns, context) | survival_columns(columns, context)
    named["sample_type"] = _sample_type(columns)
    if (ffpe := columns.get("is_ffpe")) is not None and named["preservation_method"] is None:
        named["preservation_method"] = ffpe.astype(str).str.lower().map({"true": "FFPE", "yes": "FFPE"})
    found = {label: cells for label, cells in named.items() if cells is not None}
    for ids in ("sample", "patient"):
        if ids in found and (found[ids].isna().all() or found[ids].name == getattr(named["sample_type"], "name", None)):
            del found[ids]
    if STAGE_LABEL in found:
        owners = [found[name] for name in ("project", "patient", "sample") if name in found]
        found[STAGE_LABEL] = _without_wilms(found[STAGE_LABEL], owners, columns.source, context)
    return found


def holds_labels(head: pd.DataFrame, *, beside_numbers: bool) -> bool:
    """Whether the first rows of a table without known genes describe samples or patients."""
    columns = Columns(head.iloc[:, :300], "")
    found = _labels(columns, ReadContext(quiet=True)).keys()
    has_text = any(cells.notna().any() and numbers_in(cells).isna().all() for cells in columns.all[1:])
    # Genes under unknown ids still show by their number.
    if sum(numbers_in(cells).notna().any() for cells in columns.all) >= max(10, 0.6 * len(columns.all)):
        return False
    # Xena heads its genes with "sample", so that word needs text beside it.
    keyed_text = has_text and ("sample" in found or (columns.names[0] in ("", "id") and not beside_numbers))
    return bool(found - {"sample"}) or keyed_text


def _as_numbers(cells: pd.Series) -> pd.Series:
    """Where nothing is lost: leading zeros mark ids, and grade 1.10 is not 1.1."""
    numbers, spellings = numbers_in(cells), cells.dropna().astype(str).str.replace(r"[.,]0+$", "", regex=True)
    merges = numbers.nunique() < spellings.nunique() <= 20
    return cells if numbers.count() < cells.count() or spellings.str.match(r"0\d").any() or merges else numbers


def _other_columns(columns: Columns, taken: set[str]) -> dict[str, pd.Series]:
    """A user's own columns, as numbers where they are; of the GDC's two hundred, the few about the tumour."""
    others = {}
    for at, (name, simple) in enumerate(zip(columns.frame.columns, columns.names, strict=True)):
        name = simple if columns.fixed else str(name).replace("/", "_")
        if name in ("sample", "sample_type", DAYS) and name not in taken:  # it does not hold what its name says
            name += "_as_written"
        if name and name not in taken and name not in others and (not columns.fixed or _KEPT_FROM_GDC.fullmatch(name)):
            cells = as_text(columns.frame.iloc[:, at])
            if cells.notna().any() or not columns.fixed:
                others[name] = cells if simple in (*PATIENT_IDS, *SAMPLE_IDS) else _as_numbers(cells)
    return others


def _primary_diagnoses(table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Blank the diagnosis in all rows but those of each patient's primary one."""
    flag, kind = (columns.get(name) for name in ("diagnosis_is_primary_disease", "classification_of_tumor"))
    rank = pd.Series(0, table.index)
    if flag is not None:
        rank += flag.astype(str).str.lower().map({"true": 4, "false": -8}).fillna(0).astype(int)
    if kind is not None:
        rank += kind.map(lambda word: 1 if word.lower() == "primary" else -2, na_action="ignore").fillna(0).astype(int)
    chosen = (rank == rank.groupby(table["patient"]).transform("max")) & (rank >= 0)
    for name in table.columns:
        if _OF_DIAGNOSIS.fullmatch(name):
            table[name] = table[name].where(chosen)
    return table


def _at_last_visit(table: pd.DataFrame, keys: pd.Series) -> pd.DataFrame:
    """Rows of one patient's visits all get the latest status and times, unless someone is alive after death."""
    if not (timed := [name for name in (DAYS, DEATH, LAST_CONTACT) if name in table]):
        return table
    times, by_key = table[timed].astype(float), keys.to_numpy()
    table = table.assign(**times.groupby(by_key).transform("max"))
    if VITAL_LABEL in table:
        death, seen = (
            times.max(axis=1).where(table[VITAL_LABEL] == status).groupby(by_key).transform(extreme)
            for status, extreme in (("Dead", "min"), ("Alive", "max"))
        )
        table[VITAL_LABEL] = table[VITAL_LABEL].mask(death.notna() & ~(seen > death), "Dead")
    return table


def one_row_each(table: pd.DataFrame, keys: pd.Series, source: object, context: ReadContext | None) -> pd.DataFrame:
    """Merge the rows of each key. What conflicts becomes unknown, and is a doubt if there is a `context`."""
    if keys.is_unique and keys.notna().all():
        return table.set_axis(keys.to_numpy())
    grouped = _at_last_visit(table, keys).groupby(keys.to_numpy(), sort=False)
    merged, conflicts = grouped.first(), grouped.nunique() > 1
    for label in conflicts.columns[conflicts.any()] if context else ():
        if context and label in (*STANDARD, "patient", *context.needed):
            whose = listing(conflicts.index[conflicts[label]])
            context.doubt(label, f"In {source}, {whose} have several different values of {label!r}; keep one for each.")
    return merged.mask(conflicts)


def label_table(frame: pd.DataFrame, source: object, context: ReadContext) -> LabelTable:
    """Find the labels of a table. The GDC's, with a row per diagnosis or visit, gets one per patient."""
    names = [plain(name) for name in frame.columns]
    from_gdc = not _GDC_MARKS.isdisjoint(names) and find(names, SAMPLE_IDS) is None
    columns = Columns(frame.reset_index(drop=True), source, fixed=from_gdc)
    labels = _labels(columns, context)
    table = pd.DataFrame(labels | _other_columns(columns, set(labels)), columns.frame.index)
    if from_gdc and "patient" in table:
        quiet = ReadContext()  # the user cannot mend the GDC's conflicts, so they never stop a read
        table = one_row_each(_primary_diagnoses(table, columns), table["patient"], source, quiet).reset_index(drop=True)
        context.notes += quiet.notes
        columns = Columns(table[["patient"]].set_axis([labels["patient"].name], axis=1), source, fixed=True)
    return LabelTable(source, table, columns, {label: str(cells.name) for label, cells in labels.items()})
