"""Ridge regression with its penalty chosen by leave-one-out, as scikit-learn's RidgeCV but with no copy of the data."""

import numpy as np

from renalis._core.low_rank import row_products
from renalis._util.threads import one_blas_thread


def _components(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' principal components and the sum of squares of each, from the shorter side of `x`."""
    if len(x) > x.shape[1]:
        squares, axes = np.linalg.eigh(x.T @ x)
        return x @ axes, squares.clip(0)
    products = row_products(x).astype(float)
    # Rounding leaves a trace of the mean, which a small penalty would magnify.
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    squares, vectors = np.linalg.eigh(products)
    return vectors * np.sqrt(squares.clip(0)), squares.clip(0)


def tuned_ridge(x: np.ndarray, y: np.ndarray, penalties: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predictions of the columns of `y` for each row of the centred `x` when it is left out, and for the `new` rows."""
    x, mean = x.astype(float) if len(x) > x.shape[1] else x, y.mean(axis=0)
    with one_blas_thread():
        components, squares = _components(x)
    shrinkage = 1 / (squares + penalties[:, None])
    residuals = y - mean - components @ (shrinkage[:, :, None] * (components.T @ (y - mean)))
    errors = residuals / (1 - 1 / len(x) - shrinkage @ np.square(components).T)[:, :, None]
    best = np.square(errors).sum(axis=(1, 2)).argmin()
    weights = (residuals[best] / penalties[best]).T.astype(x.dtype) @ x
    return y - errors[best], new @ weights.T + mean
