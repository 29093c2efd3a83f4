#' Stage, prognosis or tissue of origin of new samples
#'
#' Each sample is called on its own. `predict_stage()` is the staging paper's R function, and needs no training: by
#' default it uses the ready model for papillary kidney cancer, and says so. If the subtype is not known, use
#' [profile_tumours()]. `predict_origin()` uses the ready pan-cancer model by default. A model of the paper's method also
#' takes a table of its panel alone, in the unit that it learned from.
#'
#' @inheritParams train_stage
#' @inheritParams save_model
#' @param dendrogram Also cluster each sample with the most similar training patients. A model of your own needs
#'   `store_patients = TRUE` in training for that.
#' @param object A `renalis_model`.
#' @param newdata As `x`.
#' @param ... `clinical` and the options of [read_expression()]; `gene_sets`, as for [pathways()]; and the options of the
#'   dendrograms: `n_boot`, `seed`, `backend`.
#' @return A data frame with the command line's columns: `sample`, `prediction`, `status` (`ok`, `uncertain`,
#'   `unlike_training` or `low_coverage`), `candidates`, `p_<class>`, `reason` and `model`; for stage also `substage`
#'   and `p_I` to `p_IV`, and for origin `ranking`. [dendrograms()] and [pathways()] take their parts from it.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' kirp <- kipan("TCGA-KIRP")
#' unstaged <- kirp$values[, is.na(kirp$samples$ajcc_pathologic_stage)]
#' calls <- predict_stage(unstaged[, 1:3], unit = "log2_normalized_counts")
#' calls
#' plot(calls)
#' predict_origin(kirp[, 1:2])[c("sample", "prediction", "status")]
#'
#' \donttest{
#' model <- train_prognosis(kirp[1:200, ], horizon = 3, epochs = 5)
#' predict_prognosis(kirp[, 1:2], model = model)
#' }
#' @export
predict_stage <- function(x, unit = NULL, model = "kirp-stage", dendrogram = FALSE, ...) {
  if (missing(model)) say_default_model()
  call_samples(x, unit, model, kind = "stage", dendrogram = dendrogram, ...)
}

#' @rdname predict_stage
#' @export
predict_prognosis <- function(x, unit = NULL, model, ...) {
  if (missing(model)) stop_renalis("No model of prognosis is ready; give one from train_prognosis(), or use predict_survival().")
  call_samples(x, unit, model, kind = "prognosis", ...)
}

#' @rdname predict_stage
#' @export
predict_origin <- function(x, unit = NULL, model = "pan-cancer-origin", ...) {
  call_samples(x, unit, model, kind = "origin", ...)
}

#' @rdname predict_stage
#' @importFrom stats predict
#' @export
predict.renalis_model <- function(object, newdata, unit = NULL, ...) call_samples(newdata, unit, object, ...)

say_default_model <- function() {
  note(
    "Using model = \"kirp-stage\", which is for papillary kidney cancer. For clear cell give model = \"kirc-stage\"; ",
    "profile_tumours() finds the subtype."
  )
}

call_samples <- function(x, unit, model, ..., clinical = NULL, gene_sets = NULL) {
  data <- list(x = to_parts(x, unit, clinical, options = list(...)), model = model_data(model), gene_sets = sets_data(gene_sets))
  reply <- ask("predict", data, other_options(...))
  trees <- if (!is.null(reply$trees)) lapply(reply$trees, as_tree)
  calls <- structure(reply$calls, dendrograms = trees, pathways = reply$pathways, class = c("renalis_calls", "data.frame"))
  with_curves(calls, reply$curves)
}

sets_data <- function(gene_sets) {
  if (!is.list(gene_sets)) {
    return(one_path(gene_sets))
  }
  if (is.data.frame(gene_sets) || is.null(names(gene_sets)) || anyDuplicated(names(gene_sets))) {
    stop_renalis("gene_sets must be the path of a GMT file, or a list with a name for each set, as split(genes, sets) gives.")
  }
  lapply(gene_sets, function(genes) trimws(format(genes[!is.na(genes)], scientific = FALSE, justify = "none")))
}

#' Each sample's dendrogram
#'
#' @param calls The result of [predict_stage()] with `dendrogram = TRUE`.
#' @return A list of `renalis_tree`, named by sample; see [bootstrap_cluster()].
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' calls <- predict_stage(kipan("TCGA-KIRP")[, 1], model = "kirp-stage", dendrogram = TRUE, n_boot = 100)
#' plot(dendrograms(calls)[[1]])
#' @export
dendrograms <- function(calls) {
  trees <- attr(calls, "dendrograms")
  if (is.null(trees)) stop_renalis("These calls have no dendrograms; use predict_stage(..., dendrogram = TRUE).")
  trees
}

