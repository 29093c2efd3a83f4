# SummarizedExperiment objects to and from plain vectors.

plain_columns <- function(table) {
  # Lists in cells, as TCGAbiolinks leaves them, are joined into text.
  as_plain <- function(values) {
    if (is.list(values) || is(values, "List")) values <- vapply(values, function(cell) toString(unlist(cell)), "")
    if (is.numeric(values) || is.logical(values)) as.vector(values) else enc2utf8(as.character(values))
  }
  lapply(Filter(function(values) is.null(dim(values)), as.list(table)), as_plain)
}

take_apart <- function(object, max_values) {
  if (is.list(object) && all(c("abundance", "counts", "length", "countsFromAbundance") %in% names(object))) {
    # Counts that tximport made from abundances no longer depend on each sample's own lengths.
    scaled <- object$countsFromAbundance != "no"
    lengths <- object$length
    if (scaled) lengths[] <- rowMeans(lengths)
    assays <- list(counts = object$counts, tpm = object$abundance, effective_length = lengths)
    if (object$countsFromAbundance == "scaledTPM") assays$counts <- NULL
    object <- SummarizedExperiment::SummarizedExperiment(assays)
  }
  if (is.matrix(object) || is.data.frame(object)) {
    object <- SummarizedExperiment::SummarizedExperiment(list(values = as.matrix(object)))
  }
  if (!is(object, "SummarizedExperiment")) stop("this is a ", class(object)[1], "; give a SummarizedExperiment or a matrix")
  object <- BiocGenerics::updateObject(object)
  if (prod(dim(object)) > max_values) stop("it holds more than the limit of ", max_values, " values; give a part of it")
  if (is.null(rownames(object)) || is.null(colnames(object))) stop("it needs gene ids as row names and sample ids as column names")
  assays <- as.list(SummarizedExperiment::assays(object, withDimnames = FALSE))
  if (is.null(names(assays))) names(assays) <- paste0("assay", seq_along(assays))
  assays <- Filter(is.numeric, lapply(assays, as.matrix))
  if (!length(assays)) stop("it holds no numbers; keep ids in the row names")
  list(
    assays = lapply(assays, as.double), samples = enc2utf8(colnames(object)), genes = enc2utf8(rownames(object)),
    column_data = plain_columns(SummarizedExperiment::colData(object)),
    row_data = plain_columns(SummarizedExperiment::rowData(object)),
    unit = as.character(S4Vectors::metadata(object)[["unit"]])
  )
}

read_file <- function(path, max_values) take_apart(readRDS(path), max_values)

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
