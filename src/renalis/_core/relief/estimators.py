"""ReliefF, ReliefFk and the origin paper's forests as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from renalis._core.estimators import Classifier, validate_training
from renalis._core.relief.forest_growth import grow_forest
from renalis._core.relief.weights import N_NEIGHBOURS, relief_weights
from renalis._util.errors import InputError, check_count, check_fraction

# The distances between this many rows take 6.4 GB.
MAX_ROWS = 40_000


def _validate(estimator: BaseEstimator, X: Any, y: Any, *optional_counts: str) -> tuple[np.ndarray, ...]:
    check_count("k", estimator.k)
    for name in optional_counts:
        if getattr(estimator, name) is not None:
            check_count(name, getattr(estimator, name))
    X, classes, codes = validate_training(estimator, X, y, [np.float64, np.float32])
    if len(X) > MAX_ROWS:
        raise InputError(f"Relief compares every two of at most {MAX_ROWS:,} samples, not {len(X):,}; give a subset.")
    return X, classes, codes


@dataclass(eq=False, repr=False)
class ReliefF(SelectorMixin, BaseEstimator):
    """Weighs each feature by how much more it differs between near samples of other classes than of the same.

    Parameters
    ----------
    n_features_to_select
        How many `transform` keeps; by default those of positive weight.
    k
        Neighbours from each class, by Manhattan distance on features scaled to their range.
    n_drawn
        Samples whose neighbours are compared; by default all. The paper draws 10.
    random_state
        Seed of the samples drawn.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.

    Attributes
    ----------
    feature_importances_
        The weights, from -1 to 1.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[::3, :500]
    >>> selector = rn.models.ReliefF(3).fit(adata.to_df(), adata.obs["project"])
    >>> selector.get_feature_names_out().tolist()
    ['RASGRF2_5924', 'CYYR1_116159', 'PHKA2_5256']
    """

    _uneven: ClassVar[bool] = False

    n_features_to_select: int | None = None
    _: KW_ONLY
    k: int = N_NEIGHBOURS
    n_drawn: int | None = None
    random_state: int = 0
    n_jobs: int = -1

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the features.

        Parameters
        ----------
        X
            Samples x features.
        y
            Each sample's class.

        Returns
        -------
        Self
            The fitted selector.

        Examples
        --------
        >>> import renalis as rn
        >>> adata = rn.datasets.kipan()[::3, :4]
        >>> rn.models.ReliefF().fit(adata.X, adata.obs["project"]).feature_importances_.round(2)
        array([0.12, 0.04, 0.06, 0.07])
        """
        X, _, codes = _validate(self, X, y, "n_features_to_select", "n_drawn")
        drawn = np.random.default_rng(self.random_state).permutation(len(X))[: self.n_drawn] if self.n_drawn else None
        self.feature_importances_ = relief_weights(
            X, codes, k=self.k, uneven=self._uneven, drawn=drawn, n_jobs=self.n_jobs
        )
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        weights = self.feature_importances_
        ranks = np.argsort(np.argsort(-weights, kind="stable"))
        return ranks < (self.n_features_to_select or max(1, (weights > 0).sum()))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class ReliefFk(ReliefF):
    """`ReliefF` with fewer neighbours from the sample's own class, and more from each other one.

    With ``n_c`` of ``n`` samples in its class, they are ``k * n_c / n`` and ``k * n / (n - n_c)``, rounded.

    Parameters
    ----------
    n_features_to_select
        How many `transform` keeps; by default those of positive weight.
    k
        The number of neighbours that both are worked out from.
    n_drawn
        Samples whose neighbours are compared; by default all.
    random_state
        Seed of the samples drawn.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[::3, :500]
    >>> rn.models.ReliefFk(20).fit_transform(adata.X, adata.obs["project"]).shape
    (220, 20)
    """

    _uneven = True


@dataclass(eq=False, repr=False)
class ReliefFkRF(Classifier):
    """A forest in which each tree draws its features equally from the high, middle and low third by `ReliefFk`.

    Parameters
    ----------
    n_estimators
        Trees, each unpruned and on a bootstrap sample.
    max_features
        Features to a tree, rounded up to a multiple of three; by default the root of those of positive weight.
    k
        As in `ReliefFk`.
    weights_per_tree
        Weigh the features anew on each tree's sample, and not once on all rows.
    random_state
        Seed of the bootstrap samples and the features drawn.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.

    Attributes
    ----------
    feature_importances_
        The ReliefFk weights on all rows.
    forest_
        The trees as plain arrays, with their ``tree_weights``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[:, :100]
    >>> X, y = adata.X, adata.obs["project"]
    >>> forest = rn.models.ReliefFkRF(50).fit(X[::2], y[::2])
    >>> round(forest.score(X[1::2], y[1::2]), 2)
    0.94
    """

    n_estimators: int = 500
    _: KW_ONLY
    max_features: int | None = None
    k: int = N_NEIGHBOURS
    weights_per_tree: bool = False
    random_state: int = 0
    n_jobs: int = -1

    def _error_floor(self) -> float | None:
        return None

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the features and grow the trees.

        Parameters
        ----------
        X
            Samples x features.
        y
            Each sample's class.

        Returns
        -------
        Self
            The fitted forest, with scikit-learn's ``predict``, ``predict_proba`` and ``score``.

        Examples
        --------
        >>> import renalis as rn
        >>> adata = rn.datasets.kipan()[::3, :100]
        >>> rn.models.ReliefFkRF(20).fit(adata.X, adata.obs["project"]).classes_.tolist()
        ['TCGA-KICH', 'TCGA-KIRC', 'TCGA-KIRP']
        """
        X, self.classes_, codes = _validate(self, X, y, "max_features")
        check_count("n_estimators", self.n_estimators)
        self.feature_importances_ = relief_weights(X, codes, k=self.k, uneven=True, n_jobs=self.n_jobs)

        def on_sample(drawn: np.ndarray) -> np.ndarray:
            rows = np.unique(drawn)  # a row's copy would be its nearest neighbour
            present, within = np.unique(codes[rows], return_inverse=True)
            return relief_weights(X[rows], within, k=self.k, uneven=True) if len(present) > 1 else np.ones(X.shape[1])

        self.forest_ = grow_forest(
            X, codes, on_sample if self.weights_per_tree else self.feature_importances_, n_trees=self.n_estimators,
            n_features=self.max_features, error_floor=self._error_floor(), seed=self.random_state, n_jobs=self.n_jobs,
        )  # fmt: skip
        self._probabilities = self.forest_.probabilities
        return self


@dataclass(eq=False, repr=False)
class ReliefFkRFw(ReliefFkRF):
    """`ReliefFkRF` with each tree weighted by the inverse variance of its errors, out of bag.

    Parameters
    ----------
    n_estimators
        Trees, each unpruned and on a bootstrap sample.
    max_features
        Features to a tree, as in `ReliefFkRF`.
    k
        As in `ReliefFk`.
    weights_per_tree
        Weigh the features anew on each tree's sample, and not once on all rows.
    random_state
        Seed of the bootstrap samples and the features drawn.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    error_floor
        The least that the variance counts as. The errors are those of a tree's class probabilities.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[:, :100]
    >>> X, y = adata.X, adata.obs["project"]
    >>> forest = rn.models.ReliefFkRFw(50).fit(X[::2], y[::2])
    >>> round(forest.score(X[1::2], y[1::2]), 2)
    0.94
    """

    # Without it, a tree that makes no error would get an infinite weight.
    error_floor: float = field(default=1e-3, kw_only=True)

    def _error_floor(self) -> float:
        check_fraction("error_floor", self.error_floor)
        return self.error_floor
