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
    epochs, input_dropout, hidden_dropout, l1, l2
        Passes over the data, dropout rates, and penalties on the weights.
    batch_size
        Rows to a step; h2o, which the paper used, takes one.
    random_state
        Seed of the initial weights, the order of rows and the dropout.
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
        """Train on the rows of `X`."""
        X, self.classes_, codes = validate_training(self, X, y, float)
        check_count("batch_size", self.batch_size)
        settings = self.get_params()
        batch_size, seed = settings.pop("batch_size"), settings.pop("random_state")
        self.network_ = train_network(X, codes, NetworkSpec(**settings), batch_size, seed)
        self._probabilities = self.network_.probabilities
        return self
