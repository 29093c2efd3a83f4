"""The genes by which a model notices a sample that is unlike its training samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from renalis._core.novelty import Novelty
from renalis._data.genes import annotation
from renalis._data.samples import NORMAL, sample_kinds
from renalis._data.tissues import NEPHRON
from renalis.models._cohort import Cohort

_MIN_CODING = 1000
_MIN_NORMALS, _NORMAL_MARKERS, _MIN_MARKERS = 3, 50, 4
# Normal kidney has its markers at level 6 or more, so a cohort that never expresses them sets no limit below this.
_LOWEST_NEPHRON_LIMIT = 4.0


def portable(facts: pd.DataFrame) -> np.ndarray:
    """Mark the protein-coding genes, which every pipeline reports; or all, if few are known as such."""
    coding = (facts["coding"] == 1).to_numpy()
    return coding if coding.sum() >= _MIN_CODING else np.ones(len(coding), dtype=bool)


def _normal_markers(cohort: Cohort, facts: pd.DataFrame) -> tuple[list[np.ndarray], float]:
    """Sets of genes that are high in normal tissue, and the lowest limit that they may have."""
    normals = cohort.samples[sample_kinds(cohort.adata)[cohort.samples] == NORMAL]
    if normals.isin(cohort.rows.labels.index).any():
        return [], np.inf
    if len(normals) >= _MIN_NORMALS:
        excess = np.median(cohort.levels_of(normals), axis=0) - (cohort.x.mean(axis=0) + cohort.x.std(axis=0))
        highest = np.argsort(-excess * portable(facts), kind="stable")[:_NORMAL_MARKERS]
        if len(highest := highest[excess[highest] > 1]) >= _MIN_MARKERS:
            return [np.sort(highest)], -np.inf
    parts = [np.flatnonzero(facts["symbol"].isin(symbols.split())) for symbols in NEPHRON.values()]
    return (parts if min(map(len, parts)) >= _MIN_MARKERS else []), _LOWEST_NEPHRON_LIMIT


def learn_novelty(cohort: Cohort, n_genes: int, also: pd.Index) -> tuple[Novelty, np.ndarray]:
    """The checks, and a mask of the profile's genes to keep: theirs, the anchors, and `also` these."""
    genes = cohort.profile.genes.index
    facts = annotation(genes)
    variance = cohort.x.var(axis=0) * portable(facts)
    compared = np.sort(np.argsort(-variance, kind="stable")[: min(n_genes, np.count_nonzero(variance))])
    markers, lowest_limit = _normal_markers(cohort, facts)
    novelty = Novelty.learn(cohort.x, cohort.codes, cohort.folds, compared, markers)

    kept = genes.isin(also) | cohort.profile.anchors
    kept[np.concatenate([compared, *markers])] = True
    place = np.cumsum(kept) - 1
    return replace(
        novelty,
        columns=place[compared],
        markers=[place[part] for part in markers],
        normal_limit=max(novelty.normal_limit, lowest_limit),
    ), kept
