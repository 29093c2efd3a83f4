# The answers of R's survival package and of glmnet's Cox model on simulated patients, with the inputs.
#   Rscript tests/reference/survival.R tests/reference/survival.json
suppressPackageStartupMessages({
  library(glmnet)
  library(survival)
})
set.seed(1)

lasso_case <- function(n, p, alpha, tied = TRUE, factors = rep(1, p), n_strata = 1, lambda = NULL) {
  x <- round(sweep(matrix(rnorm(n * p), n) + rnorm(n) / 2, 2, runif(p, 0.5, 3), "*") + 5, 2)
  x[, p] <- 7
  days <- rexp(n, exp(scale(x[, 1:3]) %*% c(0.8, -0.6, 0.5)))
  days <- if (tied) ceiling(6 * days) else rank(days)
  event <- rbinom(n, 1, 0.7)
  strata <- rep_len(seq_len(n_strata), n)
  folds <- integer(n)
  folds[order(event)] <- rep_len(1:5, n)
  y <- if (n_strata > 1) stratifySurv(Surv(days, event), strata) else Surv(days, event)
  cv <- cv.glmnet(x, y, family = "cox", alpha = alpha, foldid = folds, penalty.factor = factors, lambda = lambda, thresh = 1e-15, maxit = 1e9)
  list(
    x = x, days = days, event = event, strata = strata, folds = folds, alpha = alpha, factors = factors, given = lambda,
    lambda = cv$lambda, cvm = cv$cvm, cvsd = cv$cvsd, lambda_min = cv$lambda.min, lambda_1se = cv$lambda.1se,
    min = as.vector(coef(cv, "lambda.min")), `1se` = as.vector(coef(cv, "lambda.1se"))
  )
}
lasso <- list(
  wide = lasso_case(50, 60, 1, tied = FALSE, lambda = 0.4 * 0.85^(0:12)),
  wide_net = lasso_case(40, 50, 0.3),
  tall = lasso_case(120, 8, 1),
  factors = lasso_case(90, 10, 0.7, factors = c(0, 2, 0.3, rep(1, 7)))
)
# With strata glmnet takes another route, whose default 25 steps end far from the optimum.
glmnet.control(mxitnr = 300, epsnr = 1e-13)
lasso$strata <- suppressWarnings(lasso_case(50, 6, 1, n_strata = 2, lambda = c(2, 0.2)))

# Whole months, so that many times are tied. Project B ends before five years.
n <- 260
d <- data.frame(
  project = sample(c("A", "B"), n, TRUE, c(0.65, 0.35)), gene_score = round(rnorm(n), 3), age = round(rnorm(n, 60, 10)),
  stage = sample(1:4, n, TRUE), sex = sample(c("f", "m"), n, TRUE, c(0.6, 0.4))
)
d$risk_score <- with(d, round(0.7 * gene_score + 0.4 * (stage - 2.5) + 0.02 * (age - 60), 1))
end <- with(d, rweibull(n, 1 + 0.5 * (sex == "m"), 1500 * exp(-risk_score)))
seen <- runif(n, 0, ifelse(d$project == "A", 3600, 1700))
d$days <- 30 * round(pmin(end, seen) / 30)
d$event <- as.integer(end < seen)
d$risk_group <- cut(d$risk_score, c(-Inf, -0.4, 0.4, Inf), c("low", "intermediate", "high"))
years <- c(1, 3, 5)
for (y in years) d[[paste0("survival_", y, "y")]] <- round(exp(-y * 365.25 / 1600 * exp(d$risk_score)), 4)

both <- Surv(days, event) ~ gene_score + stage + age + sex + strata(project)
cox <- sapply(c("breslow", "efron"), function(ties) {
  fit <- coxph(both, d, ties = ties, eps = 1e-11)
  list(coefficients = unname(coef(fit)), errors = unname(sqrt(diag(vcov(fit)))), log_likelihood = fit$loglik[2])
}, simplify = FALSE)
curves <- survfit(coxph(both, d), data.frame(gene_score = c(1, -1), stage = c(4, 2), age = c(70, 55), sex = c("m", "f"), project = c("A", "B")))
curves <- lapply(1:2, function(at) summary(curves[at], times = 365.25 * 1:2)$surv)

