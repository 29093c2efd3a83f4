"""Score a whole recipe on patients that it never saw."""

import platform
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from joblib import Parallel, delayed

from renalis._data.intake import in_memory
from renalis._data.replicates import also_in, independent_patients
from renalis._data.results import params, result_holder, storable_table
from renalis._data.samples import Labelled, as_classes, as_text, class_key, patients
from renalis._data.slots import column, read_account
from renalis._data.survival import DAYS, VITAL_LABEL, follow_up, has_follow_up, horizon_of, with_horizon
from renalis._data.units import stated_unit
from renalis._data.values import copied_rows
from renalis._util.errors import InputError, listing
from renalis._util.messages import info, note, progress, quiet
from renalis._util.version import __version__
from renalis.evaluation import classification, time_to_event
from renalis.evaluation.batches import batch_findings, batches_of
from renalis.evaluation.estimators import SklearnClassifier
from renalis.evaluation.scores import gene_stability
from renalis.evaluation.splits import Split, batch_splits, patient_splits
from renalis.io.gene_sets import GeneSets
from renalis.models._base import Model
from renalis.models._load import load
from renalis.models._survival import SurvivalModel

_GENES_PER_CLASS = 25


def _scoring(model: Model) -> ModuleType:
    """The module with the ``check_rows``, ``baselines`` and ``scores`` of this kind of model."""
    return time_to_event if isinstance(model, SurvivalModel) else classification


@dataclass(frozen=True)
class _Task:
    """Without a `cohort` to train on, the model is scored on the `tested` samples as it is."""

    model: Model
    label: str
    cohort: AnnData | None
    tested: AnnData
    patient: pd.Series
    batches: pd.DataFrame
    baselines: bool

    def run(self, split: Split) -> tuple[dict[str, pd.DataFrame], list[str], list[str]]:
        """The held-out predictions of the model and of each baseline; the model's notes; and its top genes."""
        model, train = self.model, self.cohort
        with quiet():
            test = copied_rows(self.tested, self.tested.obs_names.get_indexer(split.truth.index))
        known = {
            "sample": test.obs_names,
            "patient": self.patient,
            "label": as_text(test.obs[self.label]),
            "truth": split.truth,
        }
        known = {name: pd.Series(values, test.obs_names).to_numpy() for name, values in known.items()}
        with quiet():
            if train is not None:
                train = train if split.train.all() else copied_rows(train, np.flatnonzero(split.train))
                model = replace(model).fit(train, self.label)
            batches = self.batches if self.tested is self.cohort else self.batches.iloc[:, :0]
            tables = _scoring(model).baselines(model, train, test, self.label, batches) if self.baselines else {}
            # No model can read the answer.
            test.obs = test.obs.drop(columns=[self.label, VITAL_LABEL, DAYS], errors="ignore")
            tables = {"model": model.apply(test).unchecked.drop(columns="model", errors="ignore"), **tables}
            genes = list(model.class_genes(_GENES_PER_CLASS)["gene"])
        for name, table in tables.items():
            tables[name] = table = table.reset_index(drop=True).assign(**known)
            table.insert(0, "repeat", split.repeat)
            table.insert(1, "fold", split.fold)
        return tables, model.notes_, genes


def _labelled(adata: AnnData, label: str, classes: list[str]) -> AnnData:
    """With the label spelt as in `classes`, and else in one way."""
    labels = as_classes(column(with_horizon(adata, label).obs, label, "obs"))
    spelling = {class_key(name): name for name in classes}
    adata.obs[label] = labels.map(lambda name: spelling.get(class_key(name), name), na_action="ignore").astype(object)
    return adata


def _check_same_question(model: Model, label: str, rows: Labelled) -> None:
    """A trained model is scored on what it learned."""
    learned, classes = model.provenance_.label, list(model.provenance_.class_sizes)
    if horizon_of(learned) != horizon_of(label) and (horizon_of(label) or label == VITAL_LABEL):
        raise InputError(f"The model learned {learned!r}, not {label!r}; leave out the label and the horizon.")
    if len(rows.labels) and not rows.labels.isin(classes).any():
        raise InputError(
            f"The model calls {listing(classes)}, and {label!r} holds {listing(rows.labels.unique())}; "
            f"name the column that holds what it learned as {learned!r}."
        )


