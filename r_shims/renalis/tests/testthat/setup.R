# The tests need the Python side. Without it they skip, except in CI.
has_python <- nzchar(Sys.getenv("RETICULATE_PYTHON"))
if (!has_python && nzchar(Sys.getenv("CI"))) stop("Set RETICULATE_PYTHON to a Python that has renalis.")
needs_python <- function() skip_if_not(has_python, "RETICULATE_PYTHON is not set")

unit <- "log2_normalized_counts"
if (has_python) {
  kirp <- kipan("TCGA-KIRP")
  # The first is refused, as it looks like clear cell.
  unstaged <- kirp$values[, is.na(kirp$samples$ajcc_pathologic_stage)][, 2:5]
}

python <- function(...) system2(Sys.getenv("RETICULATE_PYTHON"), shQuote(c(...)), stdout = TRUE, env = "LD_LIBRARY_PATH=")
table_of <- function(calls) data.frame(unclass(calls)[names(calls)], check.names = FALSE)

draws <- function(drawing) {
  file <- tempfile(fileext = ".pdf")
  grDevices::pdf(file)
  grDevices::dev.control("enable")
  on.exit(grDevices::dev.off())
  force(drawing)
  length(grDevices::recordPlot()[[1]]) > 2
}
