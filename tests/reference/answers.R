# R's own answers on simulated inputs, with the inputs. It calls R directly, not through renalis's bridge.
#   Rscript tests/reference/answers.R tests/reference/answers.json
suppressPackageStartupMessages({
  library(glmnet)
  library(pvclust)
})
set.seed(1)

draws <- list(
  continuous = function(n) round(rnorm(n, 3, 2), 7),
  tied = function(n) round(rnorm(n, 2, 2)),
  mostly_silent = function(n) round(rexp(n), 5) * rbinom(n, 1, 0.3),
  two_values = function(n) rbinom(n, 1, 0.85) + 1,
  constant = function(n) rep(2, n)
)
wilcoxon <- list()
for (draw in draws) {
  for (n in c(2, 3, 5, 6, 9, 20, 49, 50, 130)) {
    x <- draw(n)
    y <- draw(sample(c(4, 30, 49, 70), 1))
    limits <- suppressWarnings(wilcox.test(x, conf.int = TRUE)$conf.int)
    wilcoxon[[length(wilcoxon) + 1]] <- list(
      x = x, y = y, p = suppressWarnings(wilcox.test(x, y)$p.value),
      limits = if (is.null(limits)) c(NA, NA) else as.numeric(limits)
    )
  }
}

lasso_case <- function(n, p, classes, alpha, loss = "deviance", lambda = NULL, n_folds = 5) {
  codes <- sample(rep_len(c(0, seq_len(classes) - 1), n))
  x <- matrix(rnorm(n * p), n) + rnorm(n) / 2
  x[, 1:classes] <- x[, 1:classes] + 1.3 * outer(codes, seq_len(classes) - 1, "==")
  x <- round(sweep(x, 2, runif(p, 0.5, 3), "*") + 5, 2)
  x[, p] <- 7
  x[, p - 1] <- c(4, rep(0, n - 1)) # constant in one training fold
  folds <- integer(n)
  folds[order(codes)] <- rep_len(seq_len(n_folds), n)
  cv <- suppressWarnings(cv.glmnet(
    x, factor(codes),
    family = if (classes == 2) "binomial" else "multinomial", alpha = alpha, foldid = folds,
    type.measure = loss, lambda = lambda, thresh = 1e-18, maxit = 1e9
  ))
  at <- function(s) {
    by_class <- coef(cv, s = s)
    sapply(if (is.list(by_class)) by_class else list(by_class), as.vector)
  }
  list(
    x = x, codes = codes, folds = folds, alpha = alpha, loss = loss, given = lambda, lambda = cv$lambda,
    cvm = cv$cvm, cvsd = cv$cvsd, lambda_min = cv$lambda.min, lambda_1se = cv$lambda.1se,
    min = at("lambda.min"), `1se` = at("lambda.1se")
  )
}
lasso <- list(
  binomial = lasso_case(50, 70, 2, 1),
  binomial_net = lasso_case(40, 60, 2, 0.3),
  tall = lasso_case(150, 8, 2, 1),
  misclassification = lasso_case(60, 12, 2, 1, loss = "class"),
  given_lambdas = lasso_case(40, 50, 2, 1, lambda = c(0.1, 0.05, 0.02, 0.005)),
  tiny_folds = lasso_case(24, 30, 2, 1, n_folds = 12),
  multinomial = lasso_case(48, 55, 3, 1),
  multinomial_net = lasso_case(48, 55, 3, 0.5),
  four_classes = lasso_case(200, 9, 4, 1)
)

# 90 genes make the resample sizes depend on floating point.
profiles <- matrix(rnorm(3 * 90), 3)[rep(1:3, 4), ] * 0.45 + matrix(rnorm(12 * 90), 12)
profiles <- round(pmax(profiles + 0.6, 0), 4)
by_gene <- t(profiles)
colnames(by_gene) <- 1:12
cluster_case <- function(metric, linkage) {
  fit <- pvclust(by_gene, linkage, metric, nboot = 300, iseed = 20, quiet = TRUE)
  list(
    metric = metric, linkage = linkage, merge = fit$hclust$merge, height = fit$hclust$height,
    scales = unlist(fit$r), counts = as.matrix(fit$count), edges = as.matrix(fit$edges),
    picked = I(as.integer(pvpick(fit, alpha = 0.8)$edges))
  )
}
clusters <- c(
  lapply(
    c("ward.D2", "ward.D", "single", "complete", "average", "mcquitty", "median", "centroid"),
    function(linkage) cluster_case("euclidean", linkage)
  ),
  lapply(
    c("correlation", "abscor", "uncentered", "manhattan", "maximum", "canberra", "binary", "minkowski"),
    function(metric) cluster_case(metric, "average")
  )
)

versions <- sapply(c("base", "glmnet", "pvclust"), function(name) format(packageVersion(name)), simplify = FALSE)
jsonlite::write_json(
  list(versions = versions, wilcoxon = wilcoxon, lasso = lasso, profiles = profiles, n_boot = 300, clusters = clusters),
  commandArgs(trailingOnly = TRUE)[1],
  digits = NA, auto_unbox = TRUE, na = "null", null = "null"
)
