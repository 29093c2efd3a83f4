"""The default stage classifier's probabilities within each stage group, and how far they can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from renalis._core.ordinal_ridge import two_sided
from renalis._core.uncertainty.calibration import Calibration
from renalis._data.stages import STAGE_GROUPS


@dataclass(frozen=True)
class Substages:
    """For each stage group, the log odds of its higher stage, linear in its score; NaN if no stage was given."""

    slopes: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def learn(cls, held_out: np.ndarray, stages: pd.Series) -> tuple[Self, pd.DataFrame]:
        """From the held-out scores of the two pairs. Also returns how well those told each pair apart."""
        from renalis._core.uncertainty.metrics import score

        logistic: list[tuple[float, float]] = []
        reliability = {}
        for scores, pair in zip(held_out.T, STAGE_GROUPS.values(), strict=True):
            known = stages.isin(pair).to_numpy()
            truth, sides = stages[known].to_numpy(), two_sided(scores[known])
            if len(set(truth)) < 2:
                logistic.append((0, np.nan if not len(truth) else np.inf if truth[0] == pair[1] else -np.inf))
                continue
            calibration = Calibration.learn(sides, (truth == pair[1]).astype(int))
            logistic.append((2 * calibration.weights[0, 0], np.diff(calibration.offsets).item()))
            p = calibration.probabilities(sides)
            measures = score(truth, np.array(pair)[p.argmax(axis=1)], p, pair)
            reliability[" or ".join(pair)] = {
                "n_patients": len(truth),
                **{name: measures[name] for name in ("auroc", "balanced_accuracy", "accuracy")},
                "majority": max(np.mean(truth == stage) for stage in pair),
            }
        return cls(*np.array(logistic, dtype=float).T), pd.DataFrame.from_dict(reliability, orient="index")

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Rows x I to IV: each stage's probability, given its stage group."""
        higher = (1 + np.tanh((self.slopes * scores + self.intercepts) / 2)) / 2
        return np.stack([1 - higher, higher], axis=2).reshape(len(scores), -1)
