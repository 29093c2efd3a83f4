surv_of <- function(samples, per_unit = 1) survival::Surv(samples$survival_days / per_unit, samples$vital_status == "Dead")

test_that("a Surv in any unit, in order or named, gives the model that the columns do", {
  needs_python()
  few <- kirp[1:200, ]
  calls <- function(...) table_of(suppressMessages(predict_survival(unstaged, unit, train_survival(...))))
  few$samples <- few$samples[c("survival_days", "vital_status")]
  expected <- calls(few)
  expect_equal(calls(few$values, surv_of(few$samples, 7), unit = unit, time_unit = "weeks"), expected)
  named <- surv_of(few$samples)
  rownames(named) <- colnames(few)
  expect_equal(calls(few$values, named[rev(seq_len(ncol(few))), ], unit = unit, time_unit = "days"), expected)

  expect_error(train_survival(few, named), "time_unit", class = "renalis_error")
  expect_error(train_survival(few, named, time_unit = "hours"), "'days'", class = "renalis_error")
  expect_error(train_survival(few, named, "height", time_unit = "days"), "no column 'height'", class = "renalis_error")
  expect_error(train_survival(few, few$samples$survival_days), "must be a Surv", class = "renalis_error")
  expect_error(train_survival(few, survival::Surv(1:2, 3:4, 0:1), time_unit = "days"), "right-censored")
})

test_that("covariates come with the samples or in a table, and the curves agree with the calls", {
  needs_python()
  model <- suppressMessages(train_survival(kirp[1:300, 5:274], covariates = c("stage", "age"), n_genes = 8))
  expect_equal(sum(model$coefficients$role == "gene"), 8)
  new <- kirp[rownames(model$genes), 1:4]
  calls <- predict_survival(new, model = model)
  expect_equal(unique(calls$basis), "genes and covariates")
  clinical <- data.frame(Age = new$samples$age, stage = new$samples$ajcc_pathologic_stage, row.names = colnames(new))
  expect_equal(predict_survival(new$values, unit, model, clinical), calls)
  expect_message(alone <- predict(model, new$values, unit), "genes alone")
  expect_equal(alone$risk_score, calls$gene_score)
  expect_equal(unname(survival_curves(calls)["3", ]), calls$survival_3y)
  expect_true(draws(plot(calls)))
  expect_error(predict_stage(new, model = model), "predict_survival")
})

test_that("an evaluation's C-index is the survival package's, and it prints and plots", {
  needs_python()
  few <- kirp[1:200, ]
  result <- suppressMessages(evaluate_model(few, "survival", surv_of(few$samples), folds = 2, repeats = 1, covariates = "age", time_unit = "days"))
  of_fold <- function(fold) survival::concordance(survival::Surv(days, event) ~ risk_score, fold, reverse = TRUE)$concordance
  expect_equal(result$c_index, mean(vapply(split(result$predictions, result$predictions$fold), of_fold, 0)))
  expect_output(print(result), "covariates only.*gene score")
  expect_true(draws(plot(result)))
  expect_true(draws(plot(result, "hazard_ratios")))
})
