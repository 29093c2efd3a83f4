"""The lasso and elastic net, with glmnet's objective."""
