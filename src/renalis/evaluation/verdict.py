"""What an evaluation comes to, in the few sentences that decide whether to trust the model."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def with_range(row: Mapping[str, float], measure: str) -> str:
    """A figure and its 95% interval."""
    return f"{row[measure]:.2f} ({row[f'{measure}_lower']:.2f} to {row[f'{measure}_upper']:.2f})"


def verdict(result: Mapping[str, Any]) -> str:
    """Whether the model beats chance and, where there are batches, whether it does so within them."""
    key, measure = ("c_index", "C-index") if "c_index" in result else ("auroc", "AUROC")
    own, batches = result["comparison"].loc["model"], result.get("batches", pd.DataFrame())
    if pd.isna(own[key]) or f"{key}_lower" not in own:
        return f"On held-out patients the accuracy is {own.get('accuracy', float('nan')):.2f}."
    figure = f"the {measure} on held-out patients is {with_range(own, key)}, where 0.5 is chance"
    if not own[f"{key}_lower"] > 0.5:
        return f"The model is not shown to be better than chance: {figure}."
    if len(batches) and not (batches[f"{key}_within_lower"] > 0.5).all():
        return f"The model is not shown to know more than the batch, although {figure}."
    return f"The model is better than chance: {figure}."


def answered(result: Mapping[str, Any]) -> str:
    """How many samples are refused, and how far an ok can be trusted."""
    if not (status := result.get("status")):  # format 1 kept none
        return ""
    refused, right = status["unlike_training"] + status["low_coverage"], result.get("ok", {}).get("accuracy")
    said = f"{refused:.1%} of the samples are refused, {status['uncertain']:.0%} uncertain and {status['ok']:.0%} ok"
    return f"{said}; {right:.0%} of the ok calls are right." if pd.notna(right) else f"{said}."
