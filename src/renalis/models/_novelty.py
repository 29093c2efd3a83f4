"""The genes by which a model notices a sample that is unlike its training samples."""

from functools import reduce

import numpy as np
import pandas as pd

from renalis._core.moments import gene_sums, moments
from renalis._core.uncertainty.out_of_distribution import ClassFit, NormalTissue, Prototypes
from renalis._data.genes import annotation
from renalis._data.sample_types import NORMAL
from renalis._data.samples import sample_kinds
from renalis._data.tissues import NEPHRON
from renalis._util.threads import map_blocks
from renalis.models._cohort import Cohort

_MIN_CODING = 1000
_MIN_NORMALS, _NORMAL_MARKERS, _MIN_MARKERS = 3, 50, 4
# Normal kidney has its markers at level 6 or more, so a cohort that never expresses them sets no limit below this.
_LOWEST_NEPHRON_LIMIT = 4.0
# The medulla has little proximal tubule, though more than a chromophobe tumour.
_HEAD_STARTS = {"proximal": 3.0, "distal": 0.0}


def portable(facts: pd.DataFrame) -> np.ndarray:
    """Mark the protein-coding genes, which every pipeline reports; or all, if few are known as such."""
    coding = (facts["coding"] == 1).to_numpy()
    return coding if coding.sum() >= _MIN_CODING else np.ones(len(coding), dtype=bool)


def _normal_markers(
    cohort: Cohort, facts: pd.DataFrame, usual: np.ndarray
) -> tuple[list[np.ndarray], list[float], float]:
    """Sets of genes that normal tissue has above the tumours' `usual` top, their head starts, and the lowest limit."""
    normals = cohort.samples[sample_kinds(cohort.adata)[cohort.samples] == NORMAL]
    if normals.isin(cohort.rows.labels.index).any():
        return [], [], np.inf
    if len(normals) >= _MIN_NORMALS:
        excess = np.median(cohort.levels_of(normals), axis=0) - usual
        highest = np.argsort(-excess * portable(facts), kind="stable")[:_NORMAL_MARKERS]
        if len(highest := highest[excess[highest] > 1]) >= _MIN_MARKERS:
            return [np.sort(highest)], [0], -np.inf
    parts = [np.flatnonzero(facts["symbol"].isin(NEPHRON[part].split())) for part in _HEAD_STARTS]
    return (parts if min(map(len, parts)) >= _MIN_MARKERS else []), list(_HEAD_STARTS.values()), _LOWEST_NEPHRON_LIMIT


def learn_checks(
    cohort: Cohort, kind: type[Prototypes | ClassFit], held_out: np.ndarray, also: pd.Index
) -> tuple[Prototypes | ClassFit, NormalTissue | None, np.ndarray]:
    """The two checks, and a mask of the profile's genes that they read: theirs, the anchors, and `also` these."""
    genes = cohort.profile.genes.index
    facts = annotation(genes)
    mean, variance = moments(reduce(np.add, map_blocks(lambda rows: gene_sums(cohort.x[rows]), cohort.x.shape)))
    markers, head_starts, lowest_limit = _normal_markers(cohort, facts, mean + np.sqrt(variance))
    variance *= portable(facts)
    compared = np.sort(np.argsort(-variance, kind="stable")[: min(kind.n_genes, np.count_nonzero(variance))])
    kept = genes.isin(also) | cohort.profile.anchors
    kept[np.concatenate([compared, *markers])] = True

    x, place = cohort.rows_on(kept), np.cumsum(kept) - 1
    novelty, usual = kind.learn(x, place[compared], cohort.codes, cohort.folds, held_out)
    if not markers:
        return novelty, None, kept
    normal = NormalTissue.learn(x[usual], [place[part] for part in markers], np.array(head_starts), lowest_limit)
    return novelty, normal, kept
