"""Model cards: what a ready model is for, what it learned from, and how good it measured."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from renalis.evaluation.evaluate import evaluate
from renalis.models._ready import Recipe

RESEARCH_ONLY = "For research use only. It is not a diagnosis and must not guide treatment."


def _with_interval(row: Mapping[str, float], measure: str) -> str:
    return f"{row[measure]:.2f} ({row[f'{measure}_lower']:.2f} to {row[f'{measure}_upper']:.2f})"


def _figures(result: Mapping[str, Any]) -> dict[str, str]:
    """``Accuracy`` is short enough to stand beside each answer."""
    own, design = result["comparison"].loc["model"], result["params"]
    headline = ("AUROC", "auroc") if len(result["class_sizes"]) == 2 else ("Accuracy", "accuracy")
    refused = result["status"]["unlike_training"] + result["status"]["low_coverage"]
    figures = [
        f"From {design['repeats']} x {design['folds']} patient-wise folds, with 95% intervals.",
        f"Balanced accuracy is {_with_interval(own, 'balanced_accuracy')}.",
        f"{refused:.1%} of the patients are refused; {result['ok_share']:.0%} are ok, and "
        f"{result['ok']['accuracy']:.0%} of those calls are right.",
    ]
    if "substage" in result:
        pairs = result["substage"]["auroc"].drop("I to IV", errors="ignore")
        figures += [f"Within its stage group, {pair} has an AUROC of {auroc:.2f}." for pair, auroc in pairs.items()]
    return {
        "Accuracy": f"{headline[0]} {_with_interval(own, headline[1])} on held-out TCGA patients.",
        "Figures": " ".join(figures),
    }


def measured_card(recipe: Recipe, cohort: AnnData, source: str) -> dict[str, str]:
    """Cross-validate the recipe on the cohort, which came from `source`, and put the result into words."""
    evaluate(cohort, recipe.model(), repeats=recipe.repeats, baselines=False)
    use = f"{recipe.use}, from bulk RNA-seq in any unit. {RESEARCH_ONLY}"
    return {"Use": use, "Data": source, **_figures(cohort.uns.pop("evaluate")), "Limits": recipe.limits}


def as_markdown(card: Mapping[str, str], level: int = 1) -> str:
    """The card under its ``Name``, as a heading of this level."""
    items = [f"- **{heading}.** {text}\n" for heading, text in card.items() if heading != "Name"]
    return f"{'#' * level} {card['Name']}\n\n{''.join(items)}"
