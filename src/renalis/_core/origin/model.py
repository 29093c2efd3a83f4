"""A trained tissue-of-origin model: plain arrays, and what they say of each sample."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from renalis._core.origin.network import Ensemble
from renalis._core.origin.profiles import ClassProfiles, Misfit
from renalis._core.origin.quantiles import QuantileNormaliser
from renalis._core.uncertainty.calibration import softmax

# With fewer genes, under 0.6 of other labs' tumours were named rightly.
_MIN_GENES = 200
# So weak that a site can only tip a call that was not sure.
_SITE_ODDS = 3
# Above this probability, 97 in 100 of other labs' tumours were named rightly.
SURE = 0.9
_FREE_ATYPICALITY, _LOG_ODDS_PER_ATYPICALITY, _MOST_ATYPICAL = 0.5, 3, 3
MOST_UNDETECTED = 0.1


@dataclass(frozen=True)
class Limits:
    """What held-out samples set: the temperature, the markers' misfit that noise explains, and a poor library."""

    temperature: float = 1.0
    misfit_slope: float = 0.0
    misfit_intercept: float = 0.0
    misfit_sd: float = np.inf
    most_noise: float = np.inf
    most_undetected: float = MOST_UNDETECTED


class Reading(NamedTuple):
    """What the model says of each sample.

    Attributes
    ----------
    probabilities
        Rows x classes. The call is the most probable class.
    host_fractions
        Rows x classes: each normal tissue's fraction of the housekeeping RNA, so roughly of cells. The rest is tumour.
    judged, poor
        Whether it has the genes for the checks, and whether its library is poor.
    atypical, sure
        Whether it is far from the profile of its call; and whether that is probable enough, given how far it is.
    """

    probabilities: np.ndarray
    host_fractions: np.ndarray
    misfit: Misfit
    judged: np.ndarray
    poor: np.ndarray
    atypical: np.ndarray
    sure: np.ndarray


@dataclass(frozen=True)
class BiopsyModel:
    """Reads samples x its genes from its `normaliser`, with NaN for a gene that was not measured."""

    normal: np.ndarray
    normaliser: QuantileNormaliser
    centre: np.ndarray
    ensemble: Ensemble
    profiles: ClassProfiles
    limits: Limits

    @property
    def min_genes(self) -> int:
        """With fewer of the model's genes measured there is no call."""
        return min(_MIN_GENES, -(-len(self.centre) // 2))

    def _outputs(self, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Calibrated scores, the logits of the fractions, and each row's temperature."""
        scores, fraction_logits = self.ensemble.outputs(centred)
        # A panel rich in a class's markers inflates its score, as much as it does that of the class's own profile.
        called, means = scores.argmax(axis=1), self.profiles.means
        on_panel = self.ensemble.outputs(np.where(np.isnan(centred), np.nan, means[called]))[0]
        classes, places = np.unique(called, return_inverse=True)
        on_all = self.ensemble.outputs(means[classes])[0][places]
        inflation = np.ptp(on_panel, axis=1) / np.ptp(on_all, axis=1).clip(1e-6)
        temperatures = self.limits.temperature * inflation.clip(1)[:, None]
        return scores / temperatures, fraction_logits, temperatures

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x classes, whose softmax is the calibrated probabilities."""
        return self._outputs(x - self.centre)[0]

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Rows x genes: each gene's part in the score of each row's class; 0 if it was not measured."""
        return self.ensemble.contributions(x - self.centre, codes) / self._outputs(x - self.centre)[2]

    def read(self, x: np.ndarray, favoured: np.ndarray | bool = False) -> Reading:
        """Score and check each row. `favoured` marks, rows x classes, the classes that its biopsy site suggests."""
        centred, limits = x - self.centre, self.limits
        scores, fraction_logits, _ = self._outputs(centred)
        p = softmax(scores.astype(float) + np.log(_SITE_ODDS) * favoured)
        hosts = softmax(fraction_logits)[:, :-1] * self.normal
        misfit = self.profiles.misfit(x, centred, p.argmax(axis=1), hosts)
        # In SDs: the markers' misfit beyond what the library's noise explains.
        atypicality = (misfit.markers - limits.misfit_slope * misfit.noise - limits.misfit_intercept) / limits.misfit_sd
        best = p.max(axis=1).clip(max=0.999)
        odds = best / (1 - best) * np.exp(-_LOG_ODDS_PER_ATYPICALITY * (atypicality - _FREE_ATYPICALITY).clip(0))
        judged = (np.isfinite(x).sum(axis=1) >= self.min_genes) & self.profiles.can_judge(x)
        poor = (misfit.undetected > limits.most_undetected) | (misfit.noise > limits.most_noise)
        atypical = atypicality > _MOST_ATYPICAL
        return Reading(p, hosts, misfit, judged, judged & poor, judged & atypical, odds >= SURE / (1 - SURE))
