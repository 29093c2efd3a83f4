#' Train a survival model, and predict with one
#'
#' The genes are summed up in one score, which enters a Cox model beside any covariates. Each project has its own
#' baseline hazard. `predict_survival()` needs no training: by default it uses the ready model for kidney cancer.
#' `evaluate_model(x, "survival")` measures a recipe on held-out patients.
#'
#' @inheritParams train_stage
#' @inheritParams save_model
#' @param surv A right-censored [survival::Surv()], with a row per sample, in order or named; it needs `time_unit`. By
#'   default the samples' `survival_days` and `vital_status`, or the columns that `time` and `event` name.
#' @param covariates Columns of the samples' labels or of `clinical`, such as `c("stage", "age")`. A new sample that
#'   lacks any is answered from its genes alone.
#' @param n_genes Choose an assay panel of so many genes, and read only those and ten reference genes.
#' @param method `"ridge"`, the default; `"lasso"`; or `"cost-hdl"`.
#' @param calls The result of `predict_survival()`.
#' @param ... The options of [read_expression()], such as `time_unit = "months"`. In training, also the settings of
#'   Python's `SurvivalModel`, such as `metastases`, `alpha` or `backend`; in prediction, `gene_sets`.
#' @return `train_survival()` returns a `renalis_model`, whose `coefficients` hold the formula of a ridge or lasso.
#'
#'   `predict_survival()` returns a data frame of `sample`, `risk_score` (higher is worse), `status`, `risk_group`,
#'   `survival_1y`, `survival_3y`, `survival_5y`, `risk_percentile`, `gene_score`, `stratum`, `basis`, `reason` and
#'   `model`. Its `plot()` draws the curves.
#'
#'   `survival_curves()` returns them as a matrix, with a row for each half month, named in years, and a column for each
#'   sample that has a call. A curve is `NA` beyond the follow-up that supports it.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' kirp <- kipan("TCGA-KIRP")
#' training <- kirp[, 1:250]
#' surv <- with(training$samples, survival::Surv(survival_days, vital_status == "Dead"))
#' model <- train_survival(training, surv, c("stage", "age"), n_genes = 20, time_unit = "days")
#' head(model$coefficients)
#' calls <- predict_survival(kirp[, 251:254], model = model)
#' calls
#' plot(calls)
#' survival_curves(calls)[c("1", "3"), ]
#' @export
train_survival <- function(x, surv = NULL, covariates = NULL, n_genes = NULL, unit = NULL, clinical = NULL,
                           method = NULL, ...) {
  if (!is.null(surv) && !inherits(surv, "Surv")) stop_renalis("surv must be a Surv; make it with survival::Surv(time, event).")
  train("survival", x, surv, unit, clinical, covariates = covariates, n_genes = n_genes, method = method, ...)
}

#' @rdname train_survival
#' @export
predict_survival <- function(x, unit = NULL, model = "kidney-survival", clinical = NULL, ...) {
  if (missing(model)) note("Using model = \"kidney-survival\", which is for primary kidney cancer.")
  call_samples(x, unit, model, kind = "survival", clinical = clinical, ...)
}

#' @rdname train_survival
#' @export
survival_curves <- function(calls) {
  curves <- attr(calls, "curves")
  if (is.null(curves)) stop_renalis("These calls have no survival curves; use predict_survival().")
  curves[, colnames(curves) %in% calls$sample, drop = FALSE]
}

#' @export
plot.renalis_survival <- function(x, ...) {
  curves <- survival_curves(x)
  if (!length(curves)) stop_renalis("None of these samples has a survival curve; see their status and reason.")
  named <- ncol(curves) <= 7
  groups <- if (named) colnames(curves) else x$risk_group[match(colnames(curves), x$sample)]
  lines <- data.frame(x = as.numeric(rownames(curves)), y = c(curves), line = c(col(curves)))
  lines$group <- factor(groups, if (named) groups else risk_groups)[lines$line]
  draw_lines(lines, "bottomleft", list(xlab = "Years", ylab = "Probability of no event", ylim = c(0, 1), lwd = 1 + named), ...)
  invisible(x)
}

# The events as labels, with their times.
parts_of_surv <- function(surv, time_unit) {
  if (!identical(attr(surv, "type"), "right")) stop_renalis("Only a right-censored Surv(time, event) can be used.")
  if (is.null(time_unit)) {
    stop_renalis("A Surv does not state its unit; give time_unit = \"days\", \"weeks\", \"months\" or \"years\".")
  }
  columns <- unclass(surv)
  list(values = columns[, "status"], names = rownames(columns), time = columns[, "time"], time_unit = time_unit)
}

with_curves <- function(calls, curves) {
  if (is.null(curves)) {
    return(calls)
  }
  values <- matrix(as.numeric(curves$values), length(curves$years), length(curves$samples), dimnames = curves[c("years", "samples")])
  structure(calls, curves = values, class = c("renalis_survival", class(calls)))
}
