"""The training samples, their moments by class, and the genes that tell the classes apart."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

PRIOR_POWER = 0.7  # common classes are expected more often, though less than in proportion
_ABUNDANT_GENES, _ABUNDANT_LEVEL = 8000, 30  # so that 1 is about 1 TPM
_MOST_ROWS = 300  # per class: enough for a mean and a variance, and it bounds memory
_PRIOR_SAMPLES = 10  # what a summary profile, or the pooled variance, is worth
_REFERENCE_FRACTION = 0.075
# Below about 8 TPM, and within about 1.4 log2 units, protocols differ as much as tissues do.
_MARKER_PSEUDOCOUNT, _PROTOCOL_VARIANCE = 8, 2
_LENGTH_BIAS = 0.5
_NORMAL_RANK_FACTOR = 3  # a normal tissue gets a third of a cancer's markers


def masked_mean(values: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    """The weighted mean of the values that are not NaN; 0 where there are none."""
    weights = np.where(np.isnan(values), 0, weights)
    return (np.nan_to_num(values) * weights).sum(axis=axis) / weights.sum(axis=axis).clip(1e-9)


def size_factors(x: np.ndarray) -> np.ndarray:
    """Each row's median ratio to the typical values of the abundant genes."""
    typical = np.expm1(masked_mean(np.log1p(x[:: 1 + len(x) // _MOST_ROWS]), np.ones(1, np.float32), axis=0))
    abundant = np.argsort(-typical, kind="stable")[: min(_ABUNDANT_GENES, 1 + np.count_nonzero(typical) * 2 // 5)]
    ratios = (row[abundant] / typical[abundant] for row in x)
    sizes = np.array([np.median(ratio[ratio > 0]) if (ratio > 0).any() else 1 for ratio in ratios])
    return (sizes * np.median(typical[abundant]) / _ABUNDANT_LEVEL).astype(np.float32)


def length_bias(lengths: np.ndarray) -> np.ndarray:
    """The log2 shift by which protocols favour long or short genes; none where the length is NaN."""
    logs = np.log2(lengths)
    return _LENGTH_BIAS * np.nan_to_num(logs - masked_mean(logs, np.ones(1), axis=0)).clip(-3, 3)


@dataclass(frozen=True)
class TrainingSet:
    """What the model learns from.

    Attributes
    ----------
    x
        Samples x genes, linear and per length, at any depth; NaN where not measured.
    codes, normal
        Each row's class from 0; for each class, whether it is normal tissue.
    summary
        Marks rows that are a class's median profile and not a sample.
    class_weights
        How often each cancer is expected. By default, in a damped proportion to its samples.
    hosts
        Classes x classes: how often a biopsy of the row's class holds the column's tissue. By default, any normal.
    biases
        Any number x genes: known technical log2 shifts, such as centred log2 gene length, for the model to ignore.
    sizes
        Each row's size factor.
    """

    x: np.ndarray
    codes: np.ndarray
    normal: np.ndarray
    summary: np.ndarray
    class_weights: np.ndarray
    hosts: np.ndarray
    biases: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, codes: np.ndarray, normal: np.ndarray, **known: np.ndarray) -> Self:
        """A cohort with defaults for the attributes that are not `known`."""
        defaults = {
            "summary": np.zeros(len(x), bool),
            "class_weights": np.bincount(codes, minlength=len(normal)) ** PRIOR_POWER,
            "hosts": np.tile(normal, (len(normal), 1)).astype(float),
            "biases": np.zeros((0, x.shape[1])),
        }
        return cls(x, codes, normal, **defaults | known, sizes=size_factors(x))

    def subset(self, rows: np.ndarray, genes: np.ndarray) -> Self:
        """Only these rows and genes, given as positions."""
        per_row = {name: getattr(self, name)[rows] for name in ("codes", "summary", "sizes")}
        return replace(self, x=self.x[np.ix_(rows, genes)], biases=self.biases[:, genes], **per_row)

    def for_markers(self, rows: np.ndarray) -> Self:
        """Few enough of these rows to be copied with all genes."""
        by_class = [rows[self.codes[rows] == code] for code in range(len(self.normal))]
        spaced = [np.union1d(own[:: 1 + len(own) // _MOST_ROWS], own[self.summary[own]]) for own in by_class]
        return self.subset(np.concatenate(spaced), np.arange(self.x.shape[1]))

    @cached_property
    def logs(self) -> np.ndarray:
        """Normalised expression, log2."""
        logs = np.divide(self.x, self.sizes[:, None], dtype=np.float32)
        logs += 1
        return np.log2(logs, out=logs)

    @cached_property
    def present(self) -> np.ndarray:
        """Marks the classes that have rows."""
        return np.bincount(self.codes, minlength=len(self.normal)) > 0

    @cached_property
    def complete(self) -> np.ndarray:
        """Marks the samples that have nearly as many genes as any."""
        measured = np.isfinite(self.x).sum(axis=1) * ~self.summary
        return measured >= 0.8 * measured.max()

    def moments(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Classes x genes: the mean of these rows x genes `values`, and their variance shrunk to the pooled one."""
        weights = np.where(self.summary, _PRIOR_SAMPLES, 1).astype(np.float32)[:, None]
        means, squares, counts = np.zeros((3, len(self.normal), values.shape[1]), np.float32)
        blocks = np.array_split(values, 1 + values.shape[1] // 2000, axis=1)  # to bound memory
        overall = np.concatenate([masked_mean(block, weights, axis=0) for block in blocks])
        for code in range(len(self.normal)):
            own = self.codes == code
            means[code] = overall + masked_mean(values[own] - overall, weights[own], axis=0)
            residuals = values[own & ~self.summary] - means[code]
            squares[code], counts[code] = np.nansum(residuals**2, axis=0), np.isfinite(residuals).sum(axis=0)
        pooled = masked_mean(squares / counts.clip(1), counts.clip(0, _PRIOR_SAMPLES), axis=0)
        return means, (squares + _PRIOR_SAMPLES * pooled) / (counts + _PRIOR_SAMPLES)

    def choose_genes(self, n_genes: int) -> np.ndarray:
        """Positions of steady reference genes, and of the top markers of each class against each other one."""
        means, variances = (values[self.present] for values in self.moments(self.logs))
        levels, normal = np.log2(np.exp2(means) + _MARKER_PSEUDOCOUNT), self.normal[self.present]
        best_rank = np.full(self.x.shape[1], np.inf)
        for code in range(len(levels)):
            rivals = (np.arange(len(levels)) != code) & ~(normal & normal[code] & ~normal.all())
            effects = (levels[code] - levels[rivals]) / np.sqrt(
                variances[code] + variances[rivals] + _PROTOCOL_VARIANCE
            )
            for order in np.argsort(-effects, axis=1, kind="stable"):
                ranks = np.arange(len(order)) * (_NORMAL_RANK_FACTOR if normal[code] else 1)
                best_rank[order] = np.minimum(best_rank[order], ranks)
        spread = np.where(means.mean(axis=0) > 3, means.var(axis=0) + variances.mean(axis=0), np.inf)
        best_rank[np.argsort(spread, kind="stable")[: int(_REFERENCE_FRACTION * n_genes)]] = -1
        return np.sort(np.argsort(best_rank, kind="stable")[:n_genes])
