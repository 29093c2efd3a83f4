#' Stage, prognosis or tissue of origin of new samples
#'
#' Each sample is called on its own. `predict_stage()` is the staging paper's R function, and needs no training: by
#' default it uses the ready model for papillary kidney cancer. A model of the paper's method also takes a table of its
#' panel alone, in the unit that it learned from.
#'
#' @inheritParams train_stage
#' @inheritParams save_model
#' @param dendrogram Also cluster each sample with the most similar training patients. A model of your own needs
#'   `store_patients = TRUE` in training for that.
#' @param object A `renalis_model`.
#' @param newdata As `x`.
#' @param ... Options of the dendrograms: `n_boot`, `seed`, `backend`; and those of [read_expression()].
#' @return A data frame with the command line's columns: `sample`, `prediction`, `status` (`ok`, `uncertain`,
#'   `unlike_training` or `low_coverage`), `candidates` and `p_<class>`; for stage also `substage` and `p_I` to `p_IV`,
#'   and for origin `ranking`. [dendrograms()] takes the trees from it.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' kirp <- kipan("TCGA-KIRP")
#' unstaged <- kirp$values[, is.na(kirp$samples$ajcc_pathologic_stage)]
#' calls <- predict_stage(unstaged[, 1:3], unit = "log2_normalized_counts", dendrogram = TRUE)
#' calls
#' plot(dendrograms(calls)[[1]])
#' @export
predict_stage <- function(x, unit = NULL, model = "kirp-stage", dendrogram = FALSE, ...) {
  call_samples(x, unit, model, kind = "stage", dendrogram = dendrogram, ...)
}

#' @rdname predict_stage
#' @export
predict_prognosis <- function(x, unit = NULL, model, ...) call_samples(x, unit, model, kind = "prognosis", ...)

#' @rdname predict_stage
#' @export
predict_origin <- function(x, unit = NULL, model, ...) call_samples(x, unit, model, kind = "origin", ...)

#' @rdname predict_stage
#' @importFrom stats predict
#' @export
predict.renalis_model <- function(object, newdata, unit = NULL, ...) call_samples(newdata, unit, object, ...)

call_samples <- function(x, unit, model, ..., clinical = NULL) {
  reply <- ask("predict", list(x = to_parts(x, unit, clinical, options = list(...)), model = model_data(model)), other_options(...))
  trees <- if (!is.null(reply$trees)) lapply(reply$trees, as_tree)
  with_curves(structure(reply$calls, dendrograms = trees, class = c("renalis_calls", "data.frame")), reply$curves)
}

#' Each sample's dendrogram
#'
#' @param calls The result of [predict_stage()] with `dendrogram = TRUE`.
#' @return A list of `renalis_tree`, named by sample; see [bootstrap_cluster()].
#' @export
dendrograms <- function(calls) {
  trees <- attr(calls, "dendrograms")
  if (is.null(trees)) stop_renalis("These calls have no dendrograms; use predict_stage(..., dendrogram = TRUE).")
  trees
}

#' The genes behind each call
#'
#' @inheritParams predict_stage
#' @param n_genes How many for each sample.
#' @return A data frame of `sample`, `class`, `gene`, `symbol`, `level` (high or low) and `contribution`.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' explain_calls(kipan("TCGA-KIRP")[, 1], n_genes = 5)
#' @export
explain_calls <- function(x, unit = NULL, model = "kirp-stage", n_genes = 10, ...) {
  ask("explain", list(x = to_parts(x, unit, options = list(...)), model = model_data(model)), other_options(n_genes = n_genes, ...))
}

#' @export
print.renalis_calls <- function(x, digits = 2, ...) {
  shown <- as.data.frame(x)
  chances <- grepl("^(p_|survival_)|_(score|percentile)$", names(shown))
  shown[chances] <- lapply(shown[chances], round, digits)
  print(shown, ...)
  invisible(x)
}

#' @export
plot.renalis_calls <- function(x, ...) {
  columns <- grep("^p_", names(x), value = TRUE)
  if ("substage" %in% names(x)) columns <- if (all(is.na(x$p_I))) c("p_early", "p_late") else setdiff(columns, c("p_early", "p_late"))
  chances <- t(as.matrix(as.data.frame(x)[columns]))
  colours <- if (length(columns) < 9) grDevices::palette.colors(9)[c(6, 3, 2, 7, 4, 8, 5, 9)] else grDevices::hcl.colors(length(columns))
  labelled <- nrow(x) <= 60
  old <- graphics::par(mar = c(if (labelled) min(12, 1 + 0.45 * max(nchar(x$sample))) else 2, 4, 1, 2 + 0.5 * max(nchar(columns))))
  on.exit(graphics::par(old))
  graphics::barplot(chances,
    names.arg = x$sample, axisnames = labelled, las = 2, cex.names = 0.7, col = colours[seq_along(columns)], border = NA,
    space = if (labelled) 0.2 else 0, ylab = "Probability", ylim = c(0, 1), ...
  )
  graphics::legend(graphics::par("usr")[2], 1,
    legend = rev(sub("^p_", "", columns)), fill = rev(colours[seq_along(columns)]), bty = "n", xpd = TRUE
  )
  invisible(x)
}
