"""A few genes that stand in for a score over thousands.

They are fitted to that score, not to survival: it is far less noisy, so the choice is steadier and loses less.
"""

import numpy as np

from renalis._util.threads import thread_map

# Relative to a gene's variance. It lets several genes of one programme enter, so that their noise averages out.
_RIDGE = 0.3


def _forward_selection(z: np.ndarray, score: np.ndarray, n_genes: int) -> tuple[np.ndarray, np.ndarray]:
    """Add the gene that best fits what is left, and refit. Returns the columns in their order, and their weights."""
    ridge, chosen = _RIDGE * len(z), np.empty(0, int)
    norms, left = np.einsum("ij,ij->j", z, z) + ridge, score
    for size in range(1, n_genes + 1):
        gain = np.square(left.astype(z.dtype) @ z) / norms
        gain[chosen] = -1
        chosen = np.append(chosen, gain.argmax())
        x = z[:, chosen].astype(float)
        weights = np.linalg.solve(x.T @ x + ridge * np.eye(size), score @ x)
        left = score - x @ weights
    return chosen, weights


def learn_panel(
    z: np.ndarray, scores: np.ndarray, folds: np.ndarray, n_genes: int, n_jobs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The panel's sorted columns of `z` and their weights; and each row's score from a panel chosen without it.

    `scores` has a column from the fit on all rows, and then one from the fit without each fold. Those hold nothing of
    the fold's outcomes, so its expression may take part.
    """
    panels = thread_map(lambda score: _forward_selection(z, score, n_genes), list(scores.T), n_jobs, "Panels")
    held_out = np.empty(len(z))
    for fold, (columns, weights) in zip(np.unique(folds), panels[1:], strict=True):
        held_out[folds == fold] = z[np.ix_(folds == fold, columns)] @ weights
    columns, weights = panels[0]
    return np.sort(columns), weights[columns.argsort()], held_out
