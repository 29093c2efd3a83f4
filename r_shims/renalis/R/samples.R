#' Read expression, fetch it from the GDC, or use the bundled cohort
#'
#' `read_expression()` reads any file, folder or archive that the Python package can. `kipan()` gives 658 real kidney
#' tumours of TCGA on 2,284 genes; it is for non-commercial use.
#'
#' @param path Files, folders or archives. Several are pooled on the genes that they share.
#' @param unit `"counts"`, `"normalized_counts"`, `"cpm"`, `"fpkm"`, `"fpkm_uq"` or `"tpm"`, any of them after
#'   `"log2_"`, or `"scaled"`. Needed unless the data state it.
#' @param clinical Labels to join by sample or patient id: a data frame, or paths of clinical tables.
#' @param projects,project GDC projects, such as `"TCGA-KIRP"`.
#' @param ... For `read_expression()`, and every function that takes samples, the options of Python's `read`:
#'   `sample_column`, `patient_column`, `sheet`, `tx2gene`, `time`, `event`, `time_unit`. For `fetch_tcga()`, those of
#'   Python's: `site`, `backend`, `cache`, `offline`, `url`.
#' @return A `renalis_samples`: a list of `values` (genes in rows), the data frames `samples` and `genes`, and `unit`.
#'   Index it like its matrix, as `x[genes, samples]`.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' kirp <- kipan("TCGA-KIRP")
#' kirp[, 1:10]
#' @export
read_expression <- function(path, unit = NULL, clinical = NULL, ...) {
  from_parts(ask("read", list(x = to_parts(path, unit, clinical, options = list(...))), other_options(...)))
}

#' @rdname read_expression
#' @export
fetch_tcga <- function(projects, unit = NULL, ...) {
  from_parts(ask("fetch", list(projects = projects), list(unit = unit, ...)))
}

#' @rdname read_expression
#' @export
kipan <- function(project = NULL) from_parts(ask("kipan", settings = list(project = project)))

from_parts <- function(parts) {
  table <- function(columns, ids) `rownames<-`(list2DF(columns, length(ids)), ids)
  values <- `dimnames<-`(parts$assays[[1]], list(parts$genes, parts$samples))
  structure(
    list(
      values = values, samples = table(parts$column_data, parts$samples), genes = table(parts$row_data, parts$genes),
      unit = parts$unit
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

# A data frame may hold its gene ids, and other text about the genes, in columns.
matrix_of_frame <- function(frame) {
  numeric <- vapply(frame, function(column) is.numeric(column) || all(is.na(column)), TRUE)
  numeric[tolower(names(frame)) %in% c("gene", "gene_id", "geneid", "entrez", "entrez_id", "entrez_gene_id", "length")] <- FALSE
  if (any(which(!numeric) > match(TRUE, numeric, 0))) {
    late <- names(frame)[!numeric & cumsum(numeric) > 0 & !tolower(names(frame)) %in% "length"]
    if (length(late)) stop_renalis("Column '", late[1], "' is not numeric; give ids first, then a column per sample.")
  }
  about <- as.data.frame(frame)[!numeric]
  ids <- if (.row_names_info(frame) > 0 || !ncol(about)) rownames(frame) else as.character(about[[1]])
  values <- as.matrix(as.data.frame(frame)[numeric])
  list(values = `rownames<-`(values, if (.row_names_info(frame) > 0 || ncol(about)) ids), genes = about)
}

parts_of_matrix <- function(x, need_ids) {
  if (is.data.frame(x)) x <- matrix_of_frame(x) else if (!inherits(x, "renalis_samples")) x <- list(values = x)
  values <- if (is.numeric(x$values) || inherits(x$values, "Matrix")) as.matrix(x$values)
  if (!is.numeric(values) || !length(values)) {
    stop_renalis("x must be a numeric matrix or data frame with genes in rows, a SummarizedExperiment, or a path.")
  }
  if (is.null(rownames(values)) && need_ids) stop_renalis("x has no gene ids; give them as its row names.")
  named <- function(ids, prefix, n) if (is.null(ids)) paste0(prefix, seq_len(n)) else ids
  list(
    assays = list(values = values), samples = named(colnames(values), "sample", ncol(values)),
    genes = named(rownames(values), "row", nrow(values)), column_data = as.list(x$samples), row_data = as.list(x$genes),
    unit = as.character(x$unit)
  )
}

reading_options <- c("sample_column", "patient_column", "sheet", "tx2gene", "time", "event", "time_unit")

other_options <- function(...) {
  options <- list(...)
  if (is.null(names(options))) options else options[!names(options) %in% reading_options]
}

# Any form of samples as Python takes it. A `label` of more than one value holds the labels themselves.
to_parts <- function(x, unit = NULL, clinical = NULL, label = NULL, need_ids = TRUE, options = list()) {
  parts <- if (is.character(x) && is.null(dim(x))) {
    list(paths = path.expand(x))
  } else if (inherits(x, "SummarizedExperiment") || (is.list(x) && "countsFromAbundance" %in% names(x))) {
    tryCatch(python_side()$take_apart(x, Inf), simpleError = function(condition) {
      stop_renalis("The SummarizedExperiment cannot be used: ", conditionMessage(condition), ".")
    })
  } else {
    parts_of_matrix(x, need_ids)
  }
  if (!is.null(unit) && !(is.character(unit) && length(unit) == 1)) stop_renalis("unit must be one word, such as \"tpm\".")
  if (is.character(clinical)) clinical <- path.expand(clinical)
  labels <- if (length(label) > 1) list(values = label, names = names(label))
  reading <- Filter(Negate(is.null), options[intersect(names(options), reading_options)])
  if (!all(vapply(reading, function(value) is.character(value) && length(value) == 1, TRUE))) {
    stop_renalis(toString(names(reading)), " must each be one name.")
  }
  if (!is.null(reading$tx2gene)) reading$tx2gene <- path.expand(reading$tx2gene)
  needed <- if (length(label) == 1) label else if (!is.null(clinical)) c("ajcc_pathologic_stage", "vital_status")
  if (inherits(label, "Surv")) {
    labels <- parts_of_surv(label, reading[["time_unit"]])
    needed <- reading$time_unit <- NULL
  }
  c(parts, list(given_unit = unit, clinical = clinical, labels = labels, reading = reading, needed = as.character(needed)))
}

label_column <- function(label) if (inherits(label, "Surv")) NULL else if (length(label) > 1) "label" else label
