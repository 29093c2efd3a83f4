"""Model cards: what a ready model is for, what it learned from, and how good it measured."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from renalis.evaluation.evaluate import evaluate
from renalis.evaluation.verdict import answered, with_range
from renalis.models._ready import Recipe

RESEARCH_ONLY = "For research use only. It is not a diagnosis and must not guide treatment."


def _figures(result: Mapping[str, Any]) -> dict[str, str]:
    """``Accuracy`` is short enough to stand beside each answer."""
    comparison, design, sizes = result["comparison"], result["params"], result["class_sizes"]["n_samples"]
    own, figures = comparison.loc["model"], [f"From {design['repeats']} x {design['folds']} folds, with 95% intervals."]
    if "c_index" in result:
        alone = comparison.loc["genes only", "c_index"]
        headline = f"C-index {with_range(own, 'c_index')} with stage and age, and {alone:.2f} without,"
        figures.append(f"Stage and age alone give {with_range(comparison.loc['covariates only'], 'c_index')}.")
    else:
        headline = f"AUROC {with_range(own, 'auroc')}" if len(sizes) == 2 else f"Accuracy {with_range(own, 'accuracy')}"
        figures.append(f"Balanced accuracy is {with_range(own, 'balanced_accuracy')}.")
    figures.append(answered(result))
    if "substage" in result:
        pairs = result["substage"]["auroc"].drop("I to IV", errors="ignore")
        figures += [f"Within its stage group, {pair} has an AUROC of {auroc:.2f}." for pair, auroc in pairs.items()]
    return {"Accuracy": f"{headline} on {sizes.sum():,} held-out TCGA patients.", "Figures": " ".join(figures)}


def measured_card(recipe: Recipe, cohort: AnnData, source: str) -> dict[str, str]:
    """Cross-validate the recipe on the cohort, which came from `source`, and put the result into words."""
    model = recipe.model()
    evaluate(cohort, model, repeats=recipe.repeats, baselines=model.kind == "survival")
    use = f"{recipe.use}, from bulk RNA-seq in any unit. {RESEARCH_ONLY}"
    return {"Use": use, "Data": source, **_figures(cohort.uns.pop("evaluate")), "Limits": recipe.limits}


def as_markdown(card: Mapping[str, str], level: int = 1) -> str:
    """The card under its ``Name``, as a heading of this level."""
    items = [f"- **{heading}.** {text}\n" for heading, text in card.items() if heading != "Name"]
    return f"{'#' * level} {card['Name']}\n\n{''.join(items)}"
