test_that("R and the command line give the same table", {
  needs_python()
  files <- tempfile(fileext = c(".csv", ".csv"))
  utils::write.csv(unstaged, files[1])
  python("-m", "renalis", "predict", "kirp-stage", files[1], "--unit", unit, "-o", files[2])
  expected <- utils::read.csv(files[2], na.strings = "")
  expect_equal(table_of(predict_stage(unstaged, unit)), expected, tolerance = 1e-6)
  expect_equal(table_of(predict_stage(files[1], unit)), expected, tolerance = 1e-12)
})

test_that("every form of input gives the same calls", {
  needs_python()
  counts <- round(2^unstaged * 20)
  expected <- predict_stage(counts, "counts")
  whole <- counts
  storage.mode(whole) <- "integer"
  with_ids <- data.frame(gene = factor(rownames(counts)), counts, row.names = NULL, check.names = FALSE)
  forms <- list(whole, as.data.frame(counts), with_ids, Matrix::Matrix(counts, sparse = TRUE), counts[rev(rownames(counts)), ])
  for (x in forms) expect_equal(predict_stage(x, "counts"), expected)
  for (x in list(counts[, 2], counts[, 2, drop = FALSE])) expect_equal(predict_stage(x, "counts")$p_late, expected$p_late[2])
  skip_if_not_installed("SummarizedExperiment")
  expect_equal(predict_stage(SummarizedExperiment::SummarizedExperiment(list(counts = counts))), expected)
})

test_that("names stay text, and a sample without a call has NA", {
  needs_python()
  x <- 2^unstaged
  colnames(x) <- c("\u00e9\u4e2d", "\"); stop(\"ran", "NA", "1")
  x[, 3] <- 0
  calls <- predict_stage(x, "normalized_counts")
  expect_identical(calls$sample, colnames(x))
  expect_identical(is.na(calls$prediction), c(FALSE, FALSE, TRUE, FALSE))
  expect_identical(calls$p_late[3], NA_real_)
  expect_true(suppressWarnings(draws(plot(calls)))) # the PDF device lacks the character
})

test_that("a dendrogram is an hclust of the patient and its neighbours", {
  needs_python()
  calls <- predict_stage(unstaged[, 1:2], unit, dendrogram = TRUE, n_boot = 20)
  tree <- dendrograms(calls)[[calls$sample[2]]]
  expect_s3_class(as.hclust(tree), "hclust")
  expect_identical(utils::tail(as.hclust(tree)$labels, 1), calls$sample[2])
  expect_true(draws(plot(tree)))
  expect_identical(nrow(explain_calls(unstaged, unit, n_genes = 3)), 12L)
})

test_that("bad input is a short condition that names its cause", {
  needs_python()
  gap <- kirp
  gap$values[2, 3] <- NA
  cases <- list(
    "does not state its unit" = quote(predict_stage(unstaged)),
    "contradict" = quote(predict_stage(unstaged, "counts")),
    "missing" = quote(train_stage(gap)),
    "no gene ids" = quote(predict_stage(unname(unstaged), unit)),
    "no column of ids" = quote(predict_stage(data.frame(unstaged, row.names = NULL), unit)),
    "matrix of text" = quote(predict_stage(format(unstaged), unit)),
    "with tx2gene=" = quote(predict_stage(matrix(50, 3, dimnames = list(paste0("ENST0000012345", 1:3))), "tpm")),
    "sheet must be one" = quote(predict_stage(unstaged, unit, sheet = 2)),
    "train_prognosis" = quote(predict_prognosis(unstaged, unit)),
    "numeric matrix" = quote(predict_stage(list(1), unit)),
    "no model file" = quote(predict_stage(unstaged, unit, model = "absent")),
    "predict_stage" = quote(predict_origin(unstaged, unit, "kirp-stage")),
    "no setting 'sead'" = quote(train_stage(kirp, sead = 1)),
    "3 labels for 274" = quote(train_stage(kirp, c("I", "II", "IV")))
  )
  for (cause in names(cases)) {
    condition <- expect_error(suppressMessages(eval(cases[[cause]])), cause, class = "renalis_error")
    expect_lt(nchar(conditionMessage(condition)), 400)
  }
})

test_that("genes whose ids did not map, and are NA, change nothing", {
  needs_python()
  padded <- rbind(unstaged, 5, 7)
  rownames(padded) <- c(rownames(unstaged), NA, NA)
  expect_message(calls <- predict_stage(padded, unit), "2 genes have no id")
  expect_equal(calls, predict_stage(unstaged, unit))
})

test_that("an NA in a new sample counts as a gene that was not measured", {
  needs_python()
  gap <- unstaged
  gap[2, 3] <- NA
  expect_equal(predict_stage(gap, unit)$p_late[3], predict_stage(unstaged[-2, ], unit)$p_late[3])
})

test_that("the default model is said, and every result names its model", {
  needs_python()
  expect_message(calls <- predict_stage(unstaged, unit), "papillary", class = "renalis_note")
  expect_message(genes <- explain_calls(unstaged, unit), "papillary", class = "renalis_note")
  expect_identical(unique(c(calls$model, genes$model)), "kirp-stage")
  expect_silent(calls <- predict_stage(unstaged, unit, "kirp-stage"))
  expect_output(print(calls), "Model: kirp-stage")
})
