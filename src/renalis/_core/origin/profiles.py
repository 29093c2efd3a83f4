"""How far a sample lies from the profile of the class that it is given, and how noisy its library is."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from renalis._core.origin.training_set import masked_mean

_PROTOCOL_VARIANCE, _MOST_PER_GENE = 0.5, 16
_STEADIEST, _MOST_VARIABLE, _LEAST_REFERENCE_GENES = 0.3, 0.2, 10


class Misfit(NamedTuple):
    """For each sample.

    Attributes
    ----------
    undetected
        The fraction of the reference genes that are at the sample's lowest value.
    noise, markers
        The log mean squared z-score of the reference genes, which only protocol and quality move, and of markers.
    """

    undetected: np.ndarray
    noise: np.ndarray
    markers: np.ndarray


@dataclass(frozen=True)
class ClassProfiles:
    """Classes x genes: the means and variances of centred expression. `reference` marks steady, abundant genes."""

    means: np.ndarray
    variances: np.ndarray
    reference: np.ndarray

    @classmethod
    def learn(cls, means: np.ndarray, variances: np.ndarray, centre: np.ndarray) -> Self:
        """From the classes' moments, and each gene's usual level."""
        spread, abundant = means.var(axis=0) + variances.mean(axis=0), centre >= np.median(centre)
        return cls(means, variances, abundant & (spread <= np.quantile(spread[abundant], _STEADIEST)))

    def can_judge(self, x: np.ndarray) -> np.ndarray:
        """Marks the rows with enough reference genes for their misfit to mean anything."""
        return np.isfinite(x[:, self.reference]).sum(axis=1) >= min(_LEAST_REFERENCE_GENES, self.reference.sum() / 2)

    def misfit(self, x: np.ndarray, centred: np.ndarray, codes: np.ndarray, hosts: np.ndarray) -> Misfit:
        """Of each row from its class's profile, mixed with these fractions (rows x classes) of `hosts`."""
        linear = np.exp2(self.means)
        expected = np.log2((1 - hosts.sum(axis=1, keepdims=True)).clip(0.02) * linear[codes] + hosts @ linear)
        squares = np.minimum((centred - expected) ** 2 / (self.variances[codes] + _PROTOCOL_VARIANCE), _MOST_PER_GENE)
        own_markers, spread = (self.means - np.median(self.means, axis=0) - 1).clip(0), self.means.var(axis=0)
        gene_sets = self.reference, own_markers[codes] + 1e-3, spread >= np.quantile(spread, 1 - _MOST_VARIABLE)
        noise, own, of_any_class = (np.log(masked_mean(squares, genes, axis=1) + 0.05) for genes in gene_sets)
        lowest = np.where(np.isnan(x), np.nan, x == np.fmin.reduce(x, axis=1, keepdims=True))  # zero, on any scale
        return Misfit(masked_mean(lowest, self.reference, axis=1), noise, (own + of_any_class) / 2)