projects <- split(d, d$project)
supported <- function(part) sort(part$days, decreasing = TRUE)[10]
# Of the pairs that `count` finds in each project.
pooled <- function(parts, count) with(as.list(Reduce(`+`, lapply(parts, count))), (concordant + tied.x / 2) / (concordant + discordant + tied.x))
uno <- pooled(projects, function(part) {
  concordance(Surv(days, event) ~ risk_score, part, reverse = TRUE, timewt = "n/G2", ymax = min(5 * 365.25, supported(part)))$count
})
at_horizon <- lapply(years, function(y) {
  parts <- lapply(Filter(function(part) supported(part) >= y * 365.25, projects), function(part) {
    weight <- rttright(Surv(days, event) ~ 1, part, times = y * 365.25)
    cbind(part, weight = weight * nrow(part) / sum(weight), alive = as.numeric(part$days > y * 365.25))[weight > 0, ]
  })
  all <- do.call(rbind, parts)
  list(
    auc = pooled(parts, function(part) concordance(alive ~ risk_score, part, weights = weight, reverse = TRUE)$count),
    brier = weighted.mean((all$alive - all[[paste0("survival_", y, "y")]])^2, all$weight)
  )
})

d$per_sd <- d$gene_score / sd(d$gene_score - ave(d$gene_score, d$project))
ratios <- function(terms) {
  fit <- coxph(reformulate(c(terms, "strata(project)"), "Surv(days, event)"), d)
  table <- summary(fit)
  drift <- cox.zph(fit)$table[, "p"]
  list(rows = unname(cbind(table$conf.int[, c(1, 3, 4), drop = FALSE], table$coefficients[, 5], head(drift, -1))), overall = tail(drift, 1))
}
terms <- c("per_sd", "stage", "age", "sex")
kaplan_meier <- function(part, at = years) {
  with(summary(survfit(Surv(days, event) ~ 1, part, conf.type = "log-log"), times = 365.25 * at, extend = TRUE), cbind(surv, lower, upper))
}
fifths <- split(d[order(d$survival_3y), ], rep(1:5, each = n / 5))

jsonlite::write_json(
  list(
    versions = sapply(c("survival", "glmnet"), function(name) format(packageVersion(name)), simplify = FALSE),
    lasso = lasso, patients = as.list(d[names(d) != "per_sd"]), cox = cox, curves = curves,
    c_index = concordance(Surv(days, event) ~ risk_score + strata(project), d, reverse = TRUE)$concordance,
    c_by_project = lapply(projects, function(part) concordance(Surv(days, event) ~ risk_score, part, reverse = TRUE)$concordance),
    c_error = sqrt(concordance(Surv(days, event) ~ risk_score + strata(project), d, reverse = TRUE)$var),
    uno_c = uno, at_horizon = at_horizon,
    alone = do.call(rbind, lapply(terms, function(term) ratios(term)$rows)), adjusted = ratios(terms),
    log_rank = survdiff(Surv(days, event) ~ risk_group + strata(project), d)$chisq,
    groups = lapply(split(d, d$risk_group), kaplan_meier),
    at_risk = lapply(split(d, d$risk_group), function(part) summary(survfit(Surv(days, event) ~ 1, part), times = 365.25 * 0:3)$n.risk),
    observed = kaplan_meier(d), fifths = do.call(rbind, lapply(fifths, kaplan_meier, 3)),
    slope = unname(coef(coxph(Surv(days, event) ~ risk_score + strata(project), d)))
  ),
  commandArgs(trailingOnly = TRUE)[1],
  digits = 10, auto_unbox = TRUE, na = "null", null = "null"
)
