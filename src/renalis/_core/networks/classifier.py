"""One network as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from renalis._core.networks.network import TABLE_4, NetworkSpec
from renalis._core.networks.search import search_networks
from renalis._util.errors import InputError, check_count


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """A feed-forward network on arrays, trained in torch. The defaults are the staging paper's Table 4.

    Parameters
    ----------
    hidden
        Width of each hidden layer.
    activation
        ``"rectifier"``, ``"tanh"`` or ``"maxout"``.
    epochs, input_dropout, hidden_dropout, l1, l2
        Passes over the data, shares of units dropped, and penalties on the weights.
    batch_size
        Rows to a step; h2o, which the paper used, takes one.
    random_state
        Seed of the initial weights, the order of rows and the dropout.
    """

    def __init__(
        self,
        hidden: Sequence[int] = TABLE_4.hidden,
        *,
        activation: str = TABLE_4.activation,
        epochs: int = TABLE_4.epochs,
        input_dropout: float = TABLE_4.input_dropout,
        hidden_dropout: float = TABLE_4.hidden_dropout,
        l1: float = TABLE_4.l1,
        l2: float = TABLE_4.l2,
        batch_size: int = 1,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.epochs = epochs
        self.input_dropout = input_dropout
        self.hidden_dropout = hidden_dropout
        self.l1 = l1
        self.l2 = l2
        self.batch_size = batch_size
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the rows of `X`."""
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class; give samples of at least two.")
        settings = self.get_params()
        batch_size, seed = settings.pop("batch_size"), settings.pop("random_state")
        check_count("batch_size", batch_size)
        check_count("random_state", seed, 0)
        specs = [NetworkSpec(**settings)]
        self.network_ = search_networks(X, codes, None, specs, batch_size=batch_size, seed=seed, n_jobs=1).network
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probability of each of `classes_`."""
        check_is_fitted(self)
        return self.network_.probabilities(validate_data(self, X, dtype=float, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
