"""Whether a sample is like those that a model learned from, and if not, why."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from renalis._core.moments import gene_sums, moments
from renalis._core.origin.model import Reading
from renalis._core.uncertainty.out_of_distribution import ClassFit, ClusterFit, DynamicRange, NormalTissue
from renalis._data.genes import annotation
from renalis._data.sample_types import NORMAL
from renalis._data.samples import sample_kinds
from renalis._data.survival import strata_of
from renalis._data.tissues import NEPHRON
from renalis._util.threads import map_blocks
from renalis.models._cohort import Cohort
from renalis.models._method import Answer, Learned, Method, first_reason
from renalis.models._tissue import TissueCheck

_MIN_CODING = 1000
_MIN_NORMALS, _NORMAL_MARKERS, _MIN_MARKERS = 3, 50, 4
# Normal kidney has its markers at a log2 expression of 6 or more, so a cohort that never expresses them sets no limit
# below this.
_LOWEST_NEPHRON_LIMIT = 4.0
# The medulla has little proximal tubule, though more than a chromophobe tumour.
_OFFSETS = {"proximal": 3.0, "distal": 0.0}
_NARROW = "spans too narrow a range: a poor library, or another unit than stated (log10, ln, vst or z-scores)"
_OTHER_PROTOCOL = (
    "is the right tissue, but may be of another protocol than the training samples, which can move the answer"
)


def portable(facts: pd.DataFrame) -> np.ndarray:
    """Mark the protein-coding genes, which every pipeline reports; or all, if few are known as such."""
    coding = (facts["coding"] == 1).to_numpy()
    return coding if coding.sum() >= _MIN_CODING else np.ones(len(coding), dtype=bool)


def _normal_markers(
    cohort: Cohort, facts: pd.DataFrame, usual: np.ndarray
) -> tuple[list[np.ndarray], list[float], float]:
    """Sets of genes that normal tissue has above the tumours' `usual` top, their offsets, and the lowest limit."""
    normals = cohort.samples[sample_kinds(cohort.adata)[cohort.samples] == NORMAL]
    if normals.isin(cohort.rows.labels.index).any():
        return [], [], np.inf
    if len(normals) >= _MIN_NORMALS:
        excess = np.median(cohort.expression_of(normals), axis=0) - usual
        highest = np.argsort(-excess * portable(facts), kind="stable")[:_NORMAL_MARKERS]
        if len(highest := highest[excess[highest] > 1]) >= _MIN_MARKERS:
            return [np.sort(highest)], [0], -np.inf
    parts = [np.flatnonzero(facts["symbol"].isin(NEPHRON[part].split())) for part in _OFFSETS]
    return (parts if min(map(len, parts)) >= _MIN_MARKERS else []), list(_OFFSETS.values()), _LOWEST_NEPHRON_LIMIT


def _groups(cohort: Cohort, method: Method) -> pd.Series:
    """The training samples by their likely tissue: by class if that is what is learned, else by project and kind."""
    rows = cohort.rows.labels.index
    if method.names_tissue:
        return pd.Series(cohort.codes, rows)
    return strata_of(cohort.adata.obs).fillna("")[rows] + sample_kinds(cohort.adata)[rows]


@dataclass(frozen=True)
class Checks:
    """Whether a sample is of the training `tissue`, is out of the training `distribution`, or is normal tissue.

    Another lab's tumour is often out of distribution. So where the tissue can be told, that alone refuses nothing.
    """

    distribution: ClusterFit | ClassFit | None
    normal_tissue: NormalTissue | None
    dynamic_range: DynamicRange | None = None
    tissue: TissueCheck | None = None

    @classmethod
    def learn(cls, cohort: Cohort, method: Method, learned: Learned) -> tuple[Self, np.ndarray]:
        """The checks, and a mask of the normalised genes that they, the size factors or the learner read."""
        facts, references = annotation(cohort.genes), cohort.normaliser.references
        kind, tissue = method.check, TissueCheck.learn(cohort.adata, _groups(cohort, method))
        if kind is None:
            return cls(None, None, None, tissue), cohort.genes.isin(learned.genes.index)
        if learned.library and not references.any() and cohort.normaliser.unit != "scaled":
            return cls(None, None, None, tissue), references  # too few genes to compare samples of different depth
        mean, variance = moments(reduce(np.add, map_blocks(lambda rows: gene_sums(cohort.x[rows]), cohort.x.shape)))
        markers, offsets, lowest_limit = _normal_markers(cohort, facts, mean + np.sqrt(variance))
        variance *= portable(facts)
        compared = np.sort(np.argsort(-variance, kind="stable")[: min(kind.n_genes, np.count_nonzero(variance))])
        kept = references | (learned.library is None and cohort.genes.isin(learned.genes.index))
        kept[np.concatenate([compared, *markers])] = True

        x, place = cohort.rows_on(kept), np.cumsum(kept) - 1
        distribution, usual = kind.learn(x, place[compared], cohort.codes, cohort.folds, learned.held_out)
        markers = [place[part] for part in markers]
        normal = NormalTissue.learn(x[usual], markers, np.array(offsets), lowest_limit) if markers else None
        return cls(distribution, normal, DynamicRange.learn(x), tissue), kept

    def run(
        self,
        normalised: np.ndarray,
        scores: np.ndarray,
        answer: Answer,
        reading: Reading | None,
        method: Method,
        kind: str,
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each sample, why it is refused, and why it is uncertain; or empty text."""
        n = len(scores)
        unknown = np.full(n, np.nan if method.check else 0.0)
        excess = self.distribution.excess(normalised, scores) if self.distribution else unknown
        normal = self.normal_tissue.excess(normalised) if self.normal_tissue else np.zeros(n)
        narrow = self.dynamic_range.too_narrow(normalised) if self.dynamic_range else np.zeros(n, bool)
        told, of_tissue, doubts = np.zeros(n, bool), np.full(n, "", object), np.full(n, "", object)
        if self.tissue and reading:
            alike = (excess <= 0) & ~(normal > 0) & bool(method.check)
            tumours = (normal <= 0) & bool(self.normal_tissue)
            told, of_tissue = reading.judged, self.tissue.refusals(reading, alike, tumours, kind == "stage")
            doubts = self.tissue.doubts(reading, alike, answer.outputs if method.names_tissue else None)
        refusals = first_reason(
            of_tissue,
            np.where(narrow, _NARROW, ""),
            np.where(~told & (normal > 0), "looks like normal tissue", ""),
            np.where(~told & (excess > 0), "is unlike the training samples: another tissue, or a poor library", ""),
            answer.refusals,
        )
        return refusals, first_reason(
            doubts,
            np.where(normal > 0, "holds much normal tissue", ""),
            np.where(
                np.isnan(excess + normal) & ~told,
                "lacks the genes that tell whether it is like the training samples",
                "",
            ),
            np.where(~(excess <= 0) & (not method.any_protocol), _OTHER_PROTOCOL, ""),
            answer.doubts,
        )
