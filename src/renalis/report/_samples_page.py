"""The page of some samples' answers: the findings, a table, each sample's cards, and the models."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from renalis._data.survival import meaning_of_alive
from renalis.io.gene_sets import GeneSets
from renalis.report._cards import QUESTIONS, Card
from renalis.report._findings import finding
from renalis.report._page import write_page

N_GENES = 10


def write_samples_page(
    path: Path,
    samples: Sequence[str],
    cards: Sequence[Sequence[Card]],
    *,
    title: str,
    further: pd.DataFrame,
    read: Sequence[str] = (),
    summary: Sequence[str] = (),
    figures: Mapping[str, bytes] | None = None,
    gene_sets: GeneSets | None = None,
) -> None:
    """`cards` has a row per sample and a column per question. `further` has more columns for the table."""
    models = list(dict.fromkeys(card.model for column in zip(*cards, strict=True) for card in column if card.model))
    write_page(
        path,
        "samples.html",
        title=title if len(samples) > 1 else f"{title}: {samples[0]}",
        samples=samples,
        cards=cards,
        further=further.to_dict("list"),
        findings=list(map(finding, zip(*cards, strict=True))),
        questions=QUESTIONS,
        models=models,
        meanings=[meaning_of_alive(model.provenance_.label) * (model.kind == "prognosis") for model in models],
        pathways=[None if gene_sets is None else model.pathways(gene_sets).to_dict("records") for model in models],
        summary=summary,
        figures=figures or {},
        read=read,
    )
