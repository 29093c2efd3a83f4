# TCGAbiolinks' query, download and prepare for STAR counts. Its clinical step is left out, because that
# takes a patient's first diagnosis whether or not it is the primary one.

gdc <- "https://api.gdc.cancer.gov"

# The package has the GDC's address built in, so another server is reached by wrapping the three functions
# through which it goes online. They are put back afterwards.
at_server <- function(url, folder, work) {
  previous <- setwd(folder)
  on.exit(setwd(previous))
  imports <- parent.env(asNamespace("TCGAbiolinks"))
  replace <- function(name, value) {
    unlockBinding(name, imports)
    assign(name, value, imports)
    lockBinding(name, imports)
  }
  redirected <- function(original) {
    force(original)
    function(address, ...) {
      if (is.character(address) && grepl("^\\s*(https?|ftp)://", address[1])) {
        if (!startsWith(address, paste0(gdc, "/"))) stop("TCGAbiolinks asked for ", address, ", which is not the GDC")
        address <- paste0(url, substring(address, nchar(gdc) + 1))
      }
      original(address, ...)
    }
  }
  if (url != gdc) {
    originals <- mget(c("fromJSON", "GET", "POST"), imports)
    on.exit(for (name in names(originals)) replace(name, originals[[name]]), add = TRUE)
    for (name in names(originals)) replace(name, redirected(originals[[name]]))
  }
  utils::capture.output(result <- suppressMessages(work))
  result
}

query <- function(url, folder, project) {
  found <- at_server(url, folder, TCGAbiolinks::GDCquery(
    project,
    data.category = "Transcriptome Profiling", data.type = "Gene Expression Quantification",
    workflow.type = "STAR - Counts", access = "open"
  ))
  if (is.null(found)) stop("GDCquery came back empty")
  files <- found$results[[1]]
  # Columns are named by this, and GDCprepare stops at two files of one aliquot.
  files$cases <- files$sample.submitter_id <- files$file_id
  found$results[[1]] <- files
  root <- file.path("GDCdata", files$project)
  if ("legacy" %in% names(formals(TCGAbiolinks::GDCquery))) root <- file.path(root, "harmonized")
  paths <- gsub(" ", "_", file.path(root, files$data_category, files$data_type, files$file_id, files$file_name))
  list(query = list2env(list(found = found)), file_ids = files$file_id, paths = paths)
}

# GDCquery cannot filter by primary site, so its result is cut down instead.
restricted <- function(query, file_ids) {
  part <- query$found
  part$results[[1]] <- part$results[[1]][part$results[[1]]$file_id %in% file_ids, ]
  part
}

download <- function(url, folder, query, file_ids) {
  files <- restricted(query, file_ids)$results[[1]]
  # Where file names repeat, GDCdownload would fetch and run a program instead, so those go apart.
  for (batch in split(files$file_id, ave(seq_len(nrow(files)), files$file_name, FUN = seq_along))) {
    at_server(url, folder, TCGAbiolinks::GDCdownload(restricted(query, batch), method = "api"))
  }
  list()
}

prepare <- function(url, folder, query, file_ids, assays) {
  part <- restricted(query, file_ids)
  wide <- as.data.frame(at_server(url, folder, TCGAbiolinks::GDCprepare(part, summarizedExperiment = FALSE)))
  values_of <- function(assay) as.double(as.matrix(wide[paste0(assay, "_", file_ids)]))
  list(genes = wide$gene_id, assays = sapply(assays, values_of, simplify = FALSE))
}
