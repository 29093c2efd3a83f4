#' Genes that the cross-validated lasso selects again and again
#'
#' @inheritParams train_stage
#' @param label A column of the samples' labels, or the labels themselves.
#' @param unit If it is known, the values are logged first. Otherwise they are used as they are.
#' @param backend `"python"`, `"r"` (glmnet, in this session) or `"auto"`.
#' @param ... Options of Python's `stability_lasso`, such as `n_subsamples`, `n_fits`, `alpha` and `seed`.
#' @return A data frame with a row per gene: `gene`, `selected`, `frequency` (its fraction of all fits) and `subsamples`.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' kidneys <- kipan()[1:100, ]
#' stability_lasso(kidneys, "vital_status", n_subsamples = 3, n_fits = 2)
#' @export
stability_lasso <- function(x, label, unit = NULL, clinical = NULL, backend = "python", ...) {
  data <- list(x = to_parts(as_given(x), unit, clinical, label, options = list(...)))
  genes <- ask("stability_lasso", data, other_options(label = label_column(label), backend = backend, ...))
  structure(genes, class = c("renalis_lasso", "data.frame"))
}

most_frequent <- function(x, n) utils::head(as.data.frame(x)[order(-x$frequency), ], n)

#' @export
print.renalis_lasso <- function(x, n = 20, ...) {
  if (!all(c("selected", "frequency") %in% names(x))) {
    return(NextMethod())
  }
  cat(sum(x$selected), "of", nrow(x), "genes are selected. The most frequent:\n")
  print(most_frequent(x, n), row.names = FALSE, ...)
  invisible(x)
}

#' @export
plot.renalis_lasso <- function(x, n = 30, ...) {
  top <- most_frequent(x, n)
  top <- top[rev(seq_len(nrow(top))), ]
  draw(graphics::dotchart, list(
    x = top$frequency, labels = top$gene, pch = ifelse(top$selected, 19, 1), xlim = c(0, 1), cex = 0.75,
    xlab = "Fraction of fits (filled: selected)"
  ), ...)
  invisible(x)
}
