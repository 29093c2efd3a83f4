"""Stages as people write them, and the early and late stage groups."""

import re

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.samples import Labelled, as_text, check_classes, labelled_rows, primary_tumours
from renalis._data.slots import check_samples, column
from renalis._util.errors import InputError, listing

STAGE_LABEL = "ajcc_pathologic_stage"
STAGE_GROUPS = {"early": ("I", "II"), "late": ("III", "IV")}
STAGES = ("I", "II", "III", "IV")
# Five folds need a patient each, and the lasso's subsamples two to fit on.
MIN_PER_GROUP = 5

_GROUP_OF = {name: group for group, stages in STAGE_GROUPS.items() for name in (group, *stages)}
_NUMBER_OF = {"I": 1, "II": 2, "III": 3, "IV": 4, "early": 1.5, "late": 3.5}
_NUMBERED = re.compile(r"(IV|I{1,3}|[1-4])(?:\.0|([A-D]\d?))?")
_OUTSIDE = re.compile(r"0(?:\.0|A|IS)?|X|IS|TIS")


def _bare(text: str) -> str:
    return re.sub(r"STAGE|[\s_]", "", text.upper())


def gdc_spelling(text: str) -> str:
    """``3a`` as ``Stage IIIA``; text that is not stage I to IV stays as it is."""
    numbered = _NUMBERED.fullmatch(_bare(text))
    return f"Stage {_parse(text)}{numbered[2] or ''}" if numbered else text


def _parse(text: str) -> str | None:
    """I to IV, a stage group, None for a stage outside I to IV, or "?"."""
    bare = _bare(text)
    if numbered := _NUMBERED.fullmatch(bare):
        return STAGES[int(numbered[1]) - 1] if numbered[1].isdigit() else numbered[1]
    if bare.lower() in STAGE_GROUPS:
        return bare.lower()
    return None if _OUTSIDE.fullmatch(bare) else "?"


def read_stages(adata: AnnData, label: str) -> pd.Series:
    """Each row's stage as I to IV, as early or late where only that is known, or NaN."""
    check_samples(adata)
    text = as_text(column(adata.obs, label, "obs"))
    parsed = {value: _parse(value) for value in text.dropna().unique()}
    if unknown := [value for value, stage in parsed.items() if stage == "?"]:
        raise InputError(
            f"{label!r} holds values that are not stages: {listing(unknown)}. Write I to IV (as 'Stage IIIA', "
            "'III' or 3) or early and late, leave unknown stages empty, or name another column."
        )
    return text.map(parsed).astype(object)


def holds_stages(adata: AnnData, label: str) -> bool:
    """Whether a column is one of stages I to IV: all its values read as such, and its name or one of them says so."""
    check_samples(adata)
    values = as_text(column(adata.obs, label, "obs")).dropna().unique()
    named = any("stage" in text.lower() for text in (label, *values))
    return named and all(_parse(value) in (*STAGES, None) for value in values)


def stage_numbers(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """1 to 4, halfway where only the stage group is known, or NaN; and whether each value is a stage or a gap."""
    parsed = text.map(_parse, na_action="ignore")
    return parsed.map(_NUMBER_OF).astype(float), parsed != "?"


def stages_in(obs: pd.DataFrame) -> np.ndarray:
    """The `stage_numbers` of the usual column; NaN if there is none."""
    return stage_numbers(as_text(obs.get(STAGE_LABEL, pd.Series(None, obs.index))))[0].to_numpy()


def stage_groups(stages: pd.Series) -> pd.Series:
    """Early or late."""
    return stages.map(_GROUP_OF).astype(object)


def staged_tumours(adata: AnnData, label: str) -> Labelled:
    """The staged primary tumours, one per patient, with their stages."""
    return primary_tumours(adata, read_stages(adata, label))


def class_rows(adata: AnnData, label: str) -> Labelled:
    """The rows that train on any label column, with stages such as IIIA and IIIB as one class."""
    return staged_tumours(adata, label) if holds_stages(adata, label) else labelled_rows(adata, label)


def early_or_late(adata: AnnData, label: str, minimum: int = 0) -> Labelled:
    """The staged primary tumours with their stage groups; with `minimum`, each must have that many."""
    staged = staged_tumours(adata, label)
    rows = Labelled(stage_groups(staged.labels), staged.left_out)
    if minimum:
        check_classes(rows, label, minimum)
    return rows
