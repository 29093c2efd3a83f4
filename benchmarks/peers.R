# R's side of staging.py, with each package's default precision. Prints seconds, then results to compare.
arguments <- commandArgs(trailingOnly = TRUE)
load_matrix <- function(number) unname(as.matrix(read.table(arguments[number + 1])))
x <- load_matrix(1)
groups <- if (length(arguments) > 2) load_matrix(2)
work <- list(
  bootstrap = function() {
    by_gene <- t(x)
    colnames(by_gene) <- seq_len(nrow(x))
    fit <- pvclust::pvclust(by_gene, "ward.D2", "euclidean", nboot = 1000, iseed = 20, quiet = TRUE)
    rowMeans(fit$count) / 1000
  },
  lasso = function() {
    apply(groups[-1, ], 1, function(folds) {
      glmnet::cv.glmnet(x, groups[1, ], family = "binomial", foldid = folds + 1)$lambda.min
    })
  },
  intervals = function() {
    sapply(split(seq_len(nrow(x)), groups), function(rows) {
      apply(x[rows, ], 2, function(gene) suppressWarnings(wilcox.test(gene, conf.int = TRUE))$conf.int)
    })
  },
  tests = function() apply(x, 2, function(gene) wilcox.test(gene[groups == 0], gene[groups == 1])$p.value)
)
for (package in c("glmnet", "pvclust")) loadNamespace(package)
time <- system.time(result <- work[[arguments[1]]]())
# R works on one core, so what the clock shows beyond its CPU time is only other work on the machine.
cat(format(c(min(time[["elapsed"]], time[["user.self"]] + time[["sys.self"]]), result), digits = 15))
