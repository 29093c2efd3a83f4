#' Cluster samples, with each cluster's bootstrap support
#'
#' Clusters the columns of `x` and resamples its rows, as pvclust does.
#'
#' @inheritParams stability_lasso
#' @param linkage,metric As pvclust's `method.hclust` and `method.dist`.
#' @param n_boot Replicates at each scale.
#' @param backend `"python"`, `"r"` (pvclust, in this session) or `"auto"`.
#' @param ... Options of Python's `bootstrap_cluster`: `scales`, `seed`, `n_jobs`.
#' @return A `renalis_tree`: a list of `hclust`, `edges` (pvclust's columns, in merge order) and `samples`. It has
#'   `print()`, `plot()` and [stats::as.hclust()] methods.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' tree <- bootstrap_cluster(kipan()[1:100, 1:12], n_boot = 100)
#' plot(tree)
#' cutree(as.hclust(tree), 3)
#' @export
bootstrap_cluster <- function(x, unit = NULL, linkage = "ward.D2", metric = "euclidean", n_boot = 1000,
                              backend = "python", ...) {
  settings <- other_options(linkage = linkage, metric = metric, n_boot = n_boot, backend = backend, ...)
  as_tree(ask("bootstrap_cluster", list(x = to_parts(as_given(x), unit, options = list(...))), settings))
}

as_tree <- function(parts) {
  edges <- parts$edges
  hclust <- list(
    merge = cbind(as.integer(edges$left), as.integer(edges$right)), height = edges$height,
    labels = rownames(parts$samples), method = parts$settings$linkage, dist.method = parts$settings$metric
  )
  # Leaves in the order of the merges, so that no branches cross.
  leaves <- list()
  under <- function(node) if (node < 0) -node else leaves[[node]]
  for (step in seq_len(nrow(edges))) leaves[[step]] <- c(under(hclust$merge[step, 1]), under(hclust$merge[step, 2]))
  hclust$order <- leaves[[nrow(edges)]]
  structure(
    list(hclust = structure(hclust, class = "hclust"), edges = edges, samples = parts$samples),
    class = "renalis_tree"
  )
}

#' @importFrom stats as.hclust
#' @export
as.hclust.renalis_tree <- function(x, ...) x$hclust

#' @export
print.renalis_tree <- function(x, ...) {
  cat(nrow(x$samples), " samples, by ", x$hclust$method, " on ", x$hclust$dist.method, " distance\n", sep = "")
  print(round(x$edges[c("si", "au", "bp", "height")], 3), ...)
  invisible(x)
}

#' @export
plot.renalis_tree <- function(x, main = "", ...) {
  tree <- x$hclust
  labels <- tree$labels
  if (!is.null(x$samples$role)) {
    labels <- ifelse(x$samples$role == "patient", paste(">>", labels), paste0(x$samples$stage, "  ", labels))
  }
  few <- length(labels) <= 120
  draw(plot, list(
    x = tree, labels = if (few) labels else FALSE, hang = -1, cex = 0.7, main = main, sub = "",
    xlab = if (few) "Numbers: AU support, in percent" else ""
  ), ...)
  place <- numeric()
  at <- function(node) if (node < 0) match(-node, tree$order) else place[node]
  for (step in seq_along(tree$height)) place[step] <- (at(tree$merge[step, 1]) + at(tree$merge[step, 2])) / 2
  inner <- seq_len(if (few) length(place) - 1 else 0)
  if (length(inner)) graphics::text(place[inner], tree$height[inner], round(100 * x$edges$au[inner]), adj = c(1.1, -0.3), cex = 0.6, col = "#D55E00")
  invisible(x)
}
