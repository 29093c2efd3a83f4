drawn <- function(...) {
  grDevices::pdf(NULL)
  grDevices::dev.control("enable")
  on.exit(grDevices::dev.off())
  list(table = plot(...), calls = unlist(lapply(grDevices::recordPlot()[[1]], function(call) rapply(as.list(call[[2]]), identity, "character"))))
}

expect_restyled <- function(...) {
  calls <- drawn(..., main = "My title", xlab = "My axis", col = "orchid")$calls
  expect_true(all(c("My title", "My axis", "orchid") %in% calls))
  expect_false("C_raster" %in% calls)
}

test_that("a classifier's plots show its figures, and take the user's style", {
  needs_python()
  result <- suppressMessages(evaluate_model(kirp[1:200, ], "stage", folds = 2, repeats = 1))
  for (type in c("roc", "calibration", "confusion", "survival", "gene_stability")) expect_restyled(result, type)
  expect_equal(mean(drawn(result, "roc")$table$y), result$auroc, tolerance = 0.005)
  counts <- drawn(result, "confusion")$table
  expect_equal(counts["late", "late"], with(result$predictions, sum(truth == "late" & prediction %in% "late")))
  expect_error(plot(result, "hazard_ratios"), "use one of \"roc\"", class = "renalis_error")
})

test_that("so do a survival model's", {
  needs_python()
  result <- suppressMessages(evaluate_model(kirp[1:200, ], "survival", folds = 2, repeats = 1, n_genes = 5))
  for (type in c("survival", "calibration", "hazard_ratios", "auc_over_time", "panel_sizes")) expect_restyled(result, type)
  high <- subset(drawn(result)$table, startsWith(as.character(group), "high") & x <= 3)
  expect_equal(min(high$y), result$risk_groups["high", "survival_3y"])
  last <- high[nrow(high), ]
  expect_true(last$lower < last$y && last$y < last$upper)
  patients <- subset(result$predictions, risk_group %in% "high")
  expect_true(all(c("At risk", "C_polygon") %in% trimws(drawn(result)$calls)))
  expect_equal(high$at_risk[1], nrow(patients))
})

test_that("calls, curves, models and trees take the user's style", {
  needs_python()
  model <- suppressMessages(train_survival(kirp[1:200, ]))
  expect_restyled(predict_stage(unstaged, unit, "kirp-stage"))
  for (n in c(2, 12)) expect_restyled(suppressMessages(predict(model, kirp[, 1:n])))
  expect_restyled(model)
  expect_restyled(bootstrap_cluster(unstaged, n_boot = 10))
})

test_that("a profile's plot names each answer, and each that is missing", {
  needs_python()
  profile <- suppressMessages(profile_tumours(cbind(unstaged[, 2:3], failed = 0), unit))
  expect_restyled(profile)
  expect_true(all(c("failed", "papillary RCC", profile$stage[1], "no answer") %in% drawn(profile)$calls))
  expect_true("no answer" %in% drawn(profile[3, ])$calls)
  expect_false("failed" %in% drawn(profile[rep(1:3, 20), ])$calls)
  expect_error(plot(profile[1:3]), "keep all its columns", class = "renalis_error")
})
