"""What COST-HDL's head learns in the row space: classes, or the hazard of an event."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from renalis._core.cost_hdl import runs
from renalis._core.survival.likelihood import Outcome, PartialLikelihood
from renalis._core.uncertainty.calibration import softmax

# The factors on standardised scores that temperature scaling tries.
_TEMPERATURES = np.geomspace(0.03, 30, 50)


@dataclass(frozen=True)
class Classes:
    """A batch's `targets` are its classes, and the trainer's own focal loss scores them."""

    targets: np.ndarray
    batch_loss = None

    @property
    def weights(self) -> np.ndarray:
        """Of each output."""
        return runs.class_weights(self.targets)

    def held_out_loss(self, scores: np.ndarray) -> float:
        """Weighted cross-entropy at the best temperature, as overconfidence alone is corrected by calibration."""
        tempered = scores / max(scores.std(), 1e-12) * _TEMPERATURES[:, None, None]
        p_true = softmax(tempered)[:, np.arange(len(self.targets)), self.targets]
        return float(-(np.log(p_true.clip(1e-12)) * self.weights[self.targets]).mean(axis=1).max())


@dataclass(frozen=True)
class Hazard:
    """The log hazard is the second output less the first. A batch's `targets` are its rows of the `outcome`."""

    outcome: Outcome
    weights = np.ones(2)

    @property
    def targets(self) -> np.ndarray:
        """Each row's number."""
        return np.arange(len(self.outcome.days))

    def batch_loss(self, scores: Any, rows: Any) -> Any:
        """Cox's loss per event, in torch, with the risk sets inside the batch."""
        days, event, strata = self.outcome.take(rows.cpu().numpy())
        at_risk = (days >= days[event, None]) & (strata == strata[event, None])
        eta = scores[:, 1] - scores[:, 0]
        hazards = (eta + eta.new_tensor(np.where(at_risk, 0, -np.inf))).logsumexp(dim=1)
        return (hazards.sum() - eta @ eta.new_tensor(event)) / max(len(hazards), 1)

    def held_out_loss(self, scores: np.ndarray) -> float:
        """Per event, the likelihood of no predictor over that of these scores at their best scale."""
        eta, likelihood = np.diff(scores), PartialLikelihood(self.outcome)
        tempered = eta / max(eta.std(), 1e-12) * np.append(0, _TEMPERATURES[_TEMPERATURES < 5])
        gains = likelihood.log(tempered) / len(likelihood.events)
        return float(np.exp(gains[0] - gains.max()))
