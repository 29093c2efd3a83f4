"""What a sample is and, for a kidney tumour, how advanced it is and what the outlook is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.intake import in_memory
from renalis._data.sample_types import NORMAL, OTHER, PRIMARY, names_normal_tissue
from renalis._data.samples import stated_kinds
from renalis._data.slots import check_unique
from renalis._data.survival import STRATA, SURVIVAL_COLUMNS
from renalis._data.tissues import KIDNEY_PROJECTS, biopsy_organs, in_words
from renalis._util.errors import InputError, listing
from renalis._util.files import StrPath
from renalis._util.messages import info, note, quiet
from renalis.models._base import Model
from renalis.models._load import load
from renalis.models._method import Results, first_reason
from renalis.models._tissue import POOR_LIBRARY
from renalis.models.ready import ORIGIN, READY, STAGE_MODELS, SURVIVAL

# Each question's columns: the profile's name for each, and the model's.
_COLUMNS = {
    "origin": {
        "origin": "prediction", "origin_name": "name", "origin_probability": "probability", "origin_ranking": "ranking",
        "origin_group": "group", "origin_group_probability": "group_probability", "host_tissue": "host_tissue",
        "host_fraction": "host_fraction",
    },
    "stage": {"stage": "prediction", "p_late": "p_late"},
    "survival": {
        **{name: name for name in ("risk_group", *SURVIVAL_COLUMNS.values(), "risk_score", "risk_percentile")},
        "survival_basis": "basis",
    },
}  # fmt: skip
_TEXT = (
    "origin", "origin_name", "origin_ranking", "origin_group", "host_tissue", "stage", "risk_group", "survival_basis"
)  # fmt: skip
# What a primary tumour of the kidney may hold, as its neighbours, its stroma and its immune cells.
_AROUND_KIDNEY, _MUCH_HOST = ("kidney", "adrenal gland", "soft tissue", "muscle", "lymphoid tissue"), 0.3


def _model_sources(folder: StrPath | None) -> dict[str, StrPath]:
    """Each ready model's file in `folder` or, if it has none, its name."""
    if folder is None:
        return {name: name for name in READY}
    files = {name: path for name in READY if (path := Path(folder, f"{name}.renalis")).is_file()}
    if not files:
        raise InputError(f"{folder} holds no file such as {READY[0]}.renalis; give the folder of renalis build-models.")
    if others := [name for name in READY if name not in files]:
        info(f"{folder} has no {listing(others)}, so the ready one is used.")
    return {name: files.get(name, name) for name in READY}


def _why_not_a_primary_kidney_tumour(adata: AnnData, origin: pd.DataFrame) -> np.ndarray:
    """For each sample, why the kidney models do not apply; or empty text."""
    called, organs = origin["prediction"].fillna("").to_numpy(object), biopsy_organs(adata.obs).to_numpy(object)
    elsewhere = pd.notna(organs) & (organs != "kidney")
    primaries_only = ", and the models are for primary tumours"
    reasons = [
        (called == "", "its origin has no call"),
        (np.array(list(map(names_normal_tissue, called))), "it is normal tissue"),
        (~np.isin(called, KIDNEY_PROJECTS), "it is not a kidney cancer"),
        (stated_kinds(adata).to_numpy() == OTHER, f"it is labelled as a metastasis or recurrence{primaries_only}"),
        (elsewhere, f"it was not taken from the kidney{primaries_only}"),
    ]
    return first_reason(*(np.where(applies, reason, "") for applies, reason in reasons))


def _doubts_of_origin(origin: pd.DataFrame) -> np.ndarray:
    """For each sample, why an answer that takes it for a primary tumour of its subtype is uncertain; or empty text."""
    hosts = origin.reindex(columns=["host_tissue", "host_fraction"])
    distant = (hosts["host_fraction"] >= _MUCH_HOST) & ~hosts["host_tissue"].isin(_AROUND_KIDNEY)
    return first_reason(
        np.where(
            distant, [f"may be a metastasis, as it holds much normal {host}" for host in hosts["host_tissue"]], ""
        ),
        np.where(origin["status"] == "uncertain", "rests on an origin that is uncertain", ""),
    )


def _label_conflicts(adata: AnnData, tissue: pd.Series) -> np.ndarray:
    kinds = stated_kinds(adata).to_numpy()
    conflicts = [(kinds == NORMAL) & (tissue == "tumour"), (kinds == PRIMARY) & (tissue == "normal")]
    notes = ["is labelled normal, but looks like a tumour", "is labelled a tumour, but looks like normal tissue"]
    return np.select(conflicts, [np.array(text, object) for text in notes], np.nan)


