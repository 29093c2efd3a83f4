#' Score a whole recipe on held-out patients
#'
#' Refits the model, gene selection included, in each of the patient-wise folds, beside simple baselines.
#'
#' @inheritParams train_stage
#' @param task `"stage"`, `"prognosis"`, `"origin"` or `"survival"`. The last takes a `Surv` as its `label`, and the
#'   settings of [train_survival()], such as `covariates` and `n_genes`.
#' @param folds,repeats,seed Of the cross-validation: by default 5 folds, 3 times.
#' @param batch,hold_out_batches The column of batches, by default one so named, the input file or TCGA's site; and
#'   whether each fold holds out whole batches.
#' @param external Instead of folds, train on `x` and score this cohort, less the patients that both hold.
#' @param external_unit,external_label As `unit` and `label`, for that cohort. By default its unit is `unit`, unless
#'   it is a `renalis_samples`, which states its own.
#' @return A `renalis_evaluation`: a list of `accuracy`, `balanced_accuracy`, `macro_f1`, `auroc`, `pr_auc` and `brier`,
#'   with data frames such as `comparison`, `per_class` and `predictions`. Its `plot()` takes a `type`: `"roc"`,
#'   `"calibration"`, `"confusion"`, `"survival"` or `"gene_stability"`. For survival it holds `c_index`, `uno_c`,
#'   `hazard_ratios` and `risk_groups`, and also plots `"hazard_ratios"`, `"auc_over_time"` and `"panel_sizes"`.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' result <- evaluate_model(kipan("TCGA-KIRP")[1:300, ], "stage", folds = 2, repeats = 1)
#' result
#' @export
evaluate_model <- function(x, task = c("stage", "prognosis", "origin", "survival"), label = NULL, unit = NULL,
                           clinical = NULL, method = NULL, horizon = NULL, folds = NULL, repeats = NULL, seed = 0, external = NULL,
                           external_unit = if (!inherits(external, "renalis_samples")) unit, external_label = NULL,
                           batch = NULL, hold_out_batches = FALSE, ...) {
  data <- list(x = to_parts(x, unit, clinical, label, options = list(...)))
  if (!is.null(external)) {
    if ((length(label) > 1) != (length(external_label) > 1)) {
      stop_renalis("Give the labels of both cohorts as vectors, or of both as one column.")
    }
    data$external <- to_parts(external, external_unit, clinical, external_label, options = list(...))
  }
  settings <- other_options(
    task = match.arg(task), label = label_column(label), method = method, horizon = horizon, folds = folds,
    repeats = repeats, seed = seed, batch = batch, hold_out_batches = hold_out_batches, ...
  )
  structure(ask("evaluate", data, settings), class = "renalis_evaluation")
}

#' @export
print.renalis_evaluation <- function(x, ...) {
  cat(x$params$model, " on ", x$params$label, ": held-out figures with 95% intervals\n", sep = "")
  ranged <- function(name) {
    do.call(sprintf, c("%.3f (%.2f-%.2f)", x$comparison[paste0(name, c("", "_lower", "_upper"))], use.names = FALSE))
  }
  measures <- intersect(c("accuracy", "balanced_accuracy", "macro_f1", "auroc", "c_index", "uno_c"), names(x))
  print(data.frame(sapply(measures, ranged, simplify = FALSE), row.names = rownames(x$comparison)))
  if (!is.null(x$hazard_ratios)) print(x$hazard_ratios[c("term", "model", "hazard_ratio", "lower", "upper", "p")], digits = 3)
  writeLines(strwrap(x$findings))
  invisible(x)
}

#' @export
plot.renalis_evaluation <- function(x, type = if (is.null(x$c_index)) "roc" else "survival", ...) {
  image <- tempfile(fileext = ".png")
  old <- graphics::par(mar = rep(0, 4))
  on.exit({
    graphics::par(old)
    unlink(image)
  })
  graphics::plot.new()
  ask("plot_evaluation", list(result = x$file), list(kind = type, path = image, inches = graphics::par("pin")))
  corners <- graphics::par("usr")
  graphics::rasterImage(png::readPNG(image), corners[1], corners[3], corners[2], corners[4])
  invisible(x)
}

#' Write an HTML report
#'
#' @inheritParams predict_stage
#' @param x A `renalis_evaluation`, or samples as for [predict_stage()].
#' @param path For samples, the HTML file. For an evaluation, a folder, which gets `report.html`, `metrics.json` and
#'   `predictions.csv`.
#' @return The path, invisibly.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' write_report(kipan("TCGA-KIRP")[, 1], tempfile(fileext = ".html"))
#' @export
write_report <- function(x, path, unit = NULL, model = "kirp-stage", ...) {
  if (inherits(x, "renalis_evaluation")) {
    ask("report_evaluation", list(result = x$file), list(path = path.expand(path)))
  } else {
    ask("report_samples", list(x = to_parts(x, unit, options = list(...)), model = model_data(model)), other_options(path = path.expand(path), ...))
  }
  invisible(path)
}
