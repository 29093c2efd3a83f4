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
#' @param gene_sets The path of a GMT file, or a named list of genes: also find the `pathways` behind the model.
#' @return A `renalis_evaluation`: a list of `accuracy`, `balanced_accuracy`, `macro_f1`, `auroc`, `pr_auc` and `brier`,
#'   with data frames such as `comparison`, `per_class` and `predictions`. For survival it holds `c_index`, `uno_c`,
#'   `hazard_ratios` and `risk_groups`. See [plot.renalis_evaluation()] and [write_report()].
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' result <- evaluate_model(kipan("TCGA-KIRP")[1:300, ], "stage", folds = 2, repeats = 1)
#' result
#' @export
evaluate_model <- function(x, task = c("stage", "prognosis", "origin", "survival"), label = NULL, unit = NULL,
                           clinical = NULL, method = NULL, horizon = NULL, folds = NULL, repeats = NULL, seed = 0, external = NULL,
                           external_unit = if (!inherits(external, "renalis_samples")) unit, external_label = NULL,
                           batch = NULL, hold_out_batches = FALSE, gene_sets = NULL, ...) {
  data <- list(x = to_parts(x, unit, clinical, label, options = list(...)), gene_sets = sets_data(gene_sets))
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

#' Write an HTML report
#'
#' @inheritParams predict_stage
#' @param x A `renalis_evaluation`, or samples as for [predict_stage()].
#' @param path For samples, the HTML file. For an evaluation, a folder, which gets `report.html`, `metrics.json`,
#'   `predictions.csv`, `methods.txt`, and each table and figure.
#' @param gene_sets For samples: the path of a GMT file, or a named list of genes, for the pathways behind each call.
#' @param ... For samples: the options of [read_expression()], and `n_dendrograms`.
#' @inheritParams read_expression
#' @return The path, invisibly.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' write_report(kipan("TCGA-KIRP")[, 1], tempfile(fileext = ".html"))
#' @export
write_report <- function(x, path, unit = NULL, model = "kirp-stage", clinical = NULL, gene_sets = NULL, ...) {
  if (inherits(x, "renalis_evaluation")) {
    if (nargs() > 2) stop_renalis("An evaluation's report takes only a path; give other settings to evaluate_model().")
    ask("report_evaluation", list(result = x$file), list(path = one_path(path)))
  } else {
    if (missing(model)) say_default_model()
    data <- list(x = to_parts(x, unit, clinical, options = list(...)), model = model_data(model), gene_sets = sets_data(gene_sets))
    ask("report_samples", data, other_options(path = one_path(path), ...))
  }
  invisible(path)
}
