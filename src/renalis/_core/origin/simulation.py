"""Simulated biopsies: other patients, mixed with host tissue, sequenced by other labs."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from renalis._core.origin.training_set import TrainingSet

_NORMAL_FRACTION = 0.4  # of all biopsies
_SUMMARY_SAMPLES, _LEAST_SUMMARY_FRACTION = 15, 0.25
_MOST_BORROWED = 0.6
_MARKER_FADING, _MARKER_DROPOUT, _NORMAL_MARKER_LOSS = 1.0, 0.6, 0.3
_MIXED, _MOST_HOST, _MOST_SIMILAR_HOST, _MOST_HOST_IN_NORMAL = 0.7, 0.9, 0.7, 0.45
_GENE_SHIFT, _LEAST_GENE_SHIFT = 1.2, 0.3
_CLASS_SHIFT, _SAMPLE_SHIFT = 1.0, 1.5
_LOG2_BACKGROUND, _LOG2_PER_READ = (-7, 1.5), (-8, 1)
_LEAST_MEASURED, _PANEL_BIAS = 0.07, 0.7
_POOL = 2**20


class Biopsies(NamedTuple):
    """Linear expression, each row's class, and the fractions of each class as normal tissue and, last, of tumour."""

    x: np.ndarray
    codes: np.ndarray
    fractions: np.ndarray


