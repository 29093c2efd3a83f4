# glmnet on plain numbers. Classes and folds count from 0, and genes are known by position alone.

cv_glmnet <- function(x, y, folds, thresh, maxit, ...) {
  fit <- function(...) glmnet::cv.glmnet(x, y, foldid = as.integer(folds) + 1L, ...)
  precision <- list(thresh = thresh, maxit = maxit)
  # glmnet 5 takes these as one argument.
  if ("control" %in% names(formals(glmnet::glmnet))) precision <- list(control = precision)
  do.call(fit, c(list(...), precision))
}

fit_folds <- function(x, codes, folds, alpha, loss, lambdas, thresh, maxit, factors = rep(1, ncol(x))) {
  cv_glmnet(x, factor(codes), folds, thresh, maxit,
    family = if (max(codes) == 1) "binomial" else "multinomial",
    alpha = alpha, type.measure = loss, lambda = lambdas, penalty.factor = factors
  )
}

# Genes x penalties x classes.
coefficients_of <- function(fit) {
  by_class <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  array(unlist(lapply(by_class, as.vector)), c(dim(by_class[[1]]), length(by_class)))
}

path_of <- function(cv) {
  kept <- match(cv$lambda, cv$glmnet.fit$lambda)
  intercepts <- if (is.null(cv$glmnet.fit$a0)) 0 * kept else t(rbind(cv$glmnet.fit$a0))[kept, ]
  list(
    lambdas = cv$lambda, error = cv$cvm, standard_error = cv$cvsd, intercepts = intercepts,
    coefficients = coefficients_of(cv$glmnet.fit)[, kept, ]
  )
}

cross_validate <- function(x, codes, folds, alpha, loss, lambdas, factors, thresh, maxit) {
  path_of(fit_folds(x, codes, folds, alpha, loss, lambdas, thresh, maxit, factors))
}

cross_validate_cox <- function(x, time, event, strata, folds, alpha, ties, lambdas, factors, thresh, maxit) {
  y <- survival::Surv(time, event)
  if (length(unique(strata)) > 1) y <- glmnet::stratifySurv(y, strata)
  settings <- list(family = "cox", alpha = alpha, lambda = lambdas, penalty.factor = factors, keep = TRUE)
  if ("cox.ties" %in% names(formals(glmnet::glmnet))) {
    settings$cox.ties <- ties
  } else if (ties != "breslow") {
    stop("this glmnet only has Breslow's rule for ties; use ties='breslow' or backend='python'")
  }
  cv <- do.call(cv_glmnet, c(list(x, y, folds, thresh, maxit), settings))
  c(path_of(cv), list(held_out = cv$fit.preval[, match(cv$lambda, cv$glmnet.fit$lambda)]))
}

selected <- function(x, codes, folds, alpha, loss, rule, thresh, maxit) {
  cv <- fit_folds(x, codes, folds, alpha, loss, NULL, thresh, maxit)
  step <- match(cv[[paste0("lambda.", rule)]], cv$glmnet.fit$lambda)
  at_step <- coefficients_of(cv$glmnet.fit)[, step, , drop = FALSE]
  list(selected = as.numeric(rowSums(at_step != 0) > 0))
}
