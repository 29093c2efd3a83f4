"""One network as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from renalis._core.estimators import Classifier, validate_training
from renalis._core.networks.network import TABLE_4, NetworkSpec
from renalis._core.networks.search import train_network
from renalis._util.errors import check_count


@dataclass(eq=False, repr=False)
class NetworkClassifier(Classifier):
    """A feed-forward network on arrays, trained in torch. The defaults are the staging paper's Table 4.

    Parameters
    ----------
    hidden
        Width of each hidden layer.
    activation
        ``"rectifier"``, ``"tanh"`` or ``"maxout"``.
    epochs
        Passes over the data.
    input_dropout
        The fraction of inputs dropped in training.
    hidden_dropout
        The fraction of hidden units dropped in training.
    l1
        The penalty on the weights' absolute values.
    l2
        The penalty on their squares.
    batch_size
        Rows to a step; h2o, which the paper used, takes one.
    random_state
        Seed of the initial weights, the order of rows and the dropout.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[:, :50]
    >>> X, y = adata.X, adata.obs["project"]
    >>> network = rn.models.NetworkClassifier([20], batch_size=8).fit(X[::2], y[::2])
    >>> round(network.score(X[1::2], y[1::2]), 1)
    0.9
    """

    hidden: Sequence[int] = TABLE_4.hidden
    _: KW_ONLY
    activation: str = TABLE_4.activation
    epochs: int = TABLE_4.epochs
    input_dropout: float = TABLE_4.input_dropout
    hidden_dropout: float = TABLE_4.hidden_dropout
    l1: float = TABLE_4.l1
    l2: float = TABLE_4.l2
    batch_size: int = 1
    random_state: int = 0

    def fit(self, X: Any, y: Any) -> Self:
        """Standardise the features, and train the network.

        Parameters
        ----------
        X
            Samples x features.
        y
            Each sample's class.

        Returns
        -------
        Self
            The fitted network, with scikit-learn's ``predict``, ``predict_proba`` and ``score``.

        Examples
        --------
        >>> import renalis as rn
        >>> adata = rn.datasets.kipan()[::6, :50]
        >>> network = rn.models.NetworkClassifier(epochs=1).fit(adata.X, adata.obs["project"])
        >>> network.predict_proba(adata.X[:2]).shape
        (2, 3)
        """
        X, self.classes_, codes = validate_training(self, X, y, float)
        check_count("batch_size", self.batch_size)
        settings = self.get_params()
        batch_size, seed = settings.pop("batch_size"), settings.pop("random_state")
        self.network_ = train_network(X, codes, NetworkSpec(**settings), batch_size, seed)
        self._probabilities = self.network_.probabilities
        return self
