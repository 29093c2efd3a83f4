# R's containers of expression to plain vectors, and those to a SummarizedExperiment. The R package and the reader of
# .rds files both use this.

plain_columns <- function(table) {
  # Lists in cells, as TCGAbiolinks leaves them, are joined into text.
  as_plain <- function(values) {
    if (is.list(values) || methods::is(values, "List")) values <- vapply(values, function(cell) toString(unlist(cell)), "")
    if (is.numeric(values) || is.logical(values)) as.vector(values) else enc2utf8(as.character(values))
  }
  lapply(Filter(function(values) is.null(dim(values)), as.list(table)), as_plain)
}

# Python tells each column's role, as for a file.
parts_of_frame <- function(frame) {
  if (any(lengths(lapply(frame, dim)) > 1)) stop("it has a table in a column; give that table itself")
  columns <- plain_columns(frame)
  numeric <- vapply(columns, function(column) is.numeric(column) || all(is.na(column)), TRUE)
  # Subsetting leaves row numbers behind, which are ids only if nothing else could be.
  named <- is.character(attr(frame, "row.names")) || (.row_names_info(frame) > 0 && all(numeric))
  list(
    header = enc2utf8(names(frame)), numeric = numeric, rows = nrow(frame),
    row_names = if (named) enc2utf8(rownames(frame)) else character(),
    numbers = as.double(unlist(lapply(columns[numeric], as.double), use.names = FALSE)),
    text = as.character(unlist(columns[!numeric], use.names = FALSE))
  )
}

tximport_assays <- function(assays, method) {
  # Counts that were made from abundances no longer depend on each sample's own lengths.
  lengths <- assays$length
  if (!identical(method, "no")) lengths[] <- rowMeans(lengths)
  counts <- if (!method %in% c("scaledTPM", "dtuScaledTPM")) list(counts = assays$counts)
  c(counts, list(tpm = assays$abundance, effective_length = lengths))
}

# A DESeqTransform does not record what made it. Its unit is known if undoing that gives back the counts.
transform_unit <- function(x, size_factors, means) {
  some <- unique(round(seq(1, nrow(x), length.out = 1000)))
  linear <- 2^x[some, , drop = FALSE]
  undone <- list(vst = (linear - 2^min(x))^2 / linear, log2_normalized_counts = linear - 1)
  fits <- function(normalized) {
    counts <- t(normalized) * size_factors
    gaps <- if (length(counts)) counts - round(counts) else rowMeans(normalized) - means[some]
    length(gaps) > 0 && isTRUE(all(abs(gaps) < 1e-3))
  }
  names(Filter(fits, undone))
}

of_experiment <- function(object) {
  object <- BiocGenerics::updateObject(object)
  assays <- as.list(SummarizedExperiment::assays(object))
  samples <- SummarizedExperiment::colData(object)
  genes <- SummarizedExperiment::rowData(object)
  metadata <- S4Vectors::metadata(object)
  unit <- metadata[["unit"]]
  if (is.null(names(assays))) names(assays) <- sprintf("assay%d", seq_along(assays))
  if (inherits(object, "DESeqDataSet")) {
    assays <- list(counts = assays[["counts"]], effective_length = assays[["avgTxLength"]])
  } else if (inherits(object, "DESeqTransform")) {
    assays <- list(values = assays[[1]])
    unit <- transform_unit(assays$values, samples[["sizeFactor"]], genes[["baseMean"]])
  } else if (!is.null(metadata[["countsFromAbundance"]]) && all(c("abundance", "length") %in% names(assays))) {
    assays <- tximport_assays(assays, metadata[["countsFromAbundance"]]) # tximeta
  }
  list(assays = assays, samples = samples, genes = genes, unit = unit)
}

# Any container as its `assays`, its tables of `samples` and `genes`, and its `unit` where that is certain.
contents <- function(object) {
  if (is.numeric(object) || inherits(object, "Matrix")) {
    list(assays = list(values = object), bare = TRUE)
  } else if (inherits(object, "renalis_samples")) {
    c(list(assays = list(values = object$values)), unclass(object)[c("samples", "genes", "unit")])
  } else if (inherits(object, "SummarizedExperiment")) {
    of_experiment(object)
  } else if (inherits(object, "DGEList")) {
    list(assays = list(counts = object[["counts"]]), samples = object[["samples"]], genes = object[["genes"]])
  } else if (inherits(object, "EList")) {
    # Arrays come as an EList too. Only voom leaves both weights and library sizes.
    voom <- !is.null(object[["weights"]]) && !is.null(object[["targets"]][["lib.size"]])
    list(assays = list(values = object[["E"]]), samples = object[["targets"]], genes = object[["genes"]], unit = if (voom) "voom")
  } else if (inherits(object, "ExpressionSet")) {
    list(assays = list(values = Biobase::exprs(object)), samples = Biobase::pData(object), genes = Biobase::fData(object))
  } else if (is.list(object) && all(c("abundance", "counts", "length", "countsFromAbundance") %in% names(object))) {
    list(assays = tximport_assays(object, object$countsFromAbundance))
  } else {
    stop(
      "it is a ", if (is.matrix(object)) "matrix of text" else class(object)[1], "; give a numeric matrix, a data frame, ",
      "a DGEList, EList, ExpressionSet, SummarizedExperiment or tximport's list"
    )
  }
}

take_apart <- function(object, max_values) {
  if (prod(dim(object)) > max_values) stop("it holds more than the limit of ", max_values, " values; give a part of it")
  if (inherits(object, "DataFrame")) object <- BiocGenerics::as.data.frame(object, optional = TRUE)
  if (is.data.frame(object)) {
    return(parts_of_frame(object))
  }
  found <- contents(object)
  assays <- Filter(is.numeric, lapply(Filter(length, found$assays), as.matrix))
  if (!length(assays)) stop("it holds no numbers; keep ids in the row names")
  list(
    assays = assays, shape = dim(assays[[1]]), bare = isTRUE(found$bare),
    samples = enc2utf8(as.character(colnames(assays[[1]]))), genes = enc2utf8(as.character(rownames(assays[[1]]))),
    column_data = plain_columns(found$samples), row_data = plain_columns(found$genes), unit = as.character(found$unit)
  )
}

# The file's start, not its name, tells save() from saveRDS().
read_file <- function(path, max_values) {
  file <- gzfile(path, "rb")
  on.exit(close(file))
  if (!identical(readBin(file, "raw", 2), charToRaw("RD"))) {
    damaged <- function(condition) stop("it is no file that R saved, or is cut short; save it again with saveRDS()")
    return(take_apart(tryCatch(readRDS(path), error = damaged), max_values))
  }
  saved <- new.env()
  names <- setdiff(load(path, saved), ".Random.seed")
  if (length(names) != 1) {
    stop(
      "it holds ", length(names), " objects (", toString(names, 80), "); load() it in R, and write the one that you ",
      "need with saveRDS(object, \"object.rds\")"
    )
  }
  take_apart(saved[[names]], max_values)
}

build <- function(assays, samples, genes, column_data, row_data, unit) {
  as_table <- function(columns, ids) {
    table <- S4Vectors::DataFrame(row.names = ids)
    for (name in names(columns)) table[[name]] <- columns[[name]]
    table
  }
  experiment <- SummarizedExperiment::SummarizedExperiment(
    lapply(assays, `dimnames<-`, list(genes, samples)),
    rowData = as_table(row_data, genes), colData = as_table(column_data, samples), metadata = list(unit = unit)
  )
  list(experiment = experiment)
}

write_file <- function(path, ...) {
  saveRDS(build(...)$experiment, path)
  list()
}