class Simulator:
    """Draws biopsies from a cohort's rows."""

    def __init__(self, cohort: TrainingSet, rng: np.random.Generator) -> None:
        self.cohort, self.rng = cohort, rng
        codes, tumour = cohort.codes, cohort.present & ~cohort.normal
        means, _ = cohort.moments(cohort.logs)
        self.residuals = np.nan_to_num(cohort.logs - means[codes])
        self.logs = means[codes] + self.residuals
        self.unobserved = np.isnan(cohort.logs) | cohort.summary[:, None]
        self.baseline = np.median(means[tumour if tumour.any() else cohort.present], axis=0)

        # A class with few samples leans on its summary profile.
        coverage = 1 - self.unobserved.mean(axis=1)
        samples, summaries = (np.bincount(codes, weights)[codes] for weights in (coverage, cohort.summary))
        leaning = np.maximum(_LEAST_SUMMARY_FRACTION, _SUMMARY_SAMPLES / (_SUMMARY_SAMPLES + samples))
        within = np.where(cohort.summary, leaning / summaries.clip(1), (1 - leaning) * coverage / samples.clip(1e-9))
        donors = cohort.complete * np.minimum(samples / 10, 1) ** 2 / np.sqrt(samples.clip(1))
        # Classes x choices, as running totals of their weights.
        self.rows = ((codes == np.arange(len(means))[:, None]) * within).cumsum(axis=1)
        self.donors = ((cohort.normal[codes] == cohort.normal[:, None]) * donors).cumsum(axis=1)
        self.hosts = (cohort.hosts * cohort.present).cumsum(axis=1)
        # A little tumour in the normal tissue most like it could not be told from that tissue alone.
        distances = np.where(cohort.normal & cohort.present, cdist(means, means, "correlation"), np.inf)
        most_host = np.where(distances == distances.min(axis=1, keepdims=True), _MOST_SIMILAR_HOST, _MOST_HOST)
        self.most_host = np.where(cohort.normal[:, None], _MOST_HOST_IN_NORMAL, most_host)
        weights = cohort.class_weights * cohort.present
        totals = np.bincount(cohort.normal, weights)[cohort.normal.astype(int)].clip(1e-9)
        self.classes = (weights / totals * np.where(cohort.normal, _NORMAL_FRACTION, 1 - _NORMAL_FRACTION)).cumsum()

        # What differs between classes or samples in genes that all tissues express is largely technical.
        ubiquitous = (np.quantile(means[tumour if tumour.any() else cohort.present], 0.1, axis=0) / 2).clip(
            0, 1
        ).astype(np.float32) ** 2
        self.class_shifts = (means[cohort.present] - self.baseline).clip(-1.5, 1.5) * ubiquitous
        self.sample_shifts = self.residuals.clip(-1.5, 1.5) * ubiquitous
        traits = np.array([means.mean(axis=0), means.std(axis=0), *np.sqrt((means[::6] - self.baseline).clip(0))])
        traits = (traits - traits.mean(axis=1, keepdims=True)) / traits.std(axis=1, keepdims=True).clip(1e-6)
        self.panel_traits = np.exp(_PANEL_BIAS * np.vstack([traits, -traits]).clip(-2, 2))
        # Windows on a pool of random numbers cost a tenth of fresh ones.
        pools = rng.random(_POOL), rng.standard_normal(_POOL), rng.standard_t(4, _POOL) / np.sqrt(2)
        self.uniform, self.gaussian, self.heavy_tailed = (
            sliding_window_view(pool.astype(np.float32), means.shape[1]) for pool in pools
        )

    def draw(self, n: int) -> Biopsies:
        """`n` biopsies, as other labs would report them."""
        tissue, codes, fractions = self.tissues(n)
        return Biopsies(self._hide_genes(self._sequence(tissue)), codes, fractions)

    def tissues(self, n: int) -> Biopsies:
        """`n` mixtures of a tissue and its host, before any protocol has distorted them."""
        normal = self.cohort.normal
        codes = self._choose(np.tile(self.classes, (n, 1)))
        mixed = (self._between(0, 1, n) < _MIXED) & (self.hosts[codes, -1:] > 0)
        hosts = np.where(mixed[:, 0], self._choose(self.hosts[codes]), codes)
        fraction = mixed * self._between(0, self.most_host[codes, hosts, None], n)
        own, host = np.exp2(self._lose_markers(self._patients(codes), codes)), np.exp2(self._patients(hosts))
        parts = np.eye(len(normal) + 1, dtype=np.float32)
        fractions = (1 - fraction) * parts[np.where(normal[codes], codes, -1)] + fraction * parts[hosts]
        return Biopsies(((1 - fraction) * own + fraction * host - 1).clip(0), codes, fractions)

    def _between(self, low: float, high: float | np.ndarray, n: int) -> np.ndarray:
        return self.rng.uniform(low, high, (n, 1)).astype(np.float32)

    def _rows_of(self, table: np.ndarray, n: int) -> np.ndarray:
        return table[self.rng.integers(len(table), size=n)]

    def _choose(self, totals: np.ndarray) -> np.ndarray:
        """A column for each row, from the running `totals` of their weights."""
        return (totals > self.rng.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=1)

    def _patients(self, codes: np.ndarray) -> np.ndarray:
        """Log2 expression of new patients: a real one made more extreme, plus some of another's residuals."""
        n, rows, donors = len(codes), self._choose(self.rows[codes]), self._choose(self.donors[codes])
        borrowed = np.maximum(self.unobserved[rows], self._between(0, _MOST_BORROWED, n)) * self.residuals[donors]
        return (self.logs[rows] + self._between(0, 1, n) * self.residuals[rows] + borrowed).clip(0)

    def _lose_markers(self, logs: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Metastases lose differentiation: all markers fade, and some go out altogether."""
        n, strength = len(codes), np.where(self.cohort.normal[codes, None], _NORMAL_MARKER_LOSS, 1)
        fading = self._between(0, np.sqrt(_MARKER_FADING * strength), n) ** 2
        dropped = self._rows_of(self.uniform, n) < self._between(0, _MARKER_DROPOUT * strength, n)
        return logs - (logs - self.baseline).clip(0) * np.maximum(fading, dropped)

    def _sequence(self, x: np.ndarray) -> np.ndarray:
        """Another protocol: a bias for each gene, background reads, and counting noise."""
        n, biases = len(x), self.cohort.biases.astype(np.float32)
        shift = self._rows_of(self.heavy_tailed, n) * np.hypot(self._between(0, _GENE_SHIFT, n), _LEAST_GENE_SHIFT)
        shift += self.rng.standard_normal((n, len(biases)), np.float32) @ biases
        for table, spread in ((self.class_shifts, _CLASS_SHIFT), (self.sample_shifts, _SAMPLE_SHIFT)):
            shift += self._rows_of(table, n) * (spread * self.rng.standard_normal((n, 1), np.float32))
        background = np.exp2(self._between(*_LOG2_BACKGROUND, n) + self._rows_of(self.gaussian, n))
        reads = (x * np.exp2(shift.clip(-20, 20)) + background) / np.exp2(self._between(*_LOG2_PER_READ, n))
        return np.round(reads + np.sqrt(reads) * self._rows_of(self.gaussian, n)).clip(0)

    def _hide_genes(self, x: np.ndarray) -> np.ndarray:
        """Half of the biopsies become panels, which favour or avoid some kind of gene."""
        n = len(x)
        panel = np.exp(self._between(np.log(_LEAST_MEASURED), 0, n) * self._rows_of(self.panel_traits, n))
        measured = np.where(self._between(0, 1, n) < 0.5, panel, self._between(0.8, 1, n))
        return np.where(self._rows_of(self.uniform, n) < measured, x, np.nan)
