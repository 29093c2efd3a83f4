#' Train a model
#'
#' A model is an ordinary R object, which survives [saveRDS()]. [save_model()] writes the file that Python and the
#' command line read.
#'
#' @param x Expression, in any form that [profile_tumours()] takes.
#' @param label A column of the samples' labels, or the labels themselves: one per sample, in order or named. By
#'   default `ajcc_pathologic_stage`, `vital_status` or `project`.
#' @param method `"paper"` for the paper's recipe; by default renalis's own.
#' @param horizon Learn death within so many years, from `vital_status` and `survival_days`.
#' @param ... Settings of Python's `StageClassifier`, `CostHDL` or `OriginClassifier`, such as `seed` or
#'   `store_patients`; and the options of [read_expression()].
#' @inheritParams read_expression
#' @return A `renalis_model`: a list with its `name`, `kind`, `classes`, `genes` and `class_genes`.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' kirp <- kipan("TCGA-KIRP")
#' model <- train_stage(kirp[, 1:200])
#' plot(model)
#' predict(model, kirp[, 201:205])
#'
#' train_origin(kipan()[1:200, ])
#' \donttest{
#' train_prognosis(kirp[1:200, ], horizon = 3, epochs = 5)
#' }
#' @export
train_stage <- function(x, label = NULL, unit = NULL, clinical = NULL, method = NULL, ...) {
  train("stage", x, label, unit, clinical, method = method, ...)
}

#' @rdname train_stage
#' @export
train_prognosis <- function(x, label = NULL, unit = NULL, clinical = NULL, method = NULL, horizon = NULL, ...) {
  train("prognosis", x, label, unit, clinical, method = method, horizon = horizon, ...)
}

#' @rdname train_stage
#' @export
train_origin <- function(x, label = NULL, unit = NULL, clinical = NULL, method = NULL, ...) {
  train("origin", x, label, unit, clinical, method = method, ...)
}

train <- function(task, x, label, unit, clinical, ...) {
  settings <- c(list(task = task, label = label_column(label)), other_options(...))
  structure(ask("train", list(x = to_parts(x, unit, clinical, label, options = list(...))), settings), class = "renalis_model")
}

model_data <- function(model) {
  if (inherits(model, "renalis_model")) {
    return(model$file)
  }
  if (!is.character(model) || length(model) != 1) {
    stop_renalis("model must be a trained model, the path of one, or a name such as \"kirp-stage\".")
  }
  path.expand(model)
}

#' Save or load a model's file
#'
#' @param model A `renalis_model`, the path of a model file, or the name of a ready model: `"pan-cancer-origin"`,
#'   `"kirc-stage"`, `"kirp-stage"` or `"kidney-survival"`.
#' @param path The file to write.
#' @return `load_model()` returns a `renalis_model`; `save_model()` the path, invisibly.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' model <- load_model("kirp-stage")
#' file <- save_model(model, tempfile(fileext = ".renalis"))
#' load_model(file)
#' @export
save_model <- function(model, path) {
  ask("save", list(model = model_data(model)), list(path = path.expand(path)))
  invisible(path)
}

#' @rdname save_model
#' @export
load_model <- function(model) structure(ask("load", list(model = model_data(model))), class = "renalis_model")

#' @export
print.renalis_model <- function(x, ...) {
  writeLines(strwrap(paste0(names(x$description), ": ", unlist(x$description)), exdent = 2))
  invisible(x)
}

#' @export
plot.renalis_model <- function(x, n_genes = 8, ...) {
  genes <- do.call(rbind, lapply(split(x$class_genes, x$class_genes$class), utils::head, n_genes))
  if (is.null(genes)) stop_renalis("This model does not know the genes behind its classes; train it anew.")
  genes <- genes[rev(seq_len(nrow(genes))), ]
  draw(graphics::dotchart, list(
    x = genes$contribution, labels = paste(genes$symbol, genes$level), groups = factor(genes$class), pch = 19, cex = 0.75,
    xlim = c(0, max(genes$contribution)), xlab = "Contribution to the class"
  ), ...)
  invisible(x)
}
