# cv.glmnet's Cox model at its default precision, for the survival benchmarks.
#   Rscript cox_peer.R FOLDER ALPHA N_UNPENALISED
# Prints its CPU seconds, then each row's risk at lambda.min. Rows of fold -1 are only predicted.
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(file.path(arguments[1], "rows.csv"))
path <- file.path(arguments[1], "x")
x <- matrix(readBin(path, "double", file.size(path) / 8), nrow(rows), byrow = TRUE)
factors <- rev(as.numeric(seq_len(ncol(x)) > as.numeric(arguments[3])))
used <- rows$fold >= 0
y <- survival::Surv(rows$days[used] + 1, rows$event[used]) # glmnet refuses a time of 0
invisible(loadNamespace("glmnet"))
times <- system.time(fit <- suppressWarnings(glmnet::cv.glmnet(
  x[used, ], y,
  family = "cox", foldid = rows$fold[used] + 1, alpha = as.numeric(arguments[2]), penalty.factor = factors
)))
cat(format(c(times[["user.self"]] + times[["sys.self"]], predict(fit, x, s = "lambda.min")), digits = 10))
