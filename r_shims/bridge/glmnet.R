# glmnet on plain numbers. Classes and folds count from 0, and genes are known by position alone.

fit_folds <- function(x, codes, folds, alpha, loss, lambdas, thresh, maxit) {
  fit <- function(...) {
    glmnet::cv.glmnet(
      x, factor(codes),
      family = if (max(codes) == 1) "binomial" else "multinomial",
      foldid = as.integer(folds) + 1L, alpha = alpha, type.measure = loss, lambda = lambdas, ...
    )
  }
  precision <- list(thresh = thresh, maxit = maxit)
  # glmnet 5 takes these as one argument.
  if ("control" %in% names(formals(glmnet::glmnet))) fit(control = precision) else do.call(fit, precision)
}

# Genes x penalties x classes.
coefficients_of <- function(fit) {
  by_class <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  array(unlist(lapply(by_class, as.vector)), c(dim(by_class[[1]]), length(by_class)))
}

cross_validate <- function(x, codes, folds, alpha, loss, lambdas, thresh, maxit) {
  cv <- fit_folds(x, codes, folds, alpha, loss, lambdas, thresh, maxit)
  kept <- match(cv$lambda, cv$glmnet.fit$lambda)
  list(
    lambdas = cv$lambda, error = cv$cvm, standard_error = cv$cvsd,
    intercepts = t(rbind(cv$glmnet.fit$a0))[kept, ],
    coefficients = coefficients_of(cv$glmnet.fit)[, kept, ]
  )
}

selected <- function(x, codes, folds, alpha, loss, rule, thresh, maxit) {
  cv <- fit_folds(x, codes, folds, alpha, loss, NULL, thresh, maxit)
  step <- match(cv[[paste0("lambda.", rule)]], cv$glmnet.fit$lambda)
  at_step <- coefficients_of(cv$glmnet.fit)[, step, , drop = FALSE]
  list(selected = as.numeric(rowSums(at_step != 0) > 0))
}