#' The genes behind each call
#'
#' @inheritParams predict_stage
#' @inheritParams read_expression
#' @param n_genes How many for each sample.
#' @param ... The options of [read_expression()].
#' @return A data frame of `sample`, `class`, `gene`, `symbol`, `level` (high or low), `contribution` and `model`.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' explain_calls(kipan("TCGA-KIRP")[, 1], n_genes = 5)
#' @export
explain_calls <- function(x, unit = NULL, model = "kirp-stage", n_genes = 10, clinical = NULL, ...) {
  if (missing(model)) say_default_model()
  data <- list(x = to_parts(x, unit, clinical, options = list(...)), model = model_data(model))
  ask("explain", data, other_options(n_genes = n_genes, ...))
}

#' The pathways behind calls, or behind a model
#'
#' @param x Calls that were made with `gene_sets`; or a model, its path or its name.
#' @param gene_sets For a model: the path of a GMT file, or a named list of genes under any ids.
#' @param n_sets For a model: at most so many for each class.
#' @return A data frame with a row for each answer and gene set with a false discovery rate of at most 0.05, strongest
#'   first: any `sample`, then `class`, `gene_set`, `level` (high or low), `score`, `fdr`, the leading `genes` and `model`.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' model <- load_model("kirp-stage")
#' late <- subset(model$class_genes, class == "late" & level == "high")
#' sets <- list(high_when_late = late$gene)
#' pathways(model, sets)
#' pathways(predict(model, kipan("TCGA-KIRP")[, 1:5], gene_sets = sets))
#' @export
pathways <- function(x, gene_sets = NULL, n_sets = 5) {
  if (!is.data.frame(x)) {
    if (is.null(gene_sets)) stop_renalis("Give gene_sets = the path of a GMT file, or a named list of genes.")
    return(ask("model_pathways", list(model = model_data(x), gene_sets = sets_data(gene_sets)), list(n_sets = n_sets)))
  }
  found <- attr(x, "pathways")
  if (is.null(found) || !is.null(gene_sets) || !missing(n_sets)) {
    stop_renalis("Calls get their pathways as they are made; use pathways(predict(model, x, gene_sets = sets)).")
  }
  found[found$sample %in% x$sample, ]
}

rounded <- function(table, digits) {
  figures <- vapply(table, is.double, TRUE)
  table[figures] <- lapply(table[figures], round, digits)
  table
}

say_models <- function(names) {
  names <- unique(names[!is.na(names)])
  if (length(names)) cat("Model", if (length(names) > 1) "s", ": ", paste(names, collapse = "; "), "\n", sep = "")
}

#' @export
print.renalis_calls <- function(x, digits = 2, ...) {
  shown <- rounded(as.data.frame(x), digits)
  print(shown[names(shown) != "model" | ncol(shown) == 1], ...)
  if (ncol(shown) > 1) say_models(shown[["model"]])
  invisible(x)
}

#' @export
plot.renalis_calls <- function(x, ...) {
  columns <- grep("^p_", names(x), value = TRUE)
  if ("substage" %in% names(x)) columns <- if (all(is.na(x$p_I))) c("p_early", "p_late") else setdiff(columns, c("p_early", "p_late"))
  if (!length(columns)) stop_renalis("These calls have no probabilities to draw; keep their columns p_<class>.")
  probabilities <- t(as.matrix(as.data.frame(x)[columns]))
  rownames(probabilities) <- sub("^p_", "", columns)
  # Of many classes, those that no sample comes near would only fill the legend.
  rare <- length(columns) > 8 & rowSums(probabilities >= 0.1, na.rm = TRUE) == 0
  if (any(rare)) probabilities <- rbind(probabilities[!rare, , drop = FALSE], other = colSums(probabilities[rare, , drop = FALSE]))
  classes <- rownames(probabilities)
  labelled <- nrow(x) <= 60
  old <- graphics::par(mar = c(if (labelled) min(12, 1 + 0.45 * max(nchar(x$sample))) else 2, 4, 3, 3 + 0.5 * max(nchar(classes))))
  on.exit(graphics::par(old))
  style <- draw(graphics::barplot, list(
    height = probabilities, names.arg = x$sample, axisnames = labelled, las = 2, cex.names = 0.7, col = palette_of(length(classes)),
    border = NA, space = if (labelled) 0.2 else 0, ylab = "Probability", ylim = c(0, 1), main = x[["model"]][1], cex.main = 1
  ), ...)
  graphics::legend(graphics::par("usr")[2], 1,
    legend = rev(classes), fill = rev(rep_len(style$col, length(classes))), bty = "n", xpd = TRUE
  )
  invisible(x)
}
