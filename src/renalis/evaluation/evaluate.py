"""Score a whole recipe on patients that it never saw."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from joblib import Parallel, delayed

from renalis._core.uncertainty.calibration import Rule
from renalis._data.replicates import also_in, independent_patients
from renalis._data.results import params, result_holder, storable_names, storable_table
from renalis._data.samples import (
    Labelled,
    as_classes,
    as_text,
    check_classes,
    class_key,
    labelled_rows,
    patients,
    sample_kinds,
)
from renalis._data.slots import column, read_account
from renalis._data.stages import STAGE_LABEL, read_stages
from renalis._data.survival import DAYS, VITAL_LABEL, follow_up, has_follow_up, horizon_labels, horizon_of
from renalis._data.units import in_memory, stated_unit
from renalis._util.errors import InputError, listing
from renalis._util.messages import info, note, progress, quiet
from renalis.evaluation.baselines import baseline_calls, by_category, majority
from renalis.evaluation.batches import batch_findings, batch_scores, batches_of
from renalis.evaluation.estimators import Model, OnLogValues
from renalis.evaluation.scores import gene_stability, substage_scores, summarise
from renalis.evaluation.splits import Split, batch_splits, patient_splits
from renalis.evaluation.survival import survival_scores

_GENES_PER_CLASS = 25
_KIND_NAMES = {"primary": "primary tumours", "normal": "normal tissue", "other": "metastases and other tumours"}


class _Outcome(NamedTuple):
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    genes: list[str] | None


def _targets(model: Model, adata: AnnData, label: str) -> Labelled:
    return getattr(model, "targets", labelled_rows)(adata, label)


def _run_split(
    model: Any,
    cohort: AnnData | None,
    tested: AnnData,
    split: Split,
    label: str,
    baselines: bool,
    patient: pd.Series,
    batches: pd.DataFrame,
) -> _Outcome:
    """Without a `cohort` to train on, `model` is scored as it is."""
    test = tested[split.truth.index].copy()
    known = {
        "sample": test.obs_names.to_numpy(),
        "patient": patient[test.obs_names].to_numpy(),
        "label": as_text(test.obs[label]).to_numpy(),
        "truth": split.truth.to_numpy(),
    }
    tables = {}
    with quiet():
        if cohort is not None:
            train = cohort if split.train.all() else cohort[split.train].copy()
            model = deepcopy(model).fit(train, label)
            if baselines:
                labels = getattr(model, "training_rows", lambda *given: _targets(model, *given))(train, label).labels
                rule: Rule = model.recipe.rule if hasattr(model, "recipe") else "probable"
                tables = baseline_calls(train, test, labels, label, rule)
                for name, batch in batches.items() if tested is cohort else ():
                    tables[f"{name} only"] = by_category(batch, batch[test.obs_names], labels)
        elif baselines:
            tables = {"majority": majority(pd.Series(model.provenance_.class_sizes), test.n_obs)}
        # No model can read the answer.
        test.obs = test.obs.drop(columns=[label, STAGE_LABEL, VITAL_LABEL, DAYS], errors="ignore")
        tables = {"model": model.predict(test), **tables}
        genes = list(model.class_genes(_GENES_PER_CLASS)["gene"]) if hasattr(model, "class_genes") else None
    for name, table in tables.items():
        tables[name] = table = table.reset_index(drop=True).assign(**known)
        table.insert(0, "repeat", split.repeat)
        table.insert(1, "fold", split.fold)
    return _Outcome(tables, list(getattr(model, "notes_", [])), genes)


def _new_patients_only(rows: Labelled, known: pd.Series) -> Labelled:
    if known[rows.labels.index].all():
        raise InputError(
            "The external cohort has no labelled patient that is not also in the training cohort; give other "
            "patients, or distinct ids if they only share names."
        )
    return rows.without(known[rows.labels.index], "patient in the training cohort")


def _followed_without_label(adata: AnnData, label: str) -> pd.Index:
    """Such as patients censored before a horizon: they have no class, yet their risk can be scored."""
    followed = follow_up(adata).index if has_follow_up(adata) else adata.obs_names[:0]
    return followed[as_text(adata.obs[label])[followed].isna()]


def _results(outcomes: list[_Outcome], tested: AnnData, label: str, batches: pd.DataFrame, seed: int) -> dict[str, Any]:
    names = [name for name in outcomes[0].tables if all(name in outcome.tables for outcome in outcomes)]
    everyone = {name: pd.concat([one.tables[name] for one in outcomes], ignore_index=True) for name in names}
    tables = {name: table[table["truth"].notna()].reset_index(drop=True) for name, table in everyone.items()}
    table = tables["model"]
    of_halves = "substage" in table
    truths = set(table["truth"])
    called = {name[2:] for name in table.filter(regex="^p_")}
    classes = sorted(truths | ({"early", "late"} if of_halves else called))
    # A class that only some folds learned has no chance in the others.
    chances = list(table.filter(regex="^p_")) if not of_halves else []
    for one in tables.values():
        columns = one.columns.intersection(chances)
        one.loc[one["prediction"].notna(), columns] = one.loc[one["prediction"].notna(), columns].fillna(0)

    groups = pd.DataFrame({"kind": sample_kinds(tested).map(_KIND_NAMES)})
    if "project" in tested.obs and label != "project":
        groups.insert(0, "project", as_text(tested.obs["project"]))
    result = summarise(tables, groups.loc[table["sample"]], classes, seed)
    result["predictions"] = storable_table(table.set_axis(storable_names(table.columns), axis=1))
    if batches.shape[1]:
        alone = result["comparison"]["auroc"].reindex(batches.columns + " only").to_numpy()
        result["batches"] = batch_scores(table, batches, classes, seed).assign(auroc_alone=alone)
    if of_halves and len(by_stage := substage_scores(table, read_stages(tested, label)[table["sample"]])):
        result["substage"] = by_stage
    if len(lists := [one.genes for one in outcomes if one.genes]) > 1:
        result["stability"] = gene_stability(lists)
    if has_follow_up(tested):
        survival = survival_scores(everyone["model"], tested, classes, seed)
        if len(survival["patients"]):
            result["survival"] = survival | {"patients": storable_table(survival["patients"])}
    return result


def _labelled(adata: AnnData, label: str, classes: list[str]) -> AnnData:
    """With the label spelt as in `classes`, and else in one way. Death within a horizon is made if it is absent."""
    if label not in adata.obs and (years := horizon_of(label)):
        adata.obs[label] = horizon_labels(adata, years)
    labels, spelling = as_classes(column(adata.obs, label, "obs")), {class_key(name): name for name in classes}
    adata.obs[label] = labels.map(lambda name: spelling.get(class_key(name), name), na_action="ignore").astype(object)
    return adata


def _check_same_question(model: Any, label: str, rows: Labelled) -> None:
    """A trained model is scored on what it learned."""
    learned = model.provenance_.label
    if horizon_of(learned) != horizon_of(label) and (horizon_of(label) or label == VITAL_LABEL):
        raise InputError(f"The model learned {learned!r}, not {label!r}; leave out the label and the horizon.")
    if len(rows.labels) and not rows.labels.isin(model.classes_).any():
        raise InputError(
            f"The model calls {listing(model.classes_)}, and {label!r} holds {listing(rows.labels.unique())}; "
            f"name the column that holds what it learned as {learned!r}."
        )


def evaluate(
    adata: AnnData,
    model: Any,
    label: str | None = None,
    *,
    folds: int | None = None,
    repeats: int | None = None,
    batch: str | None = None,
    hold_out_batches: bool = False,
    external: AnnData | None = None,
    refit: bool = True,
    baselines: bool = True,
    seed: int = 0,
    n_jobs: int | None = None,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str = "evaluate",
    copy: bool = False,
) -> AnnData | None:
    """Cross-validate a model's whole recipe on stratified, patient-wise, repeated folds.

    Every fold fits a copy of `model` anew, gene selection included, without any sample of the held-out
    patients. The folds depend on the patients, their classes and `seed`, so models can share them.
    Technical replicates under other ids share a fold.

    Parameters
    ----------
    model
        A renalis model, or a scikit-learn classifier with ``predict_proba``, which gets log values.
    label
        By default the model's usual one or, if it is scored as it is, the one that it learned.
    folds, repeats
        By default 5 and 3.
    batch, hold_out_batches
        The column of `obs` that holds the batches, by default one so named, the input file or TCGA's site; and
        whether each fold holds out whole batches.
    external
        Instead of folds, train on all of `adata` and score this cohort, less the patients and profiles that both hold.
    refit
        If False, score the trained `model` as it is on `adata`, less the patients that it trained on.
    baselines
        Also score the majority answer, a ridge model and, where they apply, the subtype and the stage alone.
    n_jobs
        Folds to run at once, through joblib and its backend. renalis models already use every core within a fold.

    Returns
    -------
    A copy if `copy`. Writes ``uns[key_added]``: ``accuracy``, ``balanced_accuracy``, ``macro_f1``, ``auroc``,
    ``pr_auc``, ``brier`` and ``macro_precision`` (means over folds, of every sample), and the tables that the
    manual's page on evaluation describes.
    """
    holder = result_holder(adata, copy)
    description = " ".join(repr(model).split())
    model = OnLogValues(model) if hasattr(model, "predict_proba") else model
    if not refit and (external is not None or not hasattr(model, "provenance_")):
        raise InputError("refit=False scores a trained renalis model on adata; give one, and no external cohort.")
    if not (label := label or (getattr(model, "default_label", None) if refit else model.provenance_.label)):
        raise InputError("This model has no usual label; name the column of its classes.")
    tested = cohort = _labelled(in_memory(adata, unit, layer), label, [] if refit else model.classes_)
    rows, crossed = _targets(model, cohort, label), refit and external is None
    if external is not None:
        check_classes(rows, label, 1)
        tested = _labelled(
            in_memory(external, stated_unit(external, layer) or unit, layer), label, [*rows.labels.unique()]
        )
    patient, batches, also = (
        independent_patients(tested),
        batches_of(tested, batch, label),
        _followed_without_label(tested, label),
    )
    notes = []
    if copies := patients(tested).nunique() - patient.nunique():
        names = listing(patients(tested)[patients(tested) != patient].unique())
        notes.append(note(f"{copies} patients have the same profile as another, and count as one with it: {names}."))
    design: dict[str, Any] = {"folds": 5 if folds is None else folds, "repeats": 3 if repeats is None else repeats}
    if not crossed:
        if folds is not None or repeats is not None or hold_out_batches:
            raise InputError("An external cohort or a trained model is scored without folds; leave out their settings.")
        known = also_in(tested, cohort) if refit else model.provenance_.trained_on(tested)
        rows, design = _targets(model, tested, label), {}
        if not refit:
            _check_same_question(model, label, rows)
        if rows.labels.empty:
            raise InputError(f"No sample to score has a label in {label!r}. {rows.describe()}")
        rows = _new_patients_only(rows, patient.isin(patient[known]))
        truth = rows.labels.reindex(rows.labels.index.append(also[~known[also]]))
        splits = [Split(1, 1, np.ones(cohort.n_obs, dtype=bool), truth)]
    elif hold_out_batches:
        if batches.empty:
            raise InputError("There are no batches to hold out; name their column with --batch or batch=.")
        check_classes(rows, label, 1)
        splits = batch_splits(patient, batches.iloc[:, 0], rows, **design, seed=seed, also=also)
        design = {"folds": splits[-1].fold, "repeats": splits[-1].repeat, "held_out_batches": batches.columns[0]}
    else:
        splits = patient_splits(patient, rows, label, **design, seed=seed, also=also)
    info(rows.describe())

    trained_on = cohort if refit else None
    jobs = (delayed(_run_split)(model, trained_on, tested, one, label, baselines, patient, batches) for one in splits)
    try:
        outcomes = list(progress(Parallel(n_jobs, return_as="generator")(jobs), "Folds", len(splits)))
    except InputError as error:
        raise InputError(f"Fitting or scoring a fold failed. {error}") from error
    said = pd.Series([text for outcome in outcomes for text in outcome.notes], dtype=object).value_counts()
    notes += [note(f"In {count} of {len(splits)} folds: {text}" if crossed else text) for text, count in said.items()]
    result = _results(outcomes, tested, label, batches, seed) | {
        "class_sizes": rows.labels.value_counts().sort_index().rename_axis(None).to_frame("n_samples"),
        "left_out": rows.left_out,
        "notes": notes,
        "read": [*read_account(adata), *([] if external is None else read_account(external))],
        "params": params(model=description, label=label, seed=seed, external=not crossed, layer=layer, **design),
    }
    result["findings"] = [note(finding) for finding in batch_findings(result)]
    holder.uns[key_added] = result
    return holder if copy else None
