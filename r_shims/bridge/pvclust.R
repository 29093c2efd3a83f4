# pvclust on a plain matrix with a sample in each row. Samples are known by position alone.

cluster <- function(x, metric, linkage, n_boot, scales, seed) {
  by_gene <- t(x)
  colnames(by_gene) <- seq_len(ncol(by_gene))
  fit <- pvclust::pvclust(
    by_gene,
    method.hclust = linkage, method.dist = metric, nboot = n_boot, r = scales, iseed = seed, quiet = TRUE
  )
  list(
    merge = as.numeric(fit$hclust$merge), height = fit$hclust$height, scales = as.numeric(unlist(fit$r)),
    edges = as.numeric(as.matrix(fit$edges)), counts = as.numeric(as.matrix(fit$count))
  )
}
