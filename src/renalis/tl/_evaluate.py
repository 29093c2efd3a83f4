"""Score a whole recipe on patients that it never saw."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from joblib import Parallel, delayed

from renalis._core.folds import deal_folds
from renalis._core.metrics import MEASURES, score
from renalis._data.matrix import result_holder, stored_values
from renalis._data.samples import Labelled, as_text, check_classes, labelled_rows, patient_strata, patients
from renalis._data.units import settle_unit, stated_unit
from renalis._util.errors import InputError, check_count
from renalis._util.messages import hushed, note, progress, tell
from renalis.tl._inputs import params
from renalis.tl._model import Model, OnLogValues


def _in_memory(adata: AnnData, unit: str | None, layer: str | None) -> AnnData:
    """Only what a model reads, so that taking a fold is cheap."""
    uns = {"unit": settle_unit(adata, unit, layer)} if unit or stated_unit(adata, layer) else {}
    return AnnData(stored_values(adata, layer), adata.obs.copy(), adata.var.copy(), uns)


def _targets(model: Model, adata: AnnData, label: str) -> Labelled:
    return getattr(model, "targets", labelled_rows)(adata, label)


def _run_fold(
    model: Model, cohort: AnnData, train: np.ndarray, tested: AnnData, truth: pd.Series, label: str
) -> tuple[pd.DataFrame, list[str]]:
    test = tested[truth.index].copy()
    known = {
        "patient": patients(test).to_numpy(),
        "label": as_text(test.obs[label]).to_numpy(),
        "truth": truth.to_numpy(),
    }
    with hushed():
        fitted = deepcopy(model).fit(cohort[train].copy(), label)
        test.obs = test.obs.drop(columns=label)  # no model can read the answer
        table = fitted.predict(test)
    return table.reset_index(drop=True).assign(**known), list(getattr(fitted, "notes_", []))


def score_table(table: pd.DataFrame, classes: list[str]) -> dict[str, float]:
    """The measures of a table of predictions that has a ``truth`` column."""
    chances = table.reindex(columns=[f"p_{name}" for name in classes], fill_value=0).to_numpy(dtype=float)
    return score(table["truth"].to_numpy(), table["prediction"].to_numpy(), chances, classes)


def _summarise(predictions: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    by_fold = [table for _, table in predictions.groupby(["repeat", "fold"])]
    folds = pd.DataFrame(
        {"repeat": table["repeat"].iloc[0], "fold": table["fold"].iloc[0], "n_samples": len(table)}
        | score_table(table, classes)
        for table in by_fold
    )
    on_ok = pd.DataFrame(score_table(table[table["status"] == "ok"], classes) for table in by_fold)
    return {
        **folds[list(MEASURES)].mean().to_dict(),
        "sd": folds[list(MEASURES)].std().to_dict(),
        "ok_share": float((predictions["status"] == "ok").mean()),
        "ok": on_ok.mean().to_dict(),
        "folds": folds,
    }


def _without_known_patients(rows: Labelled, external: AnnData, cohort: AnnData) -> Labelled:
    known = patients(external)[rows.labels.index].isin(patients(cohort))
    if known.all():
        raise InputError(
            "The external cohort has no labelled patient that is not also in the training cohort; give other "
            "patients, or distinct ids if they only share names."
        )
    overlap = {"patient in the training cohort": int(known.sum())} if known.any() else {}
    return Labelled(rows.labels[~known], rows.left_out | overlap)


def evaluate(
    adata: AnnData,
    model: Model | Any,
    label: str,
    *,
    folds: int = 5,
    repeats: int = 3,
    external: AnnData | None = None,
    seed: int = 0,
    n_jobs: int = 1,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str = "evaluate",
    copy: bool = False,
) -> AnnData | None:
    """Cross-validate a model's whole recipe on stratified, patient-wise, repeated folds.

    Every fold fits a copy of `model` anew, gene selection included, without any sample of the held-out
    patients. The folds depend on the patients, their classes and `seed`, so models can share them.

    Parameters
    ----------
    model
        A renalis model, or a scikit-learn classifier with ``predict_proba``, which gets log values.
    external
        Instead of folds, train on all of `adata` and score this cohort, less the patients that both hold.
    n_jobs
        Folds to run at once. renalis models already use every core within a fold.

    Returns
    -------
    A copy if `copy`. Writes ``uns[key_added]``: ``accuracy``, ``balanced_accuracy``, ``macro_f1`` and ``auroc``
    (means over folds, of every sample); ``sd``; ``ok_share`` and ``ok`` (the same on samples of that status);
    ``folds``; out-of-fold ``predictions``; ``class_sizes``; ``left_out``; ``notes``; ``params``.
    """
    check_count("folds", folds, 2)
    check_count("repeats", repeats)
    check_count("seed", seed, 0)
    holder = result_holder(adata, copy)
    description = " ".join(repr(model).split())
    model = OnLogValues(model) if hasattr(model, "predict_proba") else model
    tested = cohort = _in_memory(adata, unit, layer)
    rows = _targets(model, cohort, label)
    check_classes(rows, label, folds if external is None else 1, "use fewer folds or add patients")
    classes = sorted(rows.labels.unique())

    if external is None:
        patient = patients(cohort)
        owner, strata = patient_strata(cohort, rows.labels)
        check_count("patients", len(strata), folds)
        splits = {}
        for repeat in range(repeats):
            assigned = deal_folds(strata, folds, np.random.default_rng([seed, repeat]))[owner]
            for fold in range(folds):
                truth = rows.labels[assigned == fold]
                splits[repeat + 1, fold + 1] = (~patient.isin(patient[truth.index]).to_numpy(), truth)
    else:
        tested = _in_memory(external, stated_unit(external, layer) or unit, layer)
        rows = _without_known_patients(_targets(model, tested, label), tested, cohort)
        splits = {(1, 1): (np.ones(cohort.n_obs, dtype=bool), rows.labels)}
    tell(rows.describe())

    jobs = (delayed(_run_fold)(model, cohort, train, tested, truth, label) for train, truth in splits.values())
    try:
        tables, notes = zip(*progress(Parallel(n_jobs, return_as="generator")(jobs), "Folds", len(splits)), strict=True)
    except InputError as error:
        raise InputError(f"Fitting or scoring a fold failed. {error}") from error
    predictions = pd.concat(tables, keys=list(splits), names=["repeat", "fold", None]).reset_index(["repeat", "fold"])
    predictions = predictions.reset_index(drop=True)
    said = pd.Series([text for fold_notes in notes for text in fold_notes], dtype=object).value_counts()
    holder.uns[key_added] = {
        **_summarise(predictions, classes),
        "predictions": predictions.astype(dict.fromkeys(predictions.select_dtypes(exclude="number"), "category")),
        "class_sizes": rows.labels.value_counts().sort_index().rename_axis(None).to_frame("n_samples"),
        "left_out": rows.left_out,
        "notes": [note(f"In {count} of {len(splits)} folds: {text}") for text, count in said.items()],
        "params": params(model=description, label=label, seed=seed, external=external is not None, layer=layer)
        | ({"folds": folds, "repeats": repeats} if external is None else {}),
    }
    return holder if copy else None
