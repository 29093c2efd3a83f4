#' Read expression, fetch it from the GDC, or use the bundled cohort
#'
#' `read_expression()` reads any file, folder or archive that the Python package can. `kipan()` gives 658 real kidney
#' tumours of TCGA on 2,284 genes; it is for non-commercial use.
#'
#' @param path Files, folders or archives. Several are pooled on the genes that they share. An R object is read too, as
#'   by [profile_tumours()].
#' @param unit `"counts"`, `"normalized_counts"`, `"cpm"`, `"fpkm"`, `"fpkm_uq"` or `"tpm"`, any of them after
#'   `"log2_"`, `"log10_"` or `"ln_"`; or `"vst"`, `"voom"` or `"scaled"`. Needed unless the data state it.
#' @param clinical Labels to join by sample or patient id: a data frame, or paths of clinical tables.
#' @param projects,project GDC projects, such as `"TCGA-KIRP"`.
#' @param ... For `read_expression()`, and every function that takes samples, the command line's reading options:
#'   * `sample_column`, `patient_column`: the columns that name each sample and its patient.
#'   * `sheet`: the sheet of a workbook.
#'   * `tx2gene`: a data frame or file of transcripts and their genes, by which transcripts are summed.
#'   * `time`, `event`, `time_unit`: the columns of the follow-up, and `"days"`, `"weeks"`, `"months"` or `"years"`.
#'
#'   For `fetch_tcga()`, the options of Python's: `site`, `backend`, `cache`, `offline`, `url`.
#' @param as The class of the result.
#' @return A `renalis_samples`: a list of `values` (genes in rows), the data frames `samples` and `genes`, and `unit`.
#'   Whole counts are integers. Index it like its matrix, as `x[genes, samples]`.
#'
#'   Or a `SummarizedExperiment` with every assay. The first is named by its unit, which `metadata(x)$unit` also holds.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' kirp <- kipan("TCGA-KIRP")
#' kirp[, 1:10]
#'
#' file <- tempfile(fileext = ".csv")
#' write.csv(kirp$values[, 1:3], file)
#' read_expression(file, unit = "log2_normalized_counts")
#' \dontrun{
#' fetch_tcga("TCGA-KICH", as = "SummarizedExperiment")
#' }
#' @export
read_expression <- function(path, unit = NULL, clinical = NULL, ..., as = "renalis_samples") {
  ask_for_samples(as, "read", list(x = to_parts(path, unit, clinical, options = list(...))), other_options(...))
}

#' @rdname read_expression
#' @export
fetch_tcga <- function(projects, unit = NULL, ..., as = "renalis_samples") {
  ask_for_samples(as, "fetch", list(projects = projects), list(unit = unit, ...))
}

#' @rdname read_expression
#' @export
kipan <- function(project = NULL, as = "renalis_samples") ask_for_samples(as, "kipan", list(), list(project = project))

ask_for_samples <- function(as, job, data, settings) {
  experiment <- identical(as, "SummarizedExperiment")
  if (!experiment && !identical(as, "renalis_samples")) stop_renalis("as must be \"renalis_samples\" or \"SummarizedExperiment\".")
  if (experiment && !requireNamespace(as, quietly = TRUE)) {
    stop_renalis("R has no SummarizedExperiment; run BiocManager::install(\"SummarizedExperiment\").")
  }
  parts <- ask(job, data, c(settings, list(layers = experiment)))
  if (experiment) {
    return(do.call(python_side()$build, parts)$experiment)
  }
  table <- function(columns, ids) `rownames<-`(list2DF(columns, length(ids)), ids)
  values <- `dimnames<-`(parts$assays[[1]], list(parts$genes, parts$samples)) # called so, it makes no copy
  structure(
    list(
      values = values, samples = table(parts$column_data, parts$samples),
      genes = table(parts$row_data, parts$genes), unit = parts$unit
    ),
    class = "renalis_samples"
  )
}

#' @export
`[.renalis_samples` <- function(x, i, j) {
  if (nargs() < 3) stop_renalis("Index samples as x[genes, samples].")
  x$values <- x$values[i, j, drop = FALSE]
  x$genes <- x$genes[i, , drop = FALSE]
  x$samples <- x$samples[j, , drop = FALSE]
  x
}

#' @export
dim.renalis_samples <- function(x) dim(x$values)

#' @export
dimnames.renalis_samples <- function(x) dimnames(x$values)

#' @export
print.renalis_samples <- function(x, ...) {
  cat(nrow(x), " genes x ", ncol(x), " samples, in ", x$unit, "\n", sep = "")
  writeLines(strwrap(paste("Labels:", toString(names(x$samples))), exdent = 2))
  invisible(x)
}

reading_options <- c("sample_column", "patient_column", "sheet", "tx2gene", "time", "event", "time_unit")

other_options <- function(...) {
  options <- list(...)
  if (is.null(names(options))) options else options[!names(options) %in% reading_options]
}

parts_of_object <- function(x) {
  source <- paste("The", if (is.data.frame(x)) "table" else if (is.numeric(x)) "matrix" else class(x)[1])
  parts <- tryCatch(python_side()$take_apart(x, Inf), simpleError = function(condition) {
    stop_renalis("The samples cannot be used: ", conditionMessage(condition), ".")
  })
  c(parts, list(source = source))
}

# Any form of samples as Python takes it. A `label` of more than one value holds the labels themselves.
to_parts <- function(x, unit = NULL, clinical = NULL, label = NULL, options = list()) {
  parts <- if (is.character(x) && is.null(dim(x))) list(paths = path.expand(x)) else parts_of_object(x)
  if (is.character(clinical)) clinical <- path.expand(clinical)
  if (inherits(clinical, "DataFrame")) clinical <- as.data.frame(clinical, optional = TRUE)
  if (!is.null(clinical) && !is.character(clinical) && !is.data.frame(clinical)) {
    stop_renalis("clinical must be a data frame, or paths of tables.")
  }
  reading <- Filter(Negate(is.null), c(list(unit = unit), options[intersect(names(options), reading_options)]))
  if (is.data.frame(reading$tx2gene)) {
    file <- file.path(tempdir(), "renalis-tx2gene.csv")
    utils::write.csv(reading$tx2gene, file, row.names = FALSE)
    reading$tx2gene <- file
  }
  wrong <- names(Filter(function(value) !is.character(value) || length(value) != 1, reading))
  if (length(wrong)) stop_renalis(wrong[1], " must be one word or name, in quotes.")
  if (!is.null(reading$tx2gene)) reading$tx2gene <- path.expand(reading$tx2gene)
  labels <- if (length(label) > 1) list(values = label, names = names(label))
  if (inherits(label, "Surv")) {
    labels <- parts_of_surv(label, reading[["time_unit"]])
    reading$time_unit <- NULL
  }
  c(parts, list(clinical = clinical, labels = labels, reading = reading))
}

# For the tools whose rows need not be genes.
as_given <- function(x) if (is.data.frame(x) && all(vapply(x, is.numeric, TRUE))) as.matrix(x) else x

label_column <- function(label) if (inherits(label, "Surv")) NULL else if (length(label) > 1) "label" else label
