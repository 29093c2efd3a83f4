import numpy as np

from renalis._core.marker_ranks import MarkerRanks


def test_scores_are_linear_in_ranks_that_tie_within_rounding():
    model = MarkerRanks(np.zeros(4), np.eye(4), np.zeros(4))
    x = np.array([[9, 2, 2 + 1e-6, 0], [1, 2, 3, 4]], np.float32)
    assert (8 * model.scores(x)).tolist() == [[7, 4, 4, 1], [1, 3, 5, 7]]
