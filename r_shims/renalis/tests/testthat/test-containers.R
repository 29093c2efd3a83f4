quietly <- function(code) suppressMessages(code)
read <- function(...) quietly(read_expression(...))
saved <- function(object) {
  saveRDS(object, file <- tempfile(fileext = ".rds"))
  file
}

if (has_python) {
  counts <- round(sweep(pmax(2^kirp$values[, 1:8] - 1, 0), 2, seq(1, 2, length.out = 8), "*"))
  storage.mode(counts) <- "integer"
  labels <- data.frame(stage = c("I", "IV"), age = 51:58, row.names = colnames(counts))
}

# As the object and as its file.
expect_read <- function(object, values, unit, ..., tolerance = 1e-6) {
  for (x in list(object, saved(object))) {
    found <- read(x, ...)
    expect_identical(found$unit, unit)
    expect_equal(found$values, values, tolerance = tolerance)
  }
  found
}

test_that("a DGEList holds counts, with its labels and gene ids", {
  needs_python()
  skip_if_not_installed("edgeR")
  dge <- edgeR::calcNormFactors(edgeR::DGEList(counts, samples = labels))
  expect_identical(expect_read(dge, counts, "counts")$samples$ajcc_pathologic_stage[1:2], c("Stage I", "Stage IV"))
  expect_error(read(dge, "tpm"), "contradicts", class = "renalis_error")
  expect_error(read(edgeR::DGEList(t(counts + 1))), "genes as columns", class = "renalis_error")
  numbered <- edgeR::DGEList(`rownames<-`(counts, NULL), genes = data.frame(Symbol = rownames(counts)))
  kept <- seq(2, nrow(counts), 2)
  expect_read(numbered[kept, ], counts[kept, ], "counts")
})

test_that("an EList has a unit only if voom made it, and an ExpressionSet never", {
  needs_python()
  skip_if_not_installed("limma")
  skip_if_not_installed("Biobase")
  voom <- limma::voom(counts)
  expect_read(voom, log2(2^voom$E + 1), "log2_cpm")
  logged <- log2(counts + 1)
  for (x in list(methods::new("EList", list(E = logged, targets = labels)), Biobase::ExpressionSet(logged, Biobase::AnnotatedDataFrame(labels)))) {
    expect_error(read(x), "does not state its unit", class = "renalis_error")
    expect_equal(expect_read(x, logged, "log2_counts", "log2_counts")$samples$age, labels$age)
  }
})

test_that("DESeq2's objects give counts, and a transform is undone only where it is known", {
  needs_python()
  skip_if_not_installed("DESeq2")
  dds <- quietly(DESeq2::DESeq(DESeq2::DESeqDataSetFromMatrix(counts, transform(labels, stage = factor(stage)), ~stage)))
  expect_read(dds, counts, "counts")
  normalized <- log2(DESeq2::counts(dds, normalized = TRUE) + 1)
  vst <- DESeq2::varianceStabilizingTransformation(dds, fitType = "mean")
  expect_read(vst[, 1:5], normalized[, 1:5], "log2_normalized_counts")
  expect_read(DESeq2::normTransform(dds), normalized, "log2_normalized_counts")
  corrected <- vst
  SummarizedExperiment::assay(corrected) <- limma::removeBatchEffect(SummarizedExperiment::assay(vst), labels$stage)
  for (x in list(quietly(DESeq2::rlog(dds[1:300, ])), DESeq2::normTransform(dds, pc = 5), corrected)) {
    expect_error(read(x), "does not state its unit", class = "renalis_error")
  }
})

test_that("tximport's list is read by gene, and by transcript with a table of genes", {
  needs_python()
  skip_if_not_installed("tximport")
  map <- data.frame(transcript = sprintf("ENST%011d", seq_len(2 * nrow(counts))), gene = rownames(counts))
  files <- stats::setNames(tempfile(fileext = rep(".tsv", 2)), c("a", "b"))
  for (at in 1:2) {
    reads <- c(counts[, at], counts[, at + 2])
    lengths <- 500 + (seq_along(reads) * at) %% 3000
    table <- data.frame(target_id = map$transcript, length = lengths, eff_length = lengths, est_counts = reads)
    utils::write.table(cbind(table, tpm = 1e6 * prop.table(reads / lengths)), files[at], sep = "\t", row.names = FALSE)
  }
  import <- function(...) quietly(tximport::tximport(files, "kallisto", tx2gene = map, importer = utils::read.delim, ...))
  genes <- import()
  expect_read(genes, genes$counts, "counts")
  expect_read(genes, genes$abundance, "tpm", "tpm")
  calls <- function(...) quietly(predict_stage(...))$p_late
  expect_equal(calls(import(txOut = TRUE), tx2gene = map), calls(genes), tolerance = 1e-4)
  expect_equal(read(import(txOut = TRUE)$counts, "counts", tx2gene = map)$values[rownames(genes$counts), ], genes$counts)
  skip_if_not_installed("DESeq2")
  expect_equal(calls(quietly(DESeq2::DESeqDataSetFromTximport(genes, data.frame(id = 1:2), ~1))), calls(genes))
})

test_that("samples in rows are read rightly, with their labels", {
  needs_python()
  by_row <- data.frame(labels, t(counts), check.names = FALSE)
  quietly(expect_message(read_expression(by_row, "counts"), "a sample in each row"))
  for (x in list(by_row, data.frame(id = rownames(by_row), by_row, row.names = NULL, check.names = FALSE), cbind(age = 51:58, t(counts)))) {
    expect_equal(expect_read(x, counts, "counts", "counts")$samples$age, labels$age)
  }
  entrez <- `dimnames<-`(t(counts), list(NULL, sub(".*_", "", rownames(counts))))
  for (x in list(entrez, data.frame(entrez))) {
    expect_identical(dimnames(read(x, "counts")), list(colnames(entrez), paste0("sample", 1:8)))
  }
  expect_identical(as.hclust(bootstrap_cluster(t(counts[1:5, ]), n_boot = 10))$labels, rownames(counts)[1:5])
})

test_that("a data frame's other columns are no samples, and its row numbers no ids", {
  needs_python()
  frame <- data.frame(gene = rownames(counts), Length = 1000, counts, note = "x", row.names = NULL, check.names = FALSE)
  expect_read(frame[-1, ], counts[-1, ], "counts", "counts")
  expect_equal(read(counts, "counts", saved(labels))$samples$age, labels$age)
})

test_that("a SummarizedExperiment comes out, and goes in again", {
  needs_python()
  skip_if_not_installed("SummarizedExperiment")
  experiment <- read(counts, "counts", labels, as = "SummarizedExperiment")
  expect_equal(SummarizedExperiment::assay(experiment, "counts"), counts)
  expect_equal(experiment$age, labels$age)
  expect_equal(read(kipan("TCGA-KIRP", as = "SummarizedExperiment"))$values, kirp$values)
  expect_error(kipan(as = "list"), "as must be", class = "renalis_error")
})
