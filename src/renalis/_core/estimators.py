"""What the scikit-learn estimators share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from renalis._util.errors import InputError, check_count


def validate_training(
    estimator: BaseEstimator, X: Any, y: Any, dtype: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The checked values, the classes and each row's code."""
    check_count("random_state", estimator.random_state, 0)
    X, y = validate_data(estimator, X, y, dtype=dtype)
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("y holds only one class; give samples of at least two.")
    return X, classes, codes


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `fit` sets `classes_`, and `_probabilities` to its trained model's method."""

    _probabilities: Callable[[np.ndarray], np.ndarray]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probability of each of `classes_`."""
        check_is_fitted(self)
        return self._probabilities(validate_data(self, X, dtype=float, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
