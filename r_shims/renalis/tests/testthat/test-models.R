test_that("labels cross as a column, a factor with NA, numbers or a table", {
  needs_python()
  few <- kirp[1:200, ]
  stages <- few$samples$ajcc_pathologic_stage
  calls <- function(...) predict(train_stage(...), unstaged, unit)
  expected <- calls(few)
  numbers <- match(stages, paste("Stage", c("I", "II", "III", "IV")))
  expect_equal(calls(few$values, factor(stages), unit), expected)
  expect_equal(calls(few$values, rev(stats::setNames(numbers, colnames(few))), unit), expected)
  expect_equal(calls(few$values, unit = unit, clinical = data.frame(stage = stages, row.names = colnames(few))), expected)
})

test_that("a model survives saveRDS and a restart, and passes to and from Python", {
  needs_python()
  model <- train_origin(kipan()[1:200, ])
  files <- tempfile(fileext = c(".rds", ".renalis", ".renalis"))
  expected <- suppressMessages(predict_origin(unstaged, unit, model))
  saveRDS(list(model = model, x = unstaged, unit = unit), files[1])
  again <- "f <- commandArgs(TRUE); s <- readRDS(f); saveRDS(suppressMessages(renalis::predict_origin(s$x, s$unit, s$model)), f)"
  system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", again, files[1])))
  expect_identical(readRDS(files[1]), expected)

  save_model(model, files[2])
  python("-c", "import sys, renalis as rn; rn.models.OriginClassifier().fit(rn.datasets.kipan()[:, :200]).save(sys.argv[1])", files[3])
  for (file in files[2:3]) expect_equal(suppressMessages(predict(load_model(file), unstaged, unit)), expected, tolerance = 1e-6)
  expect_output(print(model), "TCGA-KICH")
  expect_true(draws(plot(model)))
})

test_that("the paper's model takes its panel alone, and glmnet runs in this R", {
  needs_python()
  train <- function(backend) {
    fpkm <- 2^kirp$values[1:150, ]
    suppressMessages(train_stage(fpkm, kirp$samples$ajcc_pathologic_stage, "fpkm", networks = 2, n_subsamples = 2, n_fits = 1, backend = backend))
  }
  model <- train("python")
  calls <- function(x) suppressMessages(predict_stage(2^x, "fpkm", model))$p_late
  expect_equal(calls(unstaged[rownames(model$genes)[model$genes$panel], ]), calls(unstaged))
  skip_if_not_installed("glmnet")
  expect_identical(train("r")$genes, model$genes)
  expect_false(any(c("rpy2", "torch") %in% names(reticulate::import("sys")$modules)))
})

test_that("an evaluation prints, plots and writes its report", {
  needs_python()
  result <- evaluate_model(kirp[1:200, ], "prognosis", horizon = 3, folds = 2, repeats = 1, hidden = c(16, 8, 4), epochs = 3)
  folds <- split(result$predictions, result$predictions$fold)
  expect_equal(result$accuracy, mean(vapply(folds, function(fold) mean(fold$prediction == fold$truth), 0)))
  expect_output(print(result), "stage only")
  expect_true(draws(plot(result, "survival")))
  expect_true(all(c("metrics.json", "predictions.csv", "report.html") %in% list.files(write_report(result, tempfile()))))
})