@dataclass(frozen=True)
class Profile:
    """The `table` of `profile`, and each model that was asked with what it said of its samples."""

    table: pd.DataFrame
    answers: list[tuple[Model, Results]]

    @classmethod
    def of(cls, adata: AnnData, models: StrPath | None, **options: Any) -> Self:
        """From samples in memory. `options` go to each model's ``apply``."""
        check_unique(adata.obs_names, "sample")
        sources, answers = _model_sources(models), []

        def ask(name: str, kind: str, samples: AnnData) -> pd.DataFrame:
            if (model := load(sources[name])).kind != kind:
                raise InputError(f"{sources[name]} is a model of {model.kind}, not of {kind}; build it anew.")
            answers.append((model, results := model.apply(samples, **options)))
            return results.table

        origin = ask(ORIGIN, "origin", adata)
        subtypes, why_not = origin["prediction"].to_numpy(object), _why_not_a_primary_kidney_tumour(adata, origin)
        doubts = pd.Series(_doubts_of_origin(origin), adata.obs_names)

        def ask_of(name: str, kind: str, rows: np.ndarray) -> None:
            """The subtype is the one that was found, and what rests on it is no surer."""
            if rows.any():
                part = adata[rows].copy()
                part.obs[STRATA] = subtypes[rows]
                with quiet():
                    table = ask(name, kind, part)
                doubt = table["sample"].map(doubts)
                unsure = (doubt != "") & table["status"].isin(["ok", "uncertain"])
                table["reason"] = table["reason"].mask(
                    unsure, doubt + ("; " + table["reason"].astype(object)).fillna("")
                )
                table.loc[unsure, "status"] = "uncertain"

        for project, name in STAGE_MODELS.items():
            ask_of(name, "stage", (why_not == "") & (subtypes == project))
        ask_of(SURVIVAL, "survival", why_not == "")

        kidney_models = [model for model, _ in answers[1:]]
        if known := np.any([model.provenance_.trained_on(adata) for model in kidney_models], axis=0).sum():
            note(f"Samples that trained the kidney models: {known}. Their answers will look better than new ones.")

        no_stage_model = [f"there is no model of the stage of {in_words(str(name))}" for name in subtypes]
        unasked = {"origin": why_not, "stage": np.where(why_not == "", no_stage_model, why_not), "survival": why_not}
        table = pd.concat([_columns_of(kind, answers, adata.obs_names, unasked[kind]) for kind in _COLUMNS], axis=1)
        poor = table["origin_reason"].fillna("").str.startswith(POOR_LIBRARY)
        normal = table["origin"].map(names_normal_tissue, na_action="ignore")
        table.insert(0, "tissue", normal.map({True: "normal", False: "tumour"}))
        table.insert(
            0, "library", np.select([table["origin_status"] == "low_coverage", poor], ["too few genes", "poor"], "ok")
        )
        table["note"] = _label_conflicts(adata, table["tissue"])
        return cls(table.reset_index(names="sample"), answers)

    def stacked(self, part: str) -> pd.DataFrame:
        """Every model's ``genes`` or ``pathways``, with the ``model`` that they are of."""
        return pd.concat([getattr(results, part).assign(model=model.name) for model, results in self.answers])


def _columns_of(
    kind: str, answers: list[tuple[Model, Results]], samples: pd.Index, unasked: np.ndarray
) -> pd.DataFrame:
    """One question's columns. A refused sample shows no figure, and one that was not asked has only its reason."""
    names = _COLUMNS[kind] | {f"{kind}_{name}": name for name in ("status", "reason", "model")}
    own = [results.table.astype(object) for model, results in answers if model.kind == kind]
    table = pd.concat(own).set_index("sample") if own else pd.DataFrame(dtype=object)
    table = table.reindex(samples, columns=list(names.values())).set_axis(list(names), axis=1).astype(object)
    table.loc[table.iloc[:, 0].isna(), list(_COLUMNS[kind])] = np.nan
    table[f"{kind}_reason"] = table[f"{kind}_reason"].where(table[f"{kind}_status"].notna(), unasked)
    return table.astype({name: float for name in _COLUMNS[kind] if name not in _TEXT})


def profile(
    adata: AnnData, *, models: StrPath | None = None, unit: str | None = None, layer: str | None = None
) -> pd.DataFrame:
    """Say what each sample is and, for a primary kidney tumour, its stage and outlook. Each is answered on its own.

    Parameters
    ----------
    adata
        Samples in rows, under any gene ids. Where `obs` has them, the stage and ``age`` sharpen the outlook, and
        ``biopsy_site`` and ``sample_type`` tell a metastasis.
    models
        The folder of `build_models`, instead of the ready models.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
    layer
        The layer that holds the values, if not ``X``.

    Returns
    -------
    DataFrame
        A row per ``sample``: its ``library`` (ok, poor or too few genes) and ``tissue`` (tumour or normal); then
        ``origin``, ``stage`` and ``risk_group`` with ``survival_1y``, ``_3y`` and ``_5y``. Each of the three has its
        figures, ``_status``, ``_reason`` and ``_model``; one that does not apply has only the reason. The manual's page
        on the profile lists the columns.

    Examples
    --------
    >>> import renalis as rn
    >>> tumours = rn.datasets.kipan()[::300]  # the ready models learned from these
    >>> rn.profile(tumours)[["sample", "origin_name", "stage", "survival_5y"]].round(2)
             sample     origin_name  stage  survival_5y
    0  TCGA-2K-A9WE   papillary RCC  early         0.88
    1  TCGA-BP-5195  clear cell RCC  early         0.88
    2  TCGA-O9-A75Z   papillary RCC  early         0.96
    """
    return Profile.of(in_memory(adata, unit, layer, strict=False), models).table