def _followed_without_label(adata: AnnData, label: str) -> pd.Index:
    """Such as patients censored before a horizon: they have no class, yet their risk can be scored."""
    followed = follow_up(adata).index if has_follow_up(adata) else adata.obs_names[:0]
    return followed[as_text(adata.obs[label])[followed].isna()]


def _versions() -> dict[str, str]:
    """For the methods paragraph."""
    libraries = {name: version(name) for name in ("anndata", "numpy", "scipy")}
    return {"renalis": __version__, "Python": platform.python_version(), **libraries}


def _one_split(task: _Task, rows: Labelled) -> tuple[Labelled, Split]:
    """Every labelled sample that did not train the model."""
    if task.cohort is None:
        _check_same_question(task.model, task.label, rows)
    if rows.labels.empty:
        raise InputError(f"No sample to score has a label in {task.label!r}. {rows.describe()}")
    known = task.model.provenance_.trained_on(task.tested) if task.cohort is None else also_in(task.tested, task.cohort)
    known, also = task.patient.isin(task.patient[known]), _followed_without_label(task.tested, task.label)
    if known[rows.labels.index].all():
        raise InputError(
            "The external cohort has no labelled patient that is not also in the training cohort; give other "
            "patients, or distinct ids if they only share names."
        )
    rows = rows.without(known[rows.labels.index], "patient in the training cohort")
    return rows, Split(1, 1, np.ones(1, dtype=bool), rows.labels.reindex(rows.labels.index.append(also[~known[also]])))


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
    refit: bool | None = None,
    baselines: bool = True,
    gene_sets: GeneSets | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cross-validate a model's whole recipe on stratified, patient-wise, repeated folds.

    Every fold fits a copy of `model` anew, gene selection included, without any sample of the held-out
    patients. The folds depend on the patients, their classes and `seed`, so models can share them.
    Technical replicates under other ids share a fold.

    Parameters
    ----------
    adata
        Samples in rows, with their labels in `obs`.
    model
        A renalis model, its file, a ready model's name, or a scikit-learn classifier, which gets log values.
    label
        The column of `obs` to predict. By default the model's usual one or, if it is scored as it is, the one that it
        learned.
    folds
        Folds of patients; by default 5.
    repeats
        How often the folds are drawn anew; by default 3.
    batch
        The column of `obs` that holds the batches; by default one so named, the input file or TCGA's site.
    hold_out_batches
        Make each fold hold out whole batches.
    external
        Instead of folds, train on all of `adata` and score this cohort, less the patients and profiles that both hold.
    refit
        If False, as for a file or a name, score the trained model as it is on `adata`, less the samples that it knows.
    baselines
        Also score the majority answer, a ridge model and, where they apply, the subtype, stage and batch alone.
    gene_sets
        A GMT file, or a mapping from names to genes: also fit the model to all of `adata`, for its ``pathways``.
    seed
        Of the folds and the bootstrap intervals.
    n_jobs
        Folds to run at once, through joblib and its backend. renalis models already use every core within a fold.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes ``uns["evaluate"]``:

        - For a classifier: ``accuracy``, ``balanced_accuracy``, ``macro_f1``, ``auroc``, ``pr_auc``, ``brier`` and
          ``macro_precision``, as means over folds, of every sample.
        - For a `models.SurvivalModel`: ``c_index``, ``hazard_ratios`` and the rest that the manual's page on survival
          lists.
        - ``comparison``, the model beside each baseline, with 95% intervals; the held-out ``predictions``; and the
          other tables that the manual's page on evaluation lists.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500].copy()
    >>> rn.tl.evaluate(kirp, rn.models.StageClassifier(), folds=3, repeats=1)
    >>> kirp.uns["evaluate"]["comparison"][["auroc", "auroc_lower", "auroc_upper"]].round(2)
                    auroc  auroc_lower  auroc_upper
    model            0.81         0.73         0.88
    majority         0.50         0.50         0.50
    ridge            0.83         0.75         0.89
    TCGA site only   0.67         0.58         0.74
    """
    holder = result_holder(adata, copy)
    refit = not isinstance(model, str | Path) if refit is None else refit
    model = SklearnClassifier(estimator=model) if hasattr(model, "predict_proba") else load(model)
    if gene_sets is not None and isinstance(model, SklearnClassifier):
        raise InputError("The genes behind a scikit-learn classifier are not known; leave gene_sets out.")
    if not refit and (external is not None or "provenance_" not in vars(model)):
        raise InputError("refit=False scores a trained renalis model on adata; give one, and no external cohort.")
    if not (label := label or (model.default_label if refit else model.provenance_.label)):
        raise InputError("This model has no usual label; name the column of its classes.")
    crossed = refit and external is None
    if not crossed and (folds is not None or repeats is not None or hold_out_batches):
        raise InputError("An external cohort or a trained model is scored without folds; leave out their settings.")

    tested = cohort = _labelled(in_memory(adata, unit, layer), label, [] if refit else [*model.provenance_.class_sizes])
    rows = model.targets(cohort, label)
    if refit:
        _scoring(model).check_rows(model, cohort, rows, label)
    if external is not None:
        tested = _labelled(
            in_memory(external, stated_unit(external, layer) or unit, layer), label, [*rows.labels.unique()]
        )
    patient, batches, notes = independent_patients(tested), batches_of(tested, batch, label), []
    if len(copies := patients(tested)[patients(tested) != patient].unique()):
        notes.append(
            note(
                f"{len(copies)} patients have the same profile as another, and count as one with it: {listing(copies)}."
            )
        )
    pathways = {}
    if gene_sets is not None:  # first, so that sets that cannot be used cost no folds
        with quiet():
            whole = replace(model).fit(cohort, label) if refit else model
        pathways["pathways"] = storable_table(whole.pathways(gene_sets))
    task = _Task(model, label, cohort if refit else None, tested, patient, batches, baselines)
    design: dict[str, Any] = {"folds": 5 if folds is None else folds, "repeats": 3 if repeats is None else repeats}
    also = _followed_without_label(tested, label)
    if not crossed:
        rows, split = _one_split(task, model.targets(tested, label))
        splits, design = [split], {}
    elif hold_out_batches:
        splits = batch_splits(patient, batches, rows, **design, seed=seed, also=also)
        design = {"folds": splits[-1].fold, "repeats": splits[-1].repeat, "held_out_batches": batches.columns[0]}
    else:
        each_class = _scoring(model) is classification  # a cohort may have no censored patient
        splits = patient_splits(patient, rows, label, **design, seed=seed, also=also, each_class=each_class)
    info(rows.describe())

    try:
        outcomes = Parallel(n_jobs, return_as="generator")(map(delayed(task.run), splits))
        tables, said, genes = zip(*progress(outcomes, "Folds", len(splits)), strict=True)
    except InputError as error:
        raise InputError(f"Fitting or scoring a fold failed. {error}") from error
    counts = pd.Series([text for texts in said for text in texts], dtype=object).value_counts()
    notes += [note(f"In {count} of {len(splits)} folds: {text}" if crossed else text) for text, count in counts.items()]
    names = [name for name in tables[0] if all(name in one for one in tables)]
    held_out = {name: pd.concat([one[name] for one in tables], ignore_index=True) for name in names}
    result = _scoring(model).scores(model, held_out, tested, label, batches, seed) | {
        "class_sizes": rows.labels.value_counts().sort_index().rename_axis(None).to_frame("n_samples"),
        "left_out": rows.left_out,
        "notes": notes,
        "versions": _versions(),
        **pathways,
        "read": [*read_account(adata), *([] if external is None else read_account(external))],
        "params": params(
            model=repr(model) if refit else model.name,
            task=model.kind,
            method=model.method,
            label=label,
            seed=seed,
            external=not crossed,
            layer=layer,
            **design,
        ),
    }
    if len(splits) > 1 and all(genes):
        result["stability"] = gene_stability(genes)
    findings = [*result.get("findings", []), *batch_findings(result)]
    holder.uns[key_added or "evaluate"] = result | {"findings": list(map(note, findings))}
    return holder if copy else None
