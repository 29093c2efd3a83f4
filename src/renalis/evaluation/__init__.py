"""Tools that take a model: folds, metrics, baselines and the papers' comparisons. `renalis.tl` exports them."""
